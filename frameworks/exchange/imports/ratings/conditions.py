"""Checking a file's answers to questions that are asked only after a certain answer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from frameworks.exchange.imports.ratings.parsing import Key, Parsed, SubmissionKey
from frameworks.models import Dimension, Rating, Study
from frameworks.models.framework import asked_after
from frameworks.models.rating_writes import Question
from frameworks.wording import listed


@dataclass
class Unasked:
    """The files' answers whose `only_if` is not met."""

    refused: list[Key] = field(default_factory=list)
    # These follow an answer in the file that --keep-existing does not store.
    overruled: list[Key] = field(default_factory=list)
    not_applicable: list[Key] = field(default_factory=list)
    earlier_runs: set[int | None] = field(default_factory=set)  # the imports that were consulted


def find_unasked(
    study: Study, dimensions: Sequence[Dimension], parsed: Parsed, keep_existing: bool
) -> Unasked:
    """Check each `only_if` against the same rater's answers, in the files or already stored."""
    found, later = Unasked(), {one.pk for one in dimensions if one.only_if}
    firsts = [one for one in dimensions if any(one.key in own.only_if for own in dimensions)]
    if not later:
        return found

    @cache
    def asked(*values: float | None) -> set[int]:
        answers = {one.key: value for one, value in zip(firsts, values, strict=True)}
        return {one.pk for one in asked_after(dimensions, answers)}

    stored, pks = _stored(study, firsts, parsed), [one.pk for one in firsts]
    for submission, given in parsed.submissions.items():
        own = stored.get(submission, {})
        old = {question: value for question, (value, _) in own.items()}
        merged, kept = old | given, given | old
        for (pk, turn), value in given.items():
            if pk not in later and pk not in pks:
                continue
            items, key = [(one, turn) for one in pks], (submission, (pk, turn))
            found.earlier_runs.update(own[one][1] for one in items if one in own)
            is_asked = pk in asked(*map(merged.get, items))
            if pk in asked(*map(kept.get, items)) if keep_existing else is_asked:
                continue
            if value is None:
                found.not_applicable.append(key)
            else:
                (found.overruled if is_asked else found.refused).append(key)
    return found


def condition_of(dimension: Dimension) -> str:
    """Put an `only_if` into words, such as “behaviour is reflection or praise”."""
    return listed(f"{key} is {' or '.join(wanted)}" for key, wanted in dimension.only_if.items())


def _stored(
    study: Study, dimensions: list[Dimension], parsed: Parsed
) -> dict[SubmissionKey, dict[Question, tuple[float | None, int | None]]]:
    """Return the value and the import of each stored answer to these questions."""
    raters = study.raters.filter(name__in={name for name, _ in parsed.submissions})
    rows = Rating.objects.filter(submission__rater__in=raters, dimension__in=dimensions)
    found: dict[SubmissionKey, dict[Question, tuple[float | None, int | None]]] = defaultdict(dict)
    for name, conversation, pk, turn, value, run in rows.values_list(
        "submission__rater__name", "submission__conversation", "dimension", "turn", "value", "run"
    ).iterator(10_000):
        if (name, conversation) in parsed.submissions:
            found[name, conversation][pk, turn] = value, run
    return found
