"""Builds `estimates` and `contrasts`: each group's mean, and the differences between groups."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from frameworks.models import GOLD, Role
from frameworks.reliability.group_estimates import GroupEstimates, Result, effective_n
from frameworks.reliability.intervals import holm
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.labels import CORRECTED, JUDGE_ERROR, PER_UNIT
from frameworks.reports.results import outcomes
from frameworks.reports.results.grouping import (
    CONVERSATION,
    Remark,
    grouping_by,
    unit_note,
    units_for,
)
from frameworks.reports.results.sources import Source, sources_on
from frameworks.reports.table import NO_RATINGS, Row, Table, table, with_interval
from frameworks.wording import counted, listed

ON_GOLD = (GOLD, CORRECTED, JUDGE_ERROR)


class Test(NamedTuple):
    """A significance test, such as that of the difference between two groups."""

    p: float | None
    p_adjusted: float | None


class Whose(NamedTuple):
    """The rows that are wanted: by default all, or else those of one source, or one rater in it.

    A page shows a few sources, and a study with thirty judges has ninety.
    """

    source: str = ""
    rater: str = ""

    def includes(self, found: tuple[Source, Row]) -> bool:
        return self.source in ("", found[0].name) and self.rater in ("", found[0].rater)


EVERY_SOURCE = Whose()


@table(
    title="Each group's mean",
    reading="The corrected mean uses a judge's ratings of all conversations, and removes its bias "
    "with the gold of a random sample. Gold alone would need the number of conversations under "
    "“Worth” to be as precise. To tell whether two groups differ, look at their difference, not "
    "at whether these intervals overlap. An option's mean is its share, from 0 to 1.",
    columns="dimension option level field group source rater n n_gold mean effective_n note "
    "unit sample",
    intervals="mean",
    only_in_files="level unit sample",
    last_in_files="unit sample option",
    empty=NO_RATINGS,
    needs_study=True,
    uses_set_aside=True,
    notes_failed_replies=True,
    only_for="conversation",
)
def estimates(analysis: Analysis, whose: Whose = EVERY_SOURCE) -> Iterator[Row]:
    labels = grouping_by(analysis, analysis.field).labels
    for source, shared in filter(whose.includes, _sources(analysis, as_slope=False)):
        for group, label in enumerate(labels):
            yield shared | {"group": label} | figures_of("mean", source, shared, group)


@table(
    title="Differences between groups",
    reading="The difference is the first group's mean minus the second's. For a numeric field, it "
    "is the change in rating for each unit of the field. Report the corrected figure, or gold's, "
    "and never the judge's alone. “Judge minus gold” shows whether the judge favours a group. The "
    "adjusted p is Holm's, over all pairs of groups on all dimensions and options.",
    columns="dimension option level field group versus source rater n n_gold difference p "
    "p_adjusted note effective_n unit sample",
    intervals="difference",
    only_in_files="level effective_n unit sample",
    last_in_files="effective_n unit sample option",
    empty="This needs ratings, and a field with several values, such as a system or topic column.",
    needs_study=True,
    uses_set_aside=True,
    notes_failed_replies=True,
    only_for="conversation",
)
def contrasts(analysis: Analysis, whose: Whose = EVERY_SOURCE) -> Iterator[Row]:
    grouping, shown = grouping_by(analysis, analysis.field), outcomes.chosen(analysis)
    labels, is_slope = grouping.labels, grouping.x is not None
    # Adjust p over all dimensions, even if the reader chose to see only one.
    sources = list(_sources(analysis.on_all_dimensions, is_slope))
    wanted = list(filter(whose.includes, sources))
    tests = adjusted_p(analysis, sources, wanted, lambda one: [r.p for r in one.contrasts.values()])
    for (source, shared), own in zip(wanted, tests, strict=True):
        if shared["dimension"] not in shown:
            continue
        for groups, test in zip(source.estimates.contrasts, own, strict=True):
            names = [PER_UNIT, None] if is_slope else [labels[group] for group in groups]
            cells = {"group": names[0], "versus": names[1]} | test._asdict()
            yield shared | cells | figures_of("difference", source, shared, *groups)


def rows_from(table: Table, analysis: Analysis, whose: Whose) -> list[Row]:
    """Return one source's rows of a table that takes `whose`, without calculating the others."""
    return table.part(analysis, whose, partial(table.compute, whose=whose))


