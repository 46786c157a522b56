"""Opening a conversation for the panel to discuss, and leaving notes on it."""

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from frameworks.models import Conversation, Phase, Rater, Status, Submission
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.storable import storable


@transaction.atomic
def open_discussion(conversation: Conversation) -> None:
    """Let the panel members who have rated a conversation see each other's ratings of it.

    From then on, they cannot change those ratings.
    """
    study = conversation.study
    locks.lock_all_writes(study)
    study.conversations.filter(pk=conversation.pk, discussed_at=None).update(
        discussed_at=timezone.now()
    )
    drop_corrections(conversation.submissions.filter(rater__gold_sets__isnull=False))
    study.bump_revision()


def drop_corrections(submissions: QuerySet[Submission]) -> None:
    """Discard any unsubmitted edits to these submissions. Call this when they become read-only."""
    submissions.filter(status=Status.SUBMITTED).update(draft=None)


def open_to(rater: Rater) -> QuerySet[Submission]:
    """Return the rater's submissions that are open for discussion, if the rater is on a panel."""
    if not (rater.is_counted and rater.gold_sets.exists()) or rater.withdrawn_at:
        return Submission.objects.none()
    own = rater.submissions.filter(status=Status.SUBMITTED).exclude(phase=Phase.PRACTICE)
    return own.exclude(conversation__discussed_at=None)


def add_note(conversation: Conversation, author: Rater | User, text: str) -> None:
    conversation.study.require_open()
    text, most = storable(text.replace("\r\n", "\n").strip()), settings.ATTUNE_MAX_COMMENT_LENGTH
    if not 0 < len(text) <= most:
        raise Refusal(_("Write a note of up to %(most)d characters.") % {"most": most})
    conversation.notes.create(
        text=text, **{"rater" if isinstance(author, Rater) else "user": author}
    )
