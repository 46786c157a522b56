"""Which conversation a rater gets next."""

import random
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, Q

from frameworks.models import Origin, Rater, Status, Submission

_CANDIDATES = 64


@dataclass
class Progress:
    total: int
    submitted: int
    skipped: int

    @property
    def done(self) -> int:
        return self.submitted + self.skipped

    @property
    def left(self) -> int:
        return max(self.total - self.done, 0)


def progress_of(rater: Rater) -> Progress:
    counts = rater.submissions.filter(conversation__turn_count__gt=0).aggregate(
        submitted=Count("pk", filter=Q(status=Status.SUBMITTED)),
        skipped=Count("pk", filter=Q(status=Status.SKIPPED)),
    )
    return Progress(total=rater.study.conversations.with_text().count(), **counts)


@transaction.atomic
def next_submission(rater: Rater) -> Submission | None:
    """The conversation that the rater has open, or else a new one. None when none is left."""
    Rater.objects.select_for_update().get(pk=rater.pk)  # Two tabs must not be dealt two.
    if unfinished := rater.submissions.filter(status=Status.DRAFT).order_by("number").first():
        return unfinished
    number = (rater.submissions.aggregate(last=Max("number"))["last"] or 0) + 1
    conversation = _draw(rater, number)
    if conversation is None:
        return None
    return rater.submissions.create(
        conversation_id=conversation, number=number, origin=Origin.BROWSER
    )


def _draw(rater: Rater, number: int) -> int | None:
    """A seeded draw from the conversations that the rater has not had.

    Trying a few random positions costs the same in any study, where shuffling all would not.
    """
    conversations = rater.study.conversations
    last = conversations.aggregate(last=Max("position"))["last"]
    if last is None:
        return None
    had = rater.submissions.filter(conversation=OuterRef("pk"))
    unseen = conversations.with_text().exclude(Exists(had))
    generator = random.Random(f"{rater.study.uid}:{rater.pk}:{number}")
    positions = generator.sample(range(last + 1), min(last + 1, _CANDIDATES))
    found = dict(unseen.filter(position__in=positions).values_list("position", "pk"))
    if found:
        return next(found[position] for position in positions if position in found)
    few_left = list(unseen.order_by("position").values_list("pk", flat=True))
    return generator.choice(few_left) if few_left else None
