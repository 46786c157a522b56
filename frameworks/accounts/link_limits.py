"""Keeping a one-time link from giving more than the person who made it has.

Whoever makes a link can open it themselves. So a link is checked when it is made, and again when it
is opened, since the rights of its maker or of its account may have changed in between.
"""

from django.contrib.auth.models import User

from frameworks.accounts.rights import Rights, frameworks_of, rights_of
from frameworks.models import Invitation, TeamRole


def may_take_over(maker: User | None, account: User) -> bool:
    """Tell whether `maker` would gain nothing by signing in as `account`. None is a command."""
    rights = _rights(maker)
    return rights.manages_site or (
        account.is_active  # Otherwise its roles are not known.
        and rights.covers(rights_of(account))
        and not account.raters.exclude(study__in=rights.managed).exists()
        and not frameworks_of(account).exclude(pk__in=frameworks_of(maker)).exists()
    )


def is_allowed(link: Invitation) -> bool:
    """Tell whether the link's maker could make it now."""
    maker, rights = link.issued_by, _rights(link.issued_by)
    if rater := link.rater:
        return rights.may_manage(rater.study) and (
            rater.user is None
            or (not rights_of(rater.user).is_on_team and may_take_over(maker, rater.user))
        )
    if link.is_site_wide:
        return rights.manages_site
    namesakes = User.objects.filter(username__iexact=link.username)
    if studies := link.studies.all():  # Such a link only ever makes a new account.
        return not namesakes.exists() and all(map(rights.may_manage, studies))
    account = namesakes.filter(username=link.username).first()
    # What remains is a link for a colleague's new password.
    return (
        account is not None
        and rights_of(account).is_on_team
        and rights.is_manager
        and may_take_over(maker, account)
    )


def _rights(maker: User | None) -> Rights:
    return rights_of(maker) if maker else Rights(TeamRole.MANAGER)
