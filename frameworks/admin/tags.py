"""The tags that tell of the data folder: a full disk, and copies that hold erased words.

Telling who can open the site's links, and whether a host is the site's own computer.
"""

from django.template import Library

from annotation_site import public_url
from frameworks.accounts import links
from frameworks.hosting.backups import safety_copies
from frameworks.hosting.health import disk_trouble
from frameworks.models import Rater, Removal, Study

register = Library()
register.simple_tag(disk_trouble)


@register.simple_tag
def copies_holding(whose: Study | Rater) -> list[safety_copies.SafetyCopy]:
    """List the safety copies that hold what was erased from this study, or of this rater."""
    if isinstance(whose, Study):
        return safety_copies.holding(Removal.objects.in_study(whose))
    chats = whose.chats.exclude(withdrawn_at=None).values("key")
    own = Removal.objects.in_study(whose.study)
    return safety_copies.holding(own.filter(subject=whose.uid) | own.filter(subject__in=chats))


register.simple_tag(links.of_links, name="reach_of_links")
register.filter(public_url.is_loopback)
