"""The sentence that says how well a study's raters agree, and the few words for a study's card."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from frameworks.models import GOLD, Kind
from frameworks.reliability.intervals import Estimate, Figures, t_intervals
from frameworks.reliability.kappa import kappa_between
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.agreement.heatmap import (
    ALPHA,
    Cell,
    HeatMap,
    Line,
    alpha_of,
    heat_map,
    levels_of,
    plural_of,
)
from frameworks.reports.data.analysis import ENOUGH, Analysis
from frameworks.reports.data.in_progress import Progress, progress_of
from frameworks.reports.data.units import units_of
from frameworks.reports.labels import raters_listed
from frameworks.wording import counted, figure

# Cicchetti (1994, Psychological Assessment 6, 284-290) gives these words for kappa and the ICC.
_BANDS = {
    "poor": "under 0.40",
    "fair": "0.40 to 0.59",
    "good": "0.60 to 0.74",
    "excellent": "0.75 or more",
}
_LIMITS = (0.40, 0.60, 0.75)


@dataclass
class Headline:
    sentence: str
    notes: Sequence[str] = ()  # at most two short sentences to put under it
    brief: str = ""  # a few words for the study's card


class _Mean(NamedTuple):
    """A line's mean over some dimensions, with each dimension's own figure."""

    estimate: Estimate
    each: Figures
    raters: float  # the number of raters of an item, which Fisher's z needs


def headline(found: HeatMap) -> Headline:
    """Say how well the raters agree, by kappa or alpha, whatever measure the heat map shows."""
    analysis = found.analysis
    if analysis.measure != "kappa":
        return headline(heat_map(replace(analysis, measure="kappa")))
    lines = leading(found)
    if not lines:
        return _nothing_compared(found)
    # No figure mixes whole conversations with turns, so lead with one level.
    levels = [[analysis.primary]] if analysis.primary else []
    choices = [[line.on(level) for line in lines] for level in levels + levels_of(analysis)]
    for own in choices:
        if ready := [line for line in own if line.averaged and not line.early]:
            return _of_one(analysis, ready[0]) if len(ready) == 1 else _of_several(analysis, ready)
    most = max(cell.conversations for line in lines for cell in line.cells)
    if not all(line.early for line in lines):
        why = "Kappa and alpha need ratings that vary, and every answer is the same."
        return Headline("Agreement cannot be measured", [why], "Every answer is the same")
    shared = f"They have {counted(most, analysis.study.item_word)} in common"
    is_by_turn = any(dimension.is_of_turns for dimension in analysis.dimensions)
    note = f"{shared}, and it takes at least {ENOUGH if is_by_turn else ENOUGH_CONVERSATIONS}."
    return Headline(
        "It is too early to tell how well the raters agree", [note], "Too early to tell"
    )


def leading(found: HeatMap) -> list[Line]:
    """Return the lines that the sentence is about: the first choice with enough conversations.

    The choices are the main group, the raters against gold, the pairs that include a person, and
    each other group. If it is too early for all, the first with any overlap is returned.
    """
    with_people = [p for p in found.pairs if any(rater.kind != Kind.LLM for rater in p.raters)]
    main = found.among[:1] if found.main else []
    choices = main, found.with_gold, with_people, *([line] for line in found.among)
    compared = filter(None, ([line for line in own if line.has_overlap] for own in choices))
    return min(compared, key=lambda own: all(line.early for line in own), default=[])


def _nothing_compared(found: HeatMap) -> Headline:
    analysis = found.analysis
    raters = [rater for rater in analysis.single_raters if not rater.is_chat_participant]
    item = analysis.study.item_word
    if not analysis.active_raters:
        return Headline("No ratings yet")
    if analysis.study.has_chats and len(raters) < 2:
        note = "Agreement needs two raters of the same chats. Participants’ ratings are in Results."
        return Headline("Each participant rates only their own chats", [note])
    if len(raters) < 2:
        note = f"Agreement needs a second rater on the same {item}s."
        return Headline("Only one rater has rated so far", [note], "One rater so far")
    if next(analysis.overlapping(raters), None):
        note = f"Details has the kappa of every two raters who have {item}s in common."
        return Headline("No two raters of one kind have rated the same items", [note])
    note = f"Agreement needs two raters on the same {item}s."
    return Headline(f"No two raters have rated the same {item} yet", [note], "No overlap yet")


def _of_one(analysis: Analysis, line: Line) -> Headline:
    cells, mean = line.averaged, _mean_of(analysis, line)
    progress = progress_of(analysis, line.raters if line.kind == ALPHA else line.pair)
    words = _words_for(mean, progress)
    statistic = "alpha" if line.kind == ALPHA else "kappa"
    result = f"{_named(statistic, cells)} {_with_interval(mean.estimate)}"
    subject = f"{'So far, agreement' if progress.so_far else 'Agreement'} {_between(line)}"
    subject += _scope(analysis, cells)
    notes = [_on_dimensions(cells, mean, progress)]
    if words:
        sentence = f"{subject} is {words}: {result}"
        notes.append(_meaning_of(words))
    else:
        sentence = f"{subject} is uncertain: {result}"
        notes.append(f"It takes more {units_of(analysis).name}s to call it poor, fair or good.")
    brief = f"{statistic} {figure(mean.estimate.value)}{' so far' if progress.so_far else ''}"
    brief = f"{words.capitalize()} agreement, {brief}" if words else f"Agreement uncertain, {brief}"
    return Headline(sentence, list(filter(None, notes)), brief)


def _of_several(analysis: Analysis, lines: list[Line]) -> Headline:
    """Give the range of several lines' means, for a study that has no main group of raters."""
    lowest, *_, highest = sorted(lines, key=lambda line: line.mean or 0)
    span = f"{figure(lowest.mean)} to {figure(highest.mean)}"
    whose = "with gold" if lowest.kind == GOLD else "between two raters"
    cells = list({cell.dimension: cell for line in lines for cell in line.averaged}.values())
    statistic = _named("kappa", cells).capitalize()
    notes = [
        f"The {end} is {_with_interval(_mean_of(analysis, line).estimate)}, for {line.label}."
        for end, line in (("highest", highest), ("lowest", lowest))
    ]
    sentence = f"{statistic} {whose}{_scope(analysis, cells)} runs from {span}"
    return Headline(sentence, notes, f"Kappa {span}")


