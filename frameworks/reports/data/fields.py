"""The fields that describe each conversation: metadata, answers, measurements and length.

They are read once, and again only when the conversations change.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

import numpy as np
from django.db.models import QuerySet

from frameworks.metrics.stored import Scores, current_scores
from frameworks.metrics.texts import supporter_word_count
from frameworks.models import Conversation, Metric
from frameworks.models.chat import PARTICIPANT
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers
from frameworks.reports.data.analysis import Analysis
from frameworks.studies.fields import (
    MOST_GROUPS,
    PARTICIPANT_NAMES,
    WORDS,
    Fields,
    Values,
    numbers_in,
    read_fields,
    usual_names,
)
from frameworks.studies.systems import CONTEXT_NAMES, systems_in

T = TypeVar("T")


def _remembered(find: Callable[[Analysis], T]) -> Callable[[Analysis], T]:
    """Cache a function's result in the snapshot. The result must depend on no option."""
    return lambda analysis: analysis.snapshot.remember(find.__name__, partial(find, analysis))


@_remembered
def fields_of(analysis: Analysis) -> Fields:
    """Return every field's values as text, by conversation.

    The fields are metadata, questionnaire answers, metrics and the supporter's word count.
    """
    measured = measured_fields(analysis).items()
    as_text = {name: {pk: f"{x:.15g}" for pk, x in own.items()} for name, own in measured}
    words = supporter_words(analysis)
    lengths = dict(zip(words.items.tolist(), map("{:.0f}".format, words.values), strict=True))
    own = descriptions_of(analysis) | as_text
    return own if WORDS in own or len(set(lengths.values())) < 2 else own | {WORDS: lengths}


def supporter_words(analysis: Analysis) -> Answers:
    """Count the supporter's words in each conversation where they can be counted."""
    if analysis.study.pk is None:
        return NO_ANSWERS
    words = analysis.snapshot.from_texts("words", analysis.study, _count_words)
    return Answers(words.conversations, words.values)


def _count_words(conversations: QuerySet[Conversation]) -> Answers:
    words = {}
    for pk, turns, metadata in conversations.values_list("pk", "turns", "metadata").iterator():
        if (count := supporter_word_count(turns, metadata)) is not None:
            words[pk * ITEM_BASE] = count
    return as_answers(words)


def as_answers(values: Mapping[int, float]) -> Answers:
    keys = sorted(values)
    return Answers(np.array(keys, np.int64), np.array([values[key] for key in keys], float))


def measured_fields(analysis: Analysis) -> dict[str, dict[int, float]]:
    """Return each metric's values, by conversation.

    A metric is called `measured.NAME` if another field already has its name.
    """
    taken = {name.casefold() for name in descriptions_of(analysis)}
    found = {}
    for metric, scores in scores_of(analysis).items():
        name = f"measured.{metric}" if metric.name.casefold() in taken else metric.name
        if len(own := Answers(scores.conversations, scores.values)[~np.isnan(scores.values)]):
            found[name] = dict(zip(own.items.tolist(), own.values.tolist(), strict=True))
    return found


def scores_of(analysis: Analysis) -> dict[Metric, Scores]:
    if analysis.study.pk is None:
        return {}
    return analysis.snapshot.facts.once("scores", partial(current_scores, analysis.study))


@_remembered
def descriptions_of(analysis: Analysis) -> Fields:
    """Return the fields that come from metadata or questionnaire answers, without the metrics.

    Only these fields can identify a conversation's system or its independent unit.
    """
    if analysis.study.pk is None:
        return {}
    study, snapshot = analysis.study, analysis.snapshot
    return snapshot.facts.get(
        "fields", snapshot.conversations_in(study), partial(read_fields, study), _merged
    )


def _merged(known: Fields, changed: list[int], fresh: Fields) -> Fields:
    """Add the changed conversations' fields to the known ones.

    Nothing is removed, because a change to a single conversation never removes a field.
    """
    return known | {name: known.get(name, {}) | values for name, values in fresh.items()}


@_remembered
def systems_of(analysis: Analysis) -> tuple[str, Values]:
    """Return the name of the field that holds the system, and each conversation's system.

    Both are empty if the study has no such field.
    """
    return systems_in(descriptions_of(analysis))


def with_few_values(analysis: Analysis) -> list[str]:
    """List the fields that have few enough values to be groups."""
    return [name for name, sizes in _sizes(analysis).items() if len(sizes) <= MOST_GROUPS]


def with_groups(analysis: Analysis) -> list[str]:
    """List the fields that look like categories, such as a topic.

    A field is left out if it is constant, looks like an id, or is a numeric quantity.
    """
    return [
        name
        for name, sizes in _sizes(analysis).items()
        if 1 < len(sizes) <= min(MOST_GROUPS, sizes.total() / 1.5) and not numbers_in(set(sizes))
        if name in descriptions_of(analysis)
        if not (analysis.study.has_chats and name == PARTICIPANT)
    ]


@_remembered
def comparable(analysis: Analysis) -> list[str]:
    """List the fields that ratings can be compared by.

    A field with few values forms groups. A numeric field with many values gives a slope.
    """
    sizes = _sizes(analysis).items()
    return [name for name, own in sizes if len(own) <= MOST_GROUPS or numbers_in(set(own))]


@_remembered
def numeric(analysis: Analysis) -> list[str]:
    """List the numeric fields, even those with few distinct values. Id fields are left out."""
    ids = usual_names(descriptions_of(analysis), f"{PARTICIPANT_NAMES} {CONTEXT_NAMES}")
    sizes = _sizes(analysis).items()
    return [name for name, own in sizes if name not in ids and numbers_in(set(own), 0)]


def numbers_of(analysis: Analysis, name: str) -> Answers:
    """Return a numeric field's values, by conversation."""
    values = fields_of(analysis)[name]
    numbers = numbers_in(set(values.values()), 0)
    return as_answers({pk: numbers[text] for pk, text in values.items() if text in numbers})


@_remembered
def _sizes(analysis: Analysis) -> dict[str, Counter[str]]:
    """Count, for each field, the conversations that have each of its values."""
    return {name: Counter(values.values()) for name, values in fields_of(analysis).items()}
