"""Choosing the rated examples for an LLM judge's prompt. This loads NumPy, so import it on use."""

from collections import Counter, defaultdict

import numpy as np
from django.db.models import Q

from frameworks.judges.example_contexts import contexts_of_pairs, pairs_near
from frameworks.judges.prompts import Example, asks_jointly, excerpt, part_name
from frameworks.models import WHOLE, Conversation, Study
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.judge import LONGEST_EXAMPLE
from frameworks.models.question_types import Preference
from frameworks.refusal import Refusal
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.studies import gold_sets
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted

_MOST_CANDIDATES = 500
# Penalties that make a conversation less likely to be chosen as an example. The first is for a
# fractional gold rating such as 3.5, which a model may copy although it is not on the scale. The
# second is for length, since a long example makes every request cost more.
_FRACTION_COST, _LENGTH_COST = 0.05, 0.01


def chosen(study: Study, count: int) -> tuple[list[Conversation], dict[str, list[Example]]]:
    """Choose `count` example conversations, and what to show of them for each dimension.

    The same few conversations serve every dimension, so that most gold-rated conversations remain
    for testing the judge. They are chosen so that their gold ratings spread evenly over each
    dimension's scale, and include as many as possible of a category's options.
    """
    usable = gold_conversations(study).filter(is_set_aside=False, is_example=False)
    if study.has_pairs:
        usable = usable.exclude(pk__in=pairs_near(study, Q(is_set_aside=True)))
        return _chosen_pairs(study, usable, count)
    candidates = list(usable.order_by("position")[:_MOST_CANDIDATES])
    if len(candidates) < count:
        raise Refusal(
            f"{counted(count, 'example')} would need as many conversations with text and gold, and "
            f"{study.slug} has {len(candidates)}. Set gold first, or ask for fewer examples, or 0."
        )
    analysis = Analysis.of(study, gold_sets.chosen(study))
    places = {conversation.pk: place for place, conversation in enumerate(candidates)}
    lengths = np.array([sum(len(turn["text"]) for turn in c.turns) for c in candidates])
    # Gold on a whole conversation cannot be shown with an excerpt, so a joint judge is shown such
    # gold only for the conversations that are short enough.
    every = np.array(list(places))
    as_wholes = every[lengths <= LONGEST_EXAMPLE] if asks_jointly(study) else every

    def usable_gold(d: AtLevel) -> Answers:
        gold = analysis.stored(None, d)
        return gold[np.isin(gold.conversations, every if d.is_of_turns else as_wholes)]

    golds = {d: usable_gold(d) for d in analysis.dimensions}
    # For each dimension, its gold values with the targets to come near. A category has one entry
    # for each option: the share of the panel that chose it, with a target of all of them.
    aims: dict[AtLevel, list[tuple[Answers, list[float]]]] = {}
    for d, gold in golds.items():
        if d.answers.has_mean:
            points = np.linspace(*d.scale, count).tolist() if count > 1 else [sum(d.scale) / 2]
            aims[d] = [(gold, points)]
        else:
            shares = (analysis.answers(None, option).at(gold.items) for option in d.each_option)
            aims[d] = [(Answers(gold.items, own), [1.0]) for own in shares]

    columns: list[np.ndarray] = []
    for d, own in aims.items():
        width = d.scale.high - d.scale.low if d.answers.has_mean else 1
        columns += [_distances(gold, targets, width, places) for gold, targets in own]
    without_gold = sum(~np.isin(every, gold.conversations) for gold in golds.values())
    cost = _LENGTH_COST * lengths / max(lengths.mean(), 1) + without_gold
    picked = [candidates[row] for row in _spanning(np.hstack(columns), cost, count)]
    return picked, {
        part_name(d, d.is_of_turns): (
            _shown(gold, picked, aims[d][0][1])
            if d.answers.has_mean
            else _shown_options(d, gold, picked, [shares for shares, _ in aims[d]])
        )
        for d, gold in golds.items()
    }


