"""Which questions a judge still has to answer, and how they are grouped into requests."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from frameworks.judges import prompts
from frameworks.models import WHOLE, Conversation, Dimension, Judge, JudgeRun
from frameworks.models.conversation import Role
from frameworks.models.framework import asked_after
from frameworks.models.question_types import Preference

_PLANNING_BATCH = 200  # conversations read at a time

# A judge's answers on one turn or whole conversation, by the dimension's key. None is “N/A”.
Values = dict[str, float | None]
_PLACE = "conversation", "turn", "repeat", "is_swapped"


class Request(NamedTuple):
    conversation: Conversation
    dimensions: tuple[Dimension, ...]  # only one, unless the judge `is_joint`
    turn: int
    repeat: int
    is_swapped: bool = False  # whether a pair's `second` is shown as A

    def prompt(self, judge: Judge) -> str:
        text = prompts.text_of(self.conversation, self.is_swapped)
        return prompts.prompt(judge, self.dimensions, self.turn, text)


def orders_of(item: Conversation) -> tuple[bool, ...]:
    """Return each `is_swapped` with which a judge is asked: a pair is asked in both orders."""
    return (False, True) if item.is_pair else (False,)


def unanswered(
    judge: Judge,
    pks: Sequence[int],
    keys: Sequence[str],
    whole_only: bool,
    run: JudgeRun | None = None,
) -> Iterator[Request]:
    """Yield the requests still to be sent for the conversations `pks`.

    A question is skipped if it has an answer, or if it has already failed in `run`. `keys` names
    the dimensions to ask about. If it is empty, all are asked.
    """
    dimensions = _with_conditions(list(judge.rater.study.framework.dimensions.all()), keys)
    is_joint, repeats = judge.is_joint, range(1, judge.repeats + 1)
    asked_of, failed = _asked_of(dimensions), _failed_in(run) if run else {}
    # A run reads each conversation just before sending it, in case it was changed or withdrawn.
    size = 1 if run else _PLANNING_BATCH
    for start in range(0, len(pks), size):
        batch = pks[start : start + size]
        answered = _answered(judge, batch) if judge.pk else {}
        conversations = (
            Conversation.objects.with_text().select_related("first", "second").in_bulk(batch)
        )
        for conversation in filter(None, map(conversations.get, batch)):
            items = _items(conversation, asked_of, whole_only)
            for (turn, asked), is_swapped in product(items, orders_of(conversation)):
                places = [(conversation.pk, turn, repeat, is_swapped) for repeat in repeats]
                given = [answered.get(place, {}) for place in places]
                due = _due(asked, given, [failed.get(place, ()) for place in places])
                for group in [asked] if is_joint else ([one] for one in asked):
                    for repeat, own in zip(repeats, due, strict=True):
                        if left := tuple(one for one in group if one.key in own):
                            yield Request(conversation, left, turn, repeat, is_swapped)


def first_of_each_kind(judge: Judge, conversation: Conversation) -> list[Request]:
    """List the first request on a conversation for each question, or each group asked together."""
    found: dict[object, Request] = {}
    for turn, asked in _items(conversation, _asked_of(judge.rater.study.dimensions), False):
        for group in [tuple(asked)] if judge.is_joint else ((one,) for one in asked):
            found.setdefault((group, turn == WHOLE), Request(conversation, group, turn, 1))
    return list(found.values())


def ratings(dimensions: Sequence[Dimension], orders: Sequence[Sequence[Values]]) -> Values:
    """Return the ratings of one item that are complete, given each repeat's answers in each order.

    A pair's rating is the mean of its two orders. “Not applicable” in only one of them counts as a
    tie there, so that the rating never rests on one order and the pair is not lost.
    """
    one, *others = (_of_repeats(dimensions, repeats) for repeats in orders)
    if not others:
        return one
    both = {key: (one[key], others[0][key]) for key in one.keys() & others[0].keys()}
    return {
        key: None if two == (None, None) else fmean(Preference.TIE if v is None else v for v in two)
        for key, two in both.items()
    }


def _of_repeats(dimensions: Sequence[Dimension], repeats: Sequence[Values]) -> Values:
    """Combine the repeats' answers on one item, for each question that no repeat still owes.

    A question with `only_if` gets a rating only if the combined ratings meet its condition. That
    rating comes from the repeats that were asked the question.
    """
    owed = set().union(*(_unanswered_in(dimensions, values) for values in repeats))
    found: Values = {}
    for one in dimensions:
        given = [values[one.key] for values in repeats if one.key in values]
        is_asked = all(meets(one, key, dimensions, found) for key in one.only_if)
        if given and is_asked and one.key not in owed:
            numbers = [value for value in given if value is not None]
            is_applicable = 2 * len(numbers) >= len(given)
            found[one.key] = one.answers.of_repeats(numbers) if is_applicable else None
    return found


def _due(
    dimensions: Sequence[Dimension], repeats: Sequence[Values], failed: Sequence[Collection[str]]
) -> list[set[str]]:
    """Return the keys of the questions to ask in each repeat, leaving out those in `failed`."""
    due = [_unanswered_in(dimensions, *one) for one in zip(repeats, failed, strict=True)]
    if len(repeats) > 1 and any(one.only_if for one in dimensions):
        # The combined ratings can meet a condition that no repeat met, as the median of 1 and 3 is
        # 2. The question is then asked once, in the first repeat.
        combined = _of_repeats(dimensions, repeats)
        for one in asked_after(dimensions, combined):
            if one.only_if and not any(one.key in own for own in (*repeats, *failed, *due)):
                due[0].add(one.key)
    return due


def _unanswered_in(
    dimensions: Sequence[Dimension], values: Values, failed: Collection[str] = ()
) -> set[str]:
    """Return the keys of the questions that one repeat has not answered, and may have to.

    A question with `only_if` counts if each earlier answer meets its condition or is still to come.
    """
    left: set[str] = set()
    for one in dimensions:
        if one.key not in values and one.key not in failed:
            settled = (key for key in one.only_if if key not in left)
            if all(meets(one, key, dimensions, values) for key in settled):
                left.add(one.key)
    return left


def meets(dimension: Dimension, key: str, dimensions: Sequence[Dimension], values: Values) -> bool:
    """Tell whether the answer to the question `key` is one that the dimension's `only_if` lists."""
    if (value := values.get(key)) is None:
        return False
    earlier = next(one for one in dimensions if one.key == key)
    return not set(earlier.answers.keys_of(value)).isdisjoint(dimension.only_if[key])