def adjusted_p(
    analysis: Analysis,
    sources: list[tuple[Source, Row]],
    wanted: list[tuple[Source, Row]],
    p_values: Callable[[GroupEstimates], list[float | None]],
) -> list[list[Test]]:
    """Return the tests of each wanted source, such as one for each pair of groups.

    Holm's correction is over all scales and options that one source tests, such as gold or a judge.
    A test that only another of the `sources` has is still counted, with p = 1. The reason is that
    the page may lead with a different source on each dimension. Tests of a judge's error against
    gold are counted separately. The primary dimension was chosen beforehand, so it stands alone.
    """
    p_of = cache(lambda source: p_values(source.estimates))
    is_tested: dict[tuple[bool, str], np.ndarray] = {}
    are_errors = {source.name == JUDGE_ERROR for source, _ in wanted}
    for source, shared in (*wanted, *sources):
        key = source.name == JUDGE_ERROR, shared["dimension"].name
        # Once an outcome has all its tests, its other sources need not be calculated.
        if key[0] in are_errors and not np.all(known := is_tested.get(key, False)):
            is_tested[key] = known | np.array([p is not None for p in p_of(source)], bool)
    counts = Counter[bool]()
    for (is_error, _), own in is_tested.items():
        counts[is_error] += int(own.sum())

    families, primary = defaultdict(list), analysis.primary
    of_primary = defaultdict(list)
    for source, shared in wanted:
        families[source.name, source.rater].append(source)
        if outcomes.whole_of(shared["dimension"]) == primary:
            of_primary[source.name, source.rater].append(source)
    tests: dict[Source, list[Test]] = {}

    def adjust(family: list[Source], count: int) -> None:
        every = [p for source in family for p in p_of(source)]
        lacking = [1.0] * (count - len(every) + every.count(None))
        adjusted = iter(holm([*every, *lacking]))
        tests.update({source: [Test(p, next(adjusted)) for p in p_of(source)] for source in family})

    for (name, rater), family in families.items():
        adjust(family, counts[name == JUDGE_ERROR])
        adjust(of_primary[name, rater], 0)
    return [tests[source] for source, _ in wanted]


def _sources(analysis: Analysis, as_slope: bool) -> Iterator[tuple[Source, Row]]:
    """Yield each source of ratings on each dimension, with the cells common to all its rows."""
    grouping, sample = grouping_by(analysis, analysis.field), sample_of(analysis)
    unit, notes = units_for(analysis, grouping).name, list[str]()
    if unit != CONVERSATION:
        notes.append(unit_note(unit))
    if grouping.unshared:
        unshared = counted(grouping.unshared, "conversation")
        notes.append(Remark(f"Left out: {unshared} whose context is not in every group"))
    with_field = len(grouping.conversations) + grouping.unshared
    if count := len(analysis.snapshot.conversations.by_number) - with_field:
        is_metric = grouping.field not in fields.descriptions_of(analysis)
        what = f"measurement of {grouping.field}" if is_metric else grouping.field
        notes.append(f"Left out: {counted(count, 'conversation')} with no {what}")
    for dimension in outcomes.chosen(analysis):
        own = [*_notes_on_mean(analysis, dimension), *_notes_on_items(analysis, dimension), *notes]
        shared = {"dimension": dimension, "field": grouping.field, "unit": unit, "note": own}
        for source in sources_on(analysis, dimension, as_slope):
            name = sample.sample.name if sample and source.name in ON_GOLD else None
            yield source, shared | {"source": source.name, "rater": source.rater, "sample": name}


def _notes_on_items(analysis: Analysis, outcome: AtLevel) -> Iterator[Remark]:
    """Say which turns or conversations a figure is of, unless it is an ordinary scale's."""
    items = outcomes.items_of(outcome)
    if outcome.option and outcome.is_of_turns:
        yield Remark(f"A share is the mean over conversations of each one's share of {items}")
    elif outcome.is_of_turns and outcome.speaker != Role.SUPPORTER:
        yield Remark(f"{outcome.label} is rated on {items}")
    if condition := outcomes.condition_of(analysis, outcome):
        yield Remark(f"{outcome.label} counts only where it was asked, {condition}")


def _notes_on_mean(analysis: Analysis, outcome: AtLevel) -> list[str]:
    """Explain how the mean of several dimensions is formed. Any other outcome needs no note."""
    if len(parts := outcomes.parts_of(analysis, outcome)) < 2:
        return []
    note = f"This is the mean of those of the {len(parts)} dimensions that a conversation has"
    if len({part.scale for part in parts}) > 1:
        note += ", each stretched to run from {} to {}".format(*parts[0].scale)
    if worse := [part.label for part in parts if part.higher_is_worse]:
        note += f", with {listed(worse)} reversed"
    at_level = (one for one in analysis.dimensions if one.asked_of == outcome.asked_of)
    if others := [one.label for one in at_level if not outcomes.is_averaged(one)]:
        note += f". It leaves out {listed(others)}"
    return [Remark(note)]


def figures_of(name: str, source: Source, shared: Row, *groups: int) -> Row:
    """Return the cells for one group's figure, or for the difference between two."""

    def result_in(found: GroupEstimates) -> Result:
        return found.differences[groups] if groups[1:] else found.means[groups[0]]

    result, worth = result_in(source.estimates), None
    if source.gold_alone:
        worth = effective_n(result, result_in(source.gold_alone))
    elif source.name == GOLD:
        worth = result.n_gold
    notes = [*source.notes_on(*groups), *result.notes, *shared["note"]]
    return with_interval(name, result) | {
        "n": result.n,
        "n_gold": result.n_gold if source.name in ON_GOLD else None,
        "effective_n": worth,
        "note": [source.why_empty] if source.why_empty else notes,
    }
