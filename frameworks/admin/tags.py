"""Template tags for what a study uses, and for notices about the disk, backups and links."""

from django.contrib.auth.models import User
from django.template import Library

from annotation_site import public_url
from frameworks.accounts import links, rights
from frameworks.accounts.rights import acting_rights
from frameworks.hosting.backups import safety_copies
from frameworks.hosting.health import disk_trouble
from frameworks.models import Framework, Rater, Removal, Study
from frameworks.studies import features

register = Library()
register.simple_tag(disk_trouble)
register.simple_tag(rights.is_shared_site)
register.simple_tag(links.of_links, name="reach_of_links")
register.simple_tag(features.used_by, name="features_used_by")
register.filter(public_url.is_loopback)


@register.filter
def is_on_team(user: User) -> bool:
    return rights.rights_of(user).is_on_team


@register.filter
def next_rounds(study: Study) -> list[Study]:
    """List those of the study's next rounds that the user may read."""
    return [one for one in study.next_rounds.all() if acting_rights().may_read(one)]


@register.simple_tag
def frameworks_to_try() -> list[Framework]:
    """List the published study's four frameworks, under which the demo offers to try rating."""
    keys = ("empatheticdialogues", "epitome", "perceived_empathy", "lend_an_ear")
    return list(Framework.objects.filter(key__in=keys))


@register.simple_tag
def copies_holding(whose: Study | Rater) -> list[safety_copies.SafetyCopy]:
    """List the automatic backups that still hold data erased from this study or this rater."""
    if isinstance(whose, Study):
        return safety_copies.holding(Removal.objects.in_study(whose))
    chats = whose.chats.exclude(withdrawn_at=None).values("key")
    removals = Removal.objects.in_study(whose.study)
    return safety_copies.holding(
        removals.filter(subject=whose.uid) | removals.filter(subject__in=chats)
    )
