"""Choosing the rated examples for an LLM judge's prompt. This loads NumPy, so import it on use."""

import numpy as np

from frameworks.judges.prompts import Example, part_name
from frameworks.models import Conversation, Study
from frameworks.refusal import Refusal
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data.analysis import Analysis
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
    dimension's scale.
    """
    usable = gold_conversations(study).filter(is_set_aside=False, is_example=False)
    candidates = list(usable.order_by("position")[:_MOST_CANDIDATES])
    if len(candidates) < count:
        raise Refusal(
            f"{counted(count, 'example')} would need as many conversations with text and gold, and "
            f"{study.slug} has {len(candidates)}. Set gold first, or ask for fewer examples, or 0."
        )
    analysis = Analysis.of(study, gold_sets.chosen(study))
    places = {conversation.pk: place for place, conversation in enumerate(candidates)}
    golds = {d: analysis.answers(None, d) for d in analysis.dimensions}
    golds = {d: gold[np.isin(gold.conversations, list(places))] for d, gold in golds.items()}
    targets = {d: np.linspace(*d.scale, count) if count > 1 else [sum(d.scale) / 2] for d in golds}

    # By candidate, dimension and target point: the distance from the candidate's nearest gold value
    # to the target, as a share of the scale. It stays 2 where the candidate has no gold.
    distances = np.full((len(candidates), len(golds), count), 2.0)
    for column, (d, gold) in enumerate(golds.items()):
        rows = np.array([places[pk] for pk in gold.conversations.tolist()], int)
        own = np.abs(gold.values[:, None] - targets[d]) / (d.scale.high - d.scale.low)
        np.minimum.at(
            distances[:, column], rows, own + _FRACTION_COST * (gold.values % 1 > 0)[:, None]
        )
    lengths = np.array([sum(len(turn["text"]) for turn in c.turns) for c in candidates])
    cost = _LENGTH_COST * lengths / max(lengths.mean(), 1) + (distances[..., 0] == 2).sum(axis=1)
    picked = [
        candidates[row] for row in _spanning(distances.reshape(len(candidates), -1), cost, count)
    ]
    return picked, {
        part_name(d, d.is_of_turns): _shown(gold, picked, list(targets[d]))
        for d, gold in golds.items()
    }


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
