"""Recording new passwords, and who besides an account's owner may know its password.

A study's manager can open a link that they made for someone else, and choose the password. Such an
account must not be given a role that this manager lacks, until it has a new password.
"""

from django.contrib.auth.models import User

from frameworks.accounts import api_tokens
from frameworks.accounts.rights import Rights, rights_of, rights_of_actor, team
from frameworks.models import Removal
from frameworks.models.removal import RemovalQuerySet, account_id

ENDED = (
    "They cannot sign in until they use the new link. A password ends when its account gets a role "
    "that the maker of its last link lacks."
)
_UNKNOWN = "unknown"


def note_change(user: User) -> None:
    """Record a password change, so that restoring a backup does not bring the old one back.

    The link's maker stays on record, since it may be they who changed the password.
    """
    _record(account_id(user), _link_maker(user))


def note_link(user: User, maker: User | None) -> None:
    """Record that a password was chosen through a link by `maker`. None is a command."""
    has_every_right = rights_of_actor(maker).manages_site
    # The account may be in new hands now, so its rights no longer vouch for its earlier links.
    for record in list(_records()):
        if record.details.get("link_maker") == account_id(user):
            _record(record.subject, _UNKNOWN)
    _record(account_id(user), account_id(maker) if maker and not has_every_right else None)


def may_be_kept(user: User, gain: Rights) -> bool:
    """Tell whether an account has a password that nobody who lacks these rights may have chosen."""
    if (maker := _link_maker(user)) is None:
        return True
    return user.has_usable_password() and any(
        account_id(one) == maker and rights_of(one).covers(gain) for one in team()
    )


def end(user: User) -> None:
    """End an account's password, which signs it out everywhere, and its API tokens."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    note_change(user)
    api_tokens.revoke_all(user)


def _link_maker(user: User) -> str | None:
    record = _records().filter(subject=account_id(user)).first()
    return record.details.get("link_maker") if record else None


def _records() -> RemovalQuerySet:
    return Removal.objects.filter(kind=Removal.Kind.PASSWORD)


def _record(account: str, link_maker: str | None) -> None:
    Removal.objects.record(Removal.Kind.PASSWORD, account, link_maker=link_maker)
