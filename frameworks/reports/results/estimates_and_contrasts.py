"""Builds `estimates` and `contrasts`: each group's mean, and the differences between groups."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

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
# Identifies one significance test: the source of ratings, the outcome, and the indexes of the two
# groups compared. A test of a slope or of a win rate has a single index.
Test = tuple[Source, AtLevel, tuple[int, ...]]


class Whose(NamedTuple):
    """The rows that are wanted: by default all, or else those of one source, or one rater in it.

    A page shows a few sources, and a study with thirty judges has ninety.
    """

    source: str = ""
    rater: str = ""

    def includes(self, found: tuple[Source, Row]) -> bool:
        return self.source in ("", found[0].name) and self.rater in ("", found[0].rater)


_EVERY_SOURCE = Whose()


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
def estimates(analysis: Analysis, whose: Whose = _EVERY_SOURCE) -> Iterator[Row]:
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
def contrasts(analysis: Analysis, whose: Whose = _EVERY_SOURCE) -> Iterator[Row]:
    grouping, shown = grouping_by(analysis, analysis.field), outcomes.chosen(analysis)
    labels, is_slope = grouping.labels, grouping.x is not None
    # Adjust p over all dimensions, even if the reader chose to see only one.
    sources = list(_sources(analysis.on_all_dimensions, is_slope))
    wanted = list(filter(whose.includes, sources))
    # Another source's tests enter Holm's correction only where a wanted source lacks some.
    fully_tested = [
        shared["dimension"]
        for source, shared in wanted
        if all(result.p is not None for result in source.estimates.contrasts.values())
    ]
    tests = {
        (source, shared["dimension"], groups): result.p
        for source, shared in sources
        if whose.includes((source, shared)) or shared["dimension"] not in fully_tested
        for groups, result in source.estimates.contrasts.items()
    }
    adjusted = adjusted_p(analysis, tests)
    for source, shared in (one for one in wanted if one[1]["dimension"] in shown):
        for groups, result in source.estimates.contrasts.items():
            names = [PER_UNIT, None] if is_slope else [labels[group] for group in groups]
            p = adjusted.get((source, shared["dimension"], groups))
            cells = {"group": names[0], "versus": names[1], "p": result.p, "p_adjusted": p}
            yield shared | cells | figures_of("difference", source, shared, *groups)


def rows_from(table: Table, analysis: Analysis, whose: Whose) -> list[Row]:
    """Return one source's rows of `estimates` or `contrasts`, without calculating the others."""

    def compute() -> list[Row]:
        return list(replace(table, compute=partial(table.compute, whose=whose)).rows([analysis]))

    return analysis.once_a_revision((table.name, whose, analysis.options_key), compute)


def adjusted_p(analysis: Analysis, tests: dict[Test, float | None]) -> dict[Test, float | None]:
    """Adjust these p values. The primary dimension was chosen beforehand, so it stands alone."""
    primary = {one: p for one, p in tests.items() if outcomes.whole_of(one[1]) == analysis.primary}
    return _adjusted(tests) | _adjusted(primary, counts_lacking=False)


def _adjusted(
    every: dict[Test, float | None], counts_lacking: bool = True
) -> dict[Test, float | None]:
    """Adjust each source's p values by Holm's method, over pairs of groups, scales and options.

    A source is whose ratings are used, such as gold or a judge. With `counts_lacking`, a test that
    only another source has is still counted here, with p = 1. The reason is that the page may lead
    with a different source on each dimension. Tests of a judge's error against gold are counted
    separately.
    """
    families: dict[tuple[str, str | None], dict[Test, float]] = defaultdict(dict)
    tests, adjusted = defaultdict(set), dict[Test, float | None]()
    for (source, outcome, groups), p in every.items():
        if p is not None:
            families[source.name, source.rater][source, outcome, groups] = p
            tests[source.name == JUDGE_ERROR].add((outcome.name, groups))
    for (name, _), own in families.items():
        lacking = [1.0] * (len(tests[name == JUDGE_ERROR]) - len(own)) * counts_lacking
        adjusted.update(zip(own, holm([*own.values(), *lacking]), strict=False))
    return adjusted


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