def _chosen_pairs(
    study: Study, usable: ConversationQuerySet, count: int
) -> tuple[list[Conversation], dict[str, list[Example]]]:
    """Choose pairs of different contexts: those with the clearest gold, and then the shortest.

    The third is the clearest tie, if there is one. Nothing depends on which of a pair is `first`.
    """
    pairs = usable.select_related("first", "second").order_by("position")[:_MOST_CANDIDATES]
    gold: dict[Conversation, dict[AtLevel, float]] = defaultdict(dict)
    if by_pk := {pair.pk: pair for pair in pairs}:
        analysis = Analysis.of(study, gold_sets.chosen(study))
        for d in analysis.dimensions:
            own = analysis.stored(None, d)
            for pk, value in zip(own.conversations.tolist(), own.values.tolist(), strict=True):
                if pk in by_pk and (d.allows_ties or Preference.nearest(value) != Preference.TIE):
                    gold[by_pk[pk]][d] = value

    def rank(pair: Conversation) -> tuple[float, int, str]:
        text = min(excerpt(pair.side_by_side(is_swapped)) for is_swapped in (False, True))
        margin = sum(abs(value - Preference.TIE) for value in gold[pair].values())
        return -round(margin, 6), len(text), text

    def ties(pair: Conversation) -> int:
        return sum(value == Preference.TIE for value in gold[pair].values())

    left, contexts = sorted(gold, key=rank), contexts_of_pairs(study)
    picked: list[Conversation] = []
    while left and len(picked) < count:
        picked.append(best := max(left, key=ties) if len(picked) == 2 else left[0])
        left = [pair for pair in left if not contexts[pair.pk] & contexts[best.pk]]
    if len(picked) < count:
        raise Refusal(
            f"{counted(count, 'example')} would need pairs with gold in as many contexts, and "
            f"{study.slug} has {len(picked)}. Set gold first, or ask for fewer examples, or 0."
        )
    shown: dict[str, list[Example]] = defaultdict(list)
    for pair in picked:
        for d, value in gold[pair].items():
            shown[d.key].append((pair.side_by_side(), WHOLE, value))
    return picked, shown


def _distances(
    gold: Answers, targets: list[float], width: int, places: dict[int, int]
) -> np.ndarray:
    """Return how far each candidate's nearest gold value is from each target.

    There is a row for each candidate, at its place in `places`, and a column for each target. A
    distance is a share of the scale's `width`. It is 2 where the candidate has no gold.
    """
    found = np.full((len(places), len(targets)), 2.0)
    rows = np.array([places[pk] for pk in gold.conversations.tolist()], int)
    own = np.abs(gold.values[:, None] - targets) / width
    np.minimum.at(found, rows, own + _FRACTION_COST * (gold.values % 1 > 0)[:, None])
    return found


def _spanning(distances: np.ndarray, cost: np.ndarray, count: int) -> list[int]:
    """Choose `count` conversations whose gold together comes nearest to all the target points.

    `distances` has a row for each candidate conversation and a column for each target. `cost` is
    each candidate's penalty. Rows are chosen greedily. In two more passes, each chosen row is
    replaced by the best row given the others.
    """
    picked: list[int] = []
    for _ in range(3 * count):
        picked = picked[1:] if len(picked) == count else picked
        nearest = distances[picked].min(axis=0, initial=2.0)
        totals = np.minimum(distances, nearest).sum(axis=1) + cost
        totals[picked] = np.inf
        picked.append(int(totals.argmin()))
    return sorted(picked)


def _shown(gold: Answers, picked: list[Conversation], targets: list[float]) -> list[Example]:
    """Pick one rated item from each conversation, so that its gold is near one of the `targets`.

    The targets at the two ends of the scale get the first pick.
    """
    left = {conversation.pk: conversation for conversation in picked}
    shown = []
    for target in [targets[0], *targets[:0:-1]]:
        if len(open_ := gold[np.isin(gold.conversations, list(left))]):
            best = np.abs(open_.values - target).argmin()
            pk, turn = divmod(int(open_.items[best]), ITEM_BASE)
            shown.append((left.pop(pk).turns, turn, round(float(open_.values[best]), 2)))
    return sorted(shown, key=lambda example: example[2])


def _shown_options(
    dimension: AtLevel, gold: Answers, picked: list[Conversation], shares: list[Answers]
) -> list[Example]:
    """Pick a category's examples: each whole conversation, or one turn for each option.

    `shares` has, for each option, the share of the panel that chose it on each item of `gold`. An
    option's turn is the one with the largest share, among those whose gold includes the option.
    Among equals, it comes from the conversation that has given the fewest examples so far.
    """
    turns = {conversation.pk: conversation.turns for conversation in picked}
    rows = np.flatnonzero(np.isin(gold.conversations, list(turns))).tolist()
    if dimension.is_of_turns:
        keys = {row: dimension.answers.keys_of(gold.values[row]) for row in rows}
        choices = [
            ([row for row in rows if option.option in keys[row]], own.values)
            for option, own in zip(dimension.each_option, shares, strict=True)
        ]
        conversations = gold.conversations.tolist()
        best: set[int] = set()
        uses: Counter[int] = Counter()
        # The rarest option picks first, so the order of the options makes no difference.
        for found, share in sorted(choices, key=lambda one: (len(one[0]), one[0])):
            if found:
                *_, row = min((-share[at], uses[conversations[at]], at) for at in found)
                best.add(row)
                uses[conversations[row]] += 1
        rows = sorted(best)
    items = [(*divmod(int(gold.items[row]), ITEM_BASE), float(gold.values[row])) for row in rows]
    return [(turns[pk], turn, value) for pk, turn, value in items]
