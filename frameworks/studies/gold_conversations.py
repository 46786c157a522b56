"""Finding the conversations that have gold, without reading their ratings."""

from django.db.models import Count, F, Q

from frameworks.models import Adjudication, Phase, Status, Study, Submission
from frameworks.models.conversation import ConversationQuerySet
from frameworks.studies import gold_sets


def gold_conversations(study: Study, compared: bool = False) -> ConversationQuerySet:
    """Return the conversations with text and with gold in the default set.

    With `compared`, at least two members must have rated them. The order is shuffled, so that the
    first few are a fair sample, but it is the same for every rater.
    """
    gold = gold_sets.chosen(study)
    members = list(gold.members.counted()) if gold else []
    if gold is None or not members:
        return study.conversations.none()
    needed = max(gold.members_needed(len(members)), 2 if compared else 1)
    rated = Submission.objects.filter(rater__in=members, status=Status.SUBMITTED)
    counts = rated.exclude(phase=Phase.PRACTICE).values("conversation").annotate(n=Count("pk"))
    has_gold = Q(pk__in=counts.filter(n__gte=needed).values("conversation"))
    if not compared:
        settled = Adjudication.objects.filter(gold_set=gold, ended_at=None)
        has_gold |= Q(pk__in=settled.values("conversation"))
    scattered = (F("position") % 1009 * 383 + study.uid.int % 1009) % 1009
    return study.conversations.with_text().filter(has_gold).order_by(scattered, "position")
