"""Keeping a restore from bringing back what was withdrawn, erased or revoked after the backup.

The site records each withdrawal, erasure or revocation as a `Removal`. A restore applies these
removals again to the backup's database.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from frameworks.accounts import erasure, invitations, roles
from frameworks.accounts.hashing import hashed
from frameworks.hosting.backups import transfer
from frameworks.models import ApiToken, Chat, CrowdLink, Invitation, Rater, Removal, Study
from frameworks.models.removal import ERASURES, account_id
from frameworks.studies import endpoint_limit, rater_status, withdrawal
from frameworks.studies.erasing import by_manager
from frameworks.wording import listed

Kind = Removal.Kind


def repeat_in(staged: BaseDatabaseWrapper, secret_key: str) -> list[str]:
    """Repeat the site's removals in the backup's database, and return the messages for the user."""
    removals, own = _SiteRemovals(), _accounts_and_studies()
    with transfer.as_default(staged), _keyed_by(os.environ.get("ATTUNE_SECRET_KEY") or secret_key):
        is_same_site = bool(own & _accounts_and_studies())
        had_managers = roles.managers().exists()
        if is_same_site:
            removals.mark_erasures_new_to_site()
        later = removals.apply()
        has_lost_managers = had_managers and not roles.managers().exists()
    notes = []
    if not is_same_site:
        notes.append(
            "This site cannot know what happened after the backup was made. Any chat that was "
            "withdrawn, conversation or rater that was erased, or role, password, token or link "
            "that was taken away since then is back. Remove each of them again."
        )
    elif later:
        notes.append("What was withdrawn, erased or revoked since the backup stays so.")
    if names := removals.without_password:
        notes.append(
            f"The password of {listed(names)} changed after the backup, and this site lacks the "
            "new one. Make them a new link, under Raters or with `attune user NAME`."
        )
    if has_lost_managers:
        notes.append("No manager is left. `attune user NAME --role manager` makes one.")
    return notes


def _accounts_and_studies() -> set[str]:
    """Return the ids of all accounts and studies. A backup that shares any is of the same site."""
    studies = Study.objects.values_list("uid", flat=True)
    return {*map(account_id, User.objects.all()), *map(str, studies)}


@contextmanager
def _keyed_by(secret_key: str) -> Iterator[None]:
    """Set SECRET_KEY for the block, so that hashes use the key that the restored site will have."""
    present, settings.SECRET_KEY = settings.SECRET_KEY, secret_key
    try:
        yield
    finally:
        settings.SECRET_KEY = present


class _SiteRemovals:
    """The live site's withdrawals, erasures and revocations, to be applied to a backup.

    Create this while Django's default database is the site, and call its methods while the default
    database is the backup.
    """

    def __init__(self) -> None:
        self._removals = list(Removal.objects.all())
        self._passwords = {account_id(user): user.password for user in User.objects.all()}
        self._crowd_tokens = dict(CrowdLink.objects.values_list("study__uid", "token"))
        self.without_password: list[str] = []

    @transaction.atomic
    def apply(self) -> list[Removal]:
        """Apply and record the removals that the backup does not have yet, and return them."""
        known = {_identity(one): one.at for one in Removal.objects.all()}
        later = [
            r for r in self._removals if _identity(r) not in known or known[_identity(r)] < r.at
        ]
        accounts = {account_id(user): user.pk for user in User.objects.all()}
        # Record the removals first: withdrawing a chat uses these records to find its copies.
        _store(later)
        self._revoke_tokens({one.subject for one in later if one.kind == Kind.TOKEN})
        by_manager.repeat([one for one in later if one.kind == Kind.ERASED])
        for one in later:
            if one.kind == Kind.CHAT:
                _withdraw_chat(one)
            elif one.kind in (Kind.ROLE, Kind.PASSWORD):
                for user in User.objects.filter(pk=accounts.get(one.subject, 0)):
                    self._change_account(user, one)
            elif one.kind == Kind.ENDPOINTS:
                endpoint_limit.repeat_in_backup(one)
            elif one.kind not in (Kind.TOKEN, Kind.ERASED):
                for rater in Rater.objects.filter(uid=one.subject):
                    _change_rater(rater, one)
        # Applying a removal set its time to now. Store them again to restore the original times.
        _store(later)
        return later

    def mark_erasures_new_to_site(self) -> None:
        """Set `learnt` to now on each erasure that the backup records but the live site does not.

        The live site held the erased text until now. The time shows which of its safety copies
        still contain that text.
        """
        own = set(map(_identity, self._removals))
        for one in Removal.objects.filter(kind__in=ERASURES):
            if _identity(one) not in own:
                one.details["learnt"] = timezone.now().isoformat()
                one.save(update_fields=["details"])

    def _revoke_tokens(self, hashes: set[str]) -> None:
        now = timezone.now()
        ApiToken.objects.filter(token_hash__in=hashes, revoked_at=None).update(revoked_at=now)
        Invitation.objects.live().filter(token_hash__in=hashes).update(revoked_at=now)
        for link in CrowdLink.objects.all():
            if hashed(link.token) in hashes:
                link.token = self._crowd_tokens.get(link.study.uid) or secrets.token_urlsafe(24)
                link.save(update_fields=["token"])

    def _change_account(self, user: User, removal: Removal) -> None:
        if removal.kind == Kind.ROLE:
            if not removal.study_uid:
                roles.give(user, removal.details["role"])
            elif study := Study.objects.filter(uid=removal.study_uid).first():
                roles.give(user, removal.details["role"], study)
            return
        user.set_unusable_password()
        user.password = self._passwords.get(removal.subject, user.password)
        user.save(update_fields=["password"])
        if not user.has_usable_password():
            self.without_password.append(user.username)


def _identity(removal: Removal) -> tuple[str, str, str]:
    return removal.kind, removal.study_uid, removal.subject


def _store(removals: list[Removal]) -> None:
    for one in removals:
        Removal.objects.update_or_create(
            kind=one.kind,
            study_uid=one.study_uid,
            subject=one.subject,
            defaults={"details": one.details, "at": one.at, "is_wiped": one.kind not in ERASURES},
        )


def _withdraw_chat(removal: Removal) -> None:
    key, details = removal.subject, removal.details
    for chat in Chat.objects.filter(rater__study__uid=removal.study_uid, key=key):
        withdrawal.withdraw_chats(chat.rater, [chat])
    withdrawal.erase_copies(key, datetime.fromisoformat(details["since"]))


def _change_rater(rater: Rater, removal: Removal) -> None:
    details = removal.details
    if removal.kind == Kind.ANSWERS:
        withdrawal.withdraw_everything(rater)
    elif removal.kind == Kind.IDENTITY:
        erasure.erase_identity(
            rater,
            None,
            comments=details["comments"],
            spare=details["spared"],
            only_here=details.get("only_here", False),
        )
    elif removal.kind == Kind.CONSENT:
        with rater_status.even_if_closed(rater.study):
            rater_status.set_consent(rater, **details, at=removal.at)
    elif rater.user and account_id(rater.user) != details["account"]:
        invitations.withdraw_access(rater)
