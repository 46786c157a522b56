"""A manager's erasure of conversations: saying what it takes, doing it, and repeating it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from frameworks.models import (
    Activity,
    Adjudication,
    Chat,
    Context,
    Conversation,
    JudgeReply,
    Note,
    Origin,
    Quote,
    Rating,
    Removal,
    Study,
)
from frameworks.refusal import Refusal
from frameworks.studies.erasing import deleting, records
from frameworks.studies.erasing.reach import Reach, of_same_participant
from frameworks.wording import counted, listed, quoted


class Erasure:
    """What erasing a conversation, or all of its participant's, would take. See `Reach`."""

    def __init__(
        self,
        conversation: Conversation,
        managed: Iterable[Study] | None,
        *,
        of_participant: bool,
        keep_context: bool,
    ) -> None:
        if conversation.is_pair:
            raise Refusal(
                f"{quoted(conversation.key)} is a pair. Erase one of its two conversations, and "
                "the pair goes too."
            )
        self._conversation, self._of_participant = conversation, of_participant
        self._managed, self._keep_context = managed, keep_context
        self.reach = self._find()

    def _find(self) -> Reach:
        one, managed = self._conversation, self._managed
        chosen = of_same_participant(one, managed) if self._of_participant else [one]
        return Reach(chosen, managed, self._keep_context)

    @property
    def ids(self) -> list[str]:
        """The ids of the conversations that go from the chosen one's study."""
        own = self.reach.items.singles().filter(study=self._conversation.study)
        return list(own.order_by("position").values_list("key", flat=True))

    @property
    def twins(self) -> list[str]:
        """The conversations that have the same text and stay, each as “17 in pilot”."""
        return [f"{one.key} in {one.study.slug}" for one in self.reach.twins]

    @property
    def signature(self) -> str:
        """A digest of what goes, so that an old page cannot confirm more than it showed."""
        rows = sorted((type(row).__name__, row.pk) for row in self.reach.rows)
        return records.hash_of_id(f"{rows} {self.losses(self.reach.studies)}")

    def losses(self, studies: Sequence[Study]) -> str:
        """Count what these studies lose, as in “1 conversation and 12 ratings”."""
        reach, items = self.reach, self.reach.items.filter(study__in=studies)
        ratings = Rating.objects.filter(submission__conversation__in=items)
        counts = {
            "conversation": items.singles().count(),
            "context": sum(type(r) is Context and r.study in studies for r in reach.rows),
            "pair": items.pairs().count(),
            "rating": ratings.exclude(submission__origin=Origin.POOL).count(),
            "quote": Quote.objects.filter(rating__in=ratings).count(),
            "note": Note.objects.filter(conversation__in=items).count(),
            "adjudication": Adjudication.objects.filter(conversation__in=items).count(),
            "judge's answer": JudgeReply.objects.filter(conversation__in=items).count(),
            "codebook example": sum(len(reach.examples.get(one, ())) for one in studies),
        }
        return listed((counted(n, noun) for noun, n in counts.items() if n), len(counts))

    @transaction.atomic
    def apply(self, signature: str | None = None) -> None:
        """Erase it all. Refuse if that is no longer what had this `signature`."""
        deleting.lock_every_study()
        stored = Conversation.objects.filter(pk=self._conversation.pk).first()
        if stored is None:
            raise Refusal("This conversation is already gone.")
        self._conversation = stored
        self.reach = self._find()
        if signature not in (None, self.signature):
            raise Refusal("Nothing is erased yet. What would go has changed, so check it again.")
        for study in self.reach.studies:
            Activity.record(study, Activity.Action.ERASED, f"Erased {self.losses([study])}.")
        _erase(self.reach)


def repeat(removals: Sequence[Removal]) -> None:
    """Repeat these erasures in a backup, which may have copies that the site had since deleted."""
    deleting.lock_every_study()
    for study in Study.objects.all():
        own = {one.subject: one.details for one in removals if one.study_uid == str(study.uid)}
        if not own:
            continue
        chosen: dict[tuple[bool, bool], list[records.Row]] = defaultdict(list)
        every: list[QuerySet[records.Row]] = [study.conversations.singles(), study.contexts.all()]
        for rows in every:
            for pk, key in rows.values_list("pk", "key"):
                details = own.get(records.hash_of_id(key))
                if details and rows.model._meta.model_name in details["of"]:
                    chosen[details["is_site_wide"], details["keep_context"]].append(rows.get(pk=pk))
        for (is_site_wide, keep_context), found in chosen.items():
            # The previous turn of this loop can have taken some of them.
            if left := [row for row in found if type(row).objects.filter(pk=row.pk).exists()]:
                _erase(Reach(left, None if is_site_wide else (), keep_context))
        # In the backup, a chat may not have ended yet, and so have no conversation.
        for chat in Chat.objects.filter(rater__study=study, withdrawn_at=None):
            if records.hash_of_id(chat.key) in own:
                deleting.empty_chat(chat)


def _erase(reach: Reach) -> None:
    for row, texts in reach.rows.items():
        keep_context = row in reach.without_context
        records.record_erasure(row, texts, reach.since, reach.is_site_wide, keep_context)
    deleting.delete(reach)