def _named(statistic: str, cells: list[Cell]) -> str:
    """Name the "kappa" or "alpha" of these cells, with its form if all are of categories."""
    mean = "mean " if len(cells) > 1 else ""
    if any(cell.dimension.has_mean for cell in cells):
        return f"{mean}{statistic}"
    return f"{mean}{'nominal' if statistic == 'alpha' else 'unweighted'} {statistic}"


def _between(line: Line) -> str:
    if line.kind == GOLD:
        return f"between {raters_listed(line.raters)} and gold"
    if line.kind == ALPHA or line.label.replace(" – ", " and ") != raters_listed(line.raters):
        word = "among" if len(line.raters) > 2 else "between"
        return f"{word} the {len(line.raters):,} {plural_of(line.raters)}"
    return f"between {raters_listed(line.raters)}"


def _scope(analysis: Analysis, cells: list[Cell]) -> str:
    """Say what a figure covers, if that is not simply all of the study's dimensions."""
    first = cells[0].dimension
    if len(cells) == 1 and len(analysis.dimensions) > 1:
        return f" on {first.label}{' by turn' if first.is_of_turns else ''}"
    alike = [d for d in analysis.dimensions if d.is_of_turns == first.is_of_turns]
    some = f" on {len(cells)} of {len(alike)} dimensions" if len(cells) < len(alike) else ""
    if first.is_of_turns:
        return f"{some} by turn"
    return some or ("" if alike == analysis.dimensions else " on whole conversations")


def _mean_of(analysis: Analysis, line: Line) -> _Mean:
    dimensions = [cell.dimension for cell in line.averaged]
    if line.kind == ALPHA:
        alphas = [alpha_of(analysis, line.raters, dimension) for dimension in dimensions]
        parts = [alpha.figures for alpha in alphas if alpha.figures]
        raters = float(np.median([alpha.raters_an_item for alpha in alphas]))
    else:
        parts, raters, units = [], 2, units_of(analysis)
        for dimension in dimensions:
            given = *analysis.sides(*line.pair, dimension), units, dimension.space, analysis.spacing
            compute = partial(kappa_between, *given)
            parts.append(analysis.snapshot.remember(("kappa", *given), compute))
    each = Figures.joined(parts)
    return _Mean(each.mean().estimate(raters), each, raters)


def _words_for(mean: _Mean, progress: Progress) -> str:
    """Name the bands that the interval touches, as in "fair to good", or "" if it spans three.

    While ratings are still arriving, the interval is first widened to 99.7%.
    """
    from scipy.special import stdtrit

    if not (test := mean.each.mean().as_z(mean.raters).estimate().t):
        return ""
    centre, error, freedom = np.array(test)[:, None]
    error = error * stdtrit(freedom, 1 - progress.error_rate / 2) / stdtrit(freedom, 0.975)
    [wide] = t_intervals(np.array([mean.estimate.value]), centre, error, freedom, mean.raters)
    # Round the upper end as the page does, so that "fair" never stands beside "to 0.60".
    first, last = bisect(_LIMITS, wide.low or 0), bisect(_LIMITS, round(wide.high or 0, 2))
    return " to ".join(list(_BANDS)[first : last + 1]) if last - first < 2 else ""


def _meaning_of(words: str) -> str:
    meanings = (f"{_BANDS[word]} {word}" for word in words.split(" to "))
    return f"Cicchetti (1994) calls {' and '.join(meanings)}."


def _on_dimensions(cells: list[Cell], mean: _Mean, progress: Progress) -> str:
    """Name the best and the worst dimension, if they differ by more than chance.

    The two were picked from all pairs of dimensions, so p is multiplied by the number of pairs.
    """
    if len(cells) < 2:
        return ""
    values = [cell.value or 0 for cell in cells]
    worst, best = int(np.argmin(values)), int(np.argmax(values))
    if (low := figure(values[worst])) == (high := figure(values[best])):
        return ""
    weights = np.zeros(len(cells))
    weights[[best, worst]] = 1, -1
    p = mean.each.as_z(mean.raters).combined(weights).estimate().p
    if p is None or p * len(cells) * (len(cells) - 1) / 2 >= progress.error_rate:
        return f"The dimensions run from {low} to {high}, a difference that may be chance."
    more, less = cells[best].dimension.label, cells[worst].dimension.label
    return f"They agree clearly more on {more} ({high}) than on {less} ({low})."


def _with_interval(found: Estimate) -> str:
    if found.low is None:
        return figure(found.value)
    return f"{figure(found.value)} (95% CI {figure(found.low)} to {figure(found.high)})"
