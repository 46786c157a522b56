"""Keeping each pair in the order of its systems, when the systems change after it was made."""

from django.db.models import F

from frameworks.models import (
    Adjudication,
    Conversation,
    JudgeReply,
    Study,
    Submission,
    rating_writes,
)
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import locks
from frameworks.models.question_types import Preference
from frameworks.refusal import Refusal
from frameworks.studies import pairs

_ASIDE = 20_000  # more than any judge's number of repeats


class Turned(Refusal):
    """A manager's form has answers in an order that its pair no longer has."""


def require_order(item: Conversation, first: str | None) -> None:
    """Refuse a form that was opened before its pair was turned. Call this in a transaction.

    `first` is the primary key that the pair's `first` had then, if the form says.
    """
    if item.is_pair:
        locks.lock_study(item.study)
        item.refresh_from_db(fields=["first", "second"])
        if first not in (None, str(item.first_id)):
            raise Turned(
                "This pair's systems were changed while you had it open, so nothing is saved. "
                "Choose the winner again."
            )


def put_in_order(study: Study) -> None:
    """Turn each pair whose order is no longer that of its systems, with all that is said about it.

    Call this after any change to the study's conversations or their metadata. The caller holds the
    study's lock, and ends with `bump_revision(everything=True)`.
    """
    if not (study.has_pairs and (rows := study.items.pair_rows())):
        return
    places = pairs.places(study)
    if wrong := [pk for pk, first, second in rows if places[first] > places[second]]:
        locks.lock_all_writes(study)
        _turn(chosen := study.items.filter(pk__in=wrong))
        _turn_examples(study, set(chosen.values_list("match_key", flat=True)))


def _turn_examples(study: Study, keys: set[str]) -> None:
    for version in study.codebooks.all():
        for one in (one for one in version.examples if one["conversation"] in keys):
            one["turns"], one["versus_turns"] = one["versus_turns"], one["turns"]
            one["value"] = Preference.turned(one["value"])
        study.codebooks.filter(pk=version.pk).update(examples=version.examples)


def _turn(chosen: ConversationQuerySet) -> None:
    """Swap the two of each pair, so that every stored answer still names the same winner."""
    turned = Preference.turned(F("value"))
    submissions = Submission.objects.filter(conversation__in=chosen)
    rating_writes.turn_preferences(submissions)
    submissions.exclude(is_swapped=None).update(is_swapped=~F("is_swapped"))
    for one in submissions.filter(draft__isnull=False):
        for question, value in (answers := (one.draft or {}).get("answers", {})).items():
            answers[question] = None if value is None else Preference.turned(value)
        one.save(update_fields=["draft"])
    Adjudication.objects.filter(conversation__in=chosen).update(value=turned)
    # The two orders of a request trade places, and their unique constraint is checked row by row.
    replies = JudgeReply.objects.filter(conversation__in=chosen)
    replies.update(value=turned, is_swapped=~F("is_swapped"), repeat=F("repeat") + _ASIDE)
    replies.update(repeat=F("repeat") - _ASIDE)
    chosen.update(first=F("second"), second=F("first"))
