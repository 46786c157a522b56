"""Keeping a one-time link from giving more than the person who made it has.

Whoever makes a link can open it themselves. So a link is checked when it is made, and again when it
is opened, since the rights of its maker or of its account may have changed in between.
"""

from django.contrib.auth.models import User

from frameworks.accounts.rights import frameworks_of, rights_of, rights_of_actor
from frameworks.models import Invitation, Rater


def may_take_over(maker: User | None, account: User) -> bool:
    """Tell whether `maker` would gain nothing by signing in as `account`. None is a command."""
    rights = rights_of_actor(maker)
    return rights.manages_site or (
        account.is_active  # Otherwise its roles are not known.
        and rights.covers(rights_of(account))
        and not account.raters.exclude(study__in=rights.managed).exists()
        and not frameworks_of(account).exclude(pk__in=frameworks_of(maker)).exists()
    )


def may_withdraw(maker: User | None, rater: Rater) -> bool:
    """Tell whether `maker` may be given the means to withdraw in this rater's name.

    A withdrawal holds in the rater's copies, and takes their chats from every study. Anyone can
    load another team's package, so in a loaded study the maker must manage all that it reaches.
    """
    rights = rights_of_actor(maker)
    imports = rater.study.imports.values_list("before", flat=True)
    if rights.manages_site or not any("study" in before for before in imports):
        return True
    return not rater.chats.exists() and all(rights.may_manage(one.study) for one in rater.copies)


def is_allowed(link: Invitation) -> bool:
    """Tell whether the link's maker could make it now."""
    maker, rights = link.issued_by, rights_of_actor(link.issued_by)
    if rater := link.rater:
        if not (rights.may_manage(rater.study) and may_withdraw(maker, rater)):
            return False
        return rater.user is None or (
            not rights_of(rater.user).is_on_team and may_take_over(maker, rater.user)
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