def _with_conditions(every: list[Dimension], keys: Sequence[str]) -> list[Dimension]:
    """Keep the dimensions that `keys` names, or all if it is empty, and those that they follow."""
    wanted = set(keys)
    for one in reversed(every):
        if one.key in wanted:
            wanted.update(one.only_if)
    return [one for one in every if not keys or one.key in wanted]


def _asked_of(dimensions: Sequence[Dimension]) -> dict[str, list[Dimension]]:
    """List the dimensions that are asked of each role's turns, and under "" those of the whole."""
    by_role = {role: [one for one in dimensions if one.is_asked_of(role)] for role in Role.values}
    return by_role | {"": [one for one in dimensions if one.is_of_whole]}


def _items(
    conversation: Conversation, asked_of: dict[str, list[Dimension]], whole_only: bool
) -> list[tuple[int, list[Dimension]]]:
    """List each turn that has questions, and then the whole conversation, with their dimensions."""
    turns = [] if whole_only else conversation.turns
    items = [(number, asked_of[turn["role"]]) for number, turn in enumerate(turns, 1)]
    return [(turn, asked) for turn, asked in [*items, (WHOLE, asked_of[""])] if asked]


def _answered(judge: Judge, pks: Sequence[int]) -> dict[tuple[int, ...], Values]:
    """Return the judge's answers on these conversations, by their `_PLACE`."""
    found: dict[tuple[int, ...], Values] = defaultdict(dict)
    # Only answers have an index by judge and conversation, so failures are read separately.
    answers = judge.replies.filter(failure="", conversation__in=pks).order_by()
    for key, value, *place in answers.values_list("dimension__key", "value", *_PLACE):
        found[tuple(place)][key] = value
    return found


def _failed_in(run: JudgeRun) -> dict[tuple[int, ...], set[str]]:
    """Return the keys of the questions that have failed in this run, by their `_PLACE`."""
    found: dict[tuple[int, ...], set[str]] = defaultdict(set)
    for key, *place in run.replies.exclude(failure="").values_list("dimension__key", *_PLACE):
        found[tuple(place)].add(key)
    return found
