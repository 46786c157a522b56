"""Chooses the headline result (the finding) of the Compare groups page.

The choice depends on what was rated and by whom, and never on the size of a difference. The one
exception is which option of a category leads, and Holm's correction allows for that choice.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from frameworks import wording
from frameworks.models import GOLD, Kind
from frameworks.reports.agreement.heatmap import levels_of
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.in_progress import Progress, progress_of
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.labels import (
    CORRECTED,
    FIELD,
    JUDGE,
    JUDGE_ERROR,
    PEOPLE,
    PER_UNIT,
    SOURCES,
)
from frameworks.reports.results import outcomes
from frameworks.reports.results.estimates_and_contrasts import (
    Whose,
    contrasts,
    estimates,
    rows_from,
)
from frameworks.reports.results.grouping import Grouping, grouping_by
from frameworks.reports.results.sources import NOT_ALWAYS_ASKED, examples_in, judges_in, people_in
from frameworks.reports.table import Row, Table

BEST_FIRST = (CORRECTED, GOLD, PEOPLE, JUDGE, FIELD)
FEW_GROUPS = 6  # More groups than this do not fit side by side, in a table or a chart.


@dataclass
class Basis(ABC):
    """What a result on one outcome rests on: whose ratings, of which groups."""

    analysis: Analysis
    grouping: Grouping
    dimension: AtLevel  # a scale, an option of a category, or another outcome
    source: str
    judge: str  # the judge that has rated most, or empty

    @abstractmethod
    def means(self, source: str) -> list[Row]:
        """Return a row for each group on which this source has a figure."""

    @cached_property
    def sources(self) -> list[str]:
        """The sources to show: the finding's own, and then those to compare it with.

        A corrected figure is compared with its two ingredients, and a chosen rater with gold.
        """
        others = (GOLD, JUDGE) if self.source == CORRECTED or self.analysis.are_named else ()
        return [self.source, *(s for s in others if s != self.source and self.means(s))]

    def label_of(self, source: str) -> str:
        """Say in a few words whose ratings a source's figures rest on."""
        if source == JUDGE:
            is_model = self.analysis.is_model(self.judge)
            return f"{self.judge}, uncorrected" if is_model else f"{self.judge} alone"
        if source == PEOPLE:
            return "Participants" if self.analysis.study.has_chats else "Mean of the raters"
        return "Gold" if source == GOLD and self.source != CORRECTED else SOURCES[source]

    def count(self, source: str, column: str = "n") -> int:
        """Count the conversations behind a source's means, over all groups."""
        return sum(row[column] or 0 for row in self.means(source))

    @property
    def is_of_everything(self) -> bool:
        """Whether people's ratings, or gold, cover every conversation that is compared."""
        to_rate = np.isin(self.grouping.conversations, examples_in(self.analysis), invert=True)
        return self.source in (GOLD, PEOPLE) and self.count(self.source) >= to_rate.sum()

    @property
    def is_reportable(self) -> bool:
        """Whether the figures rest on more than a model's uncorrected ratings."""
        return self.source != JUDGE or not self.analysis.is_model(self.judge)

    @property
    def is_primary(self) -> bool:
        return outcomes.whole_of(self.dimension) == self.analysis.primary

    def progress(self, of_errors: bool = False) -> Progress:
        """Tell whether the ratings that this finding rests on are still arriving.

        With `of_errors`, ask about the ratings behind the judge's error against gold instead.
        """
        analysis, source = self.analysis, JUDGE_ERROR if of_errors else self.source
        # A field's values come from no rater. New values arrive only while participants are
        # chatting.
        if source == FIELD:
            return progress_of(analysis, people_in(analysis) if analysis.study.has_chats else [])
        raters = [] if source == GOLD else [r for r in judges_in(analysis) if r.name == self.judge]
        found = progress_of(analysis, people_in(analysis) if source == PEOPLE else raters)
        if source in (PEOPLE, JUDGE):
            return found
        drawn, every = sample_of(analysis), self.grouping.conversations
        among = every[~np.isnan(drawn.weights.at(every))] if drawn else None
        of_gold = progress_of(analysis, [None], among)
        return of_gold if of_gold.so_far else found


class Finding(Basis):
    """The comparison of groups on one scale or option, by the most trustworthy source."""

    def means(self, source: str) -> list[Row]:
        return self.rows(estimates, source)

    @property
    def compares(self) -> bool:
        """Whether there is a slope or several groups, and not just one mean."""
        return self.grouping.x is not None or len(self.grouping.labels) > 1

    @property
    def has_one_contrast(self) -> bool:
        return self.grouping.x is not None or len(self.grouping.labels) == 2

    @property
    def has_many_groups(self) -> bool:
        return len(self.grouping.labels) > FEW_GROUPS

    @property
    def chart(self) -> str:
        """The name of the chart to show. A lone difference is shown as its two groups' means."""
        is_lone = len(self.on_one_axis) == len(self.sources) == 1
        is_slope = self.grouping.x is not None
        return "contrasts" if is_slope or (self.has_one_contrast and not is_lone) else "estimates"

    @property
    def charted(self) -> Analysis:
        """The analysis that the chart is drawn from.

        It keeps all dimensions if each has just one figure, such as the difference between two
        groups. Otherwise it is limited to this finding's scale or option.
        """
        if self.has_one_contrast or not self.compares:
            return self.analysis
        return replace(self.analysis, only_dimension=self.dimension.name)

    @cached_property
    def on_one_axis(self) -> list["Finding"]:
        """The findings to draw with this one: those on its category's options, or on the scales.

        If each option has just one figure, all are drawn, even if the reader chose one.
        """
        if self.dimension.option and (self.has_one_contrast or not self.compares):
            return self.on_each_option
        category = self.dimension.category
        return [one for one in findings_in(self.analysis) if one.dimension.category == category]

    @cached_property
    def on_each_option(self) -> list["Finding"]:
        """The findings on all the options of this one's category. A scale has none."""
        category = self.dimension.category
        return [
            one for one in self.on_each_dimension if category and one.dimension.category == category
        ]

    @cached_property
    def on_each_dimension(self) -> list["Finding"]:
        """The findings on all scales and options, even if the reader chose one."""
        return findings_in(self.analysis.on_all_dimensions)

    @cached_property
    def ranked_groups(self) -> list[str]:
        """The groups, from the highest mean to the lowest. Those without a mean come last."""
        means = {row["group"]: round(row["mean"], 10) for row in self.rows(estimates, self.source)}
        return sorted(self.grouping.labels, key=lambda label: -means.get(label, -np.inf))

    def oriented(self, row: Row) -> Row:
        """Return a difference as the higher of this finding's groups minus the lower.

        The sentence, the chart, the table and the page's download then have the same sign.
        """
        place = self.ranked_groups.index
        return turned(row) if row["versus"] and place(row["group"]) > place(row["versus"]) else row

    @property
    def differences(self) -> Table:
        """The table `contrasts`, with every row oriented."""

        def oriented_contrasts(analysis: Analysis) -> Iterator[Row]:
            return map(self.oriented, contrasts.compute(analysis))

        return replace(contrasts, compute=oriented_contrasts)

    @property
    def is_uncorrectable(self) -> bool:
        """Whether this is gold alone because `only_if` rules out correcting a judge."""
        if not (self.dimension.only_if and self.source == GOLD):
            return False
        own = _rows_on(self.dimension, estimates, self.analysis, CORRECTED)
        return any(NOT_ALWAYS_ASKED in note for row in own for note in row["note"])

    def tested(self, of_errors: bool = False) -> list[Row]:
        """Return the rows of the differences between groups, each with `is_clear` added.

        `is_clear` says whether the adjusted p is small enough to claim a difference. With
        `of_errors`, return the rows of the judge's error against gold instead.
        """
        rate = self.progress(of_errors).error_rate
        return [
            row | {"is_clear": row["p_adjusted"] is not None and row["p_adjusted"] < rate}
            for row in self.rows(contrasts, JUDGE_ERROR if of_errors else self.source)
        ]

    def rows(self, table: Table, source: str) -> list[Row]:
        """Return one source's rows that have a figure."""
        figure = "mean" if table is estimates else "difference"
        own = _rows_on(self.dimension, table, self.analysis, source, self.judge)
        return [row for row in own if row[figure] is not None]


def _rows_on(
    outcome: AtLevel, table: Table, analysis: Analysis, source: str, judge: str = ""
) -> list[Row]:
    """Return a source's rows on one outcome. Of the single raters, keep only `judge`, if given."""
    analysis, whose = analysis.on_all_dimensions, whose_shown(source, judge)

    def by_outcome() -> dict[tuple[str, str, str], list[Row]]:
        found = defaultdict(list)
        for row in rows_from(table, analysis, whose):
            found[row["dimension"], row["level"], row["option"] or ""].append(row)
        return found

    key = "by outcome", table.name, whose, analysis.options_key
    found = analysis.once_a_revision(key, by_outcome)
    return found.get((outcome.key, outcome.asked_of, outcome.option), [])


def turned(row: Row) -> Row:
    """Return the row with its difference taken the other way round."""
    names = "difference", "difference_low", "difference_high"
    value, high, low = (row[name] and -row[name] for name in names)
    figures = dict(zip(names, (value, low, high), strict=True))
    return row | figures | {"group": row["versus"], "versus": row["group"]}


def written(row: Row, column: str) -> str:
    """Round a mean, a difference or an end of its interval, for a sentence, chart or table.

    A rating gets two decimals. An option's share is in whole per cent, with one decimal under 1%,
    and its difference is in percentage points. A slope, or a field's figure, gets more decimals if
    it needs them to show two significant digits.
    """
    figure, times = column.partition("_")[0], 100 if row["option"] else 1
    size, decimals = round(abs(row[figure]) * times, 12), 2
    if row["option"]:
        decimals = 1 if 0 < size < 1 else 0
    if size and (row["group"] == PER_UNIT or row["source"] == FIELD):
        decimals = max(decimals, 1 - math.floor(math.log10(size)))
    sign = "%" if row["option"] and figure == "mean" else ""
    return wording.figure(row[column] * times, decimals) + sign


def with_usual_field(analysis: Analysis) -> Analysis:
    """Return the analysis with a default field to group by, if the reader chose none.

    The first choice is the field that names the system. Next is the field that the sample was
    stratified by, and then the first categorical field.
    """
    if analysis.field:
        return analysis
    drawn, known = sample_of(analysis), fields.comparable(analysis)
    of_sample = [drawn.sample.field] if drawn and drawn.sample.field in known else []
    candidates = [fields.systems_of(analysis)[0], *of_sample, *fields.with_groups(analysis)]
    return replace(analysis, field=next(filter(None, candidates), ""))


def finding_of(analysis: Analysis) -> Finding | None:
    """Return the one finding to lead with.

    Prefer the primary dimension, then the most trustworthy source of ratings, and then the level
    that Agreement leads with.
    """
    order, found = best_first(analysis), findings_in(analysis)

    def rank(one: Finding) -> tuple[bool, int, bool]:
        is_leading = outcomes.whole_of(one.dimension) in levels_of(analysis)[0]
        return not one.is_primary, order.index(one.source), not is_leading

    first = min(found, key=rank, default=None)
    if first is None or (category := first.dimension.category) is None:
        return first
    return min((one for one in found if one.dimension.category == category), key=_clearest_first)


def _clearest_first(option: Finding) -> tuple[float, float, float, str]:
    """Return a key that sorts options by their lowest p, largest difference and largest share.

    An option's place in the framework never matters.
    """
    rows = option.rows(contrasts, option.source)
    p = min((row["p"] for row in rows if row["p"] is not None), default=1)
    widest = max((abs(row["difference"]) for row in rows), default=0)
    share = sum(row["mean"] for row in option.rows(estimates, option.source))
    return float(f"{p:.6g}"), -round(widest, 10), -round(share, 10), option.dimension.option


def findings_in(analysis: Analysis) -> list[Finding]:
    """Return a finding for each scale and option that has a usable source.

    A category's options use one source, so that their shares can be read together. An option that
    was added later may lack that source, and then uses the best that it has.
    """
    grouping, key = grouping_by(analysis, analysis.field), ("findings", analysis.options_key)
    chosen = analysis.once_a_revision(key, lambda: list(_best_sources(analysis, grouping)))
    return [Finding(analysis, grouping, *one) for one in chosen]


def _best_sources(analysis: Analysis, grouping: Grouping) -> Iterator[tuple[AtLevel, str, str]]:
    """Yield each outcome with its best source and its judge. Worse sources are not calculated."""

    def means(outcome: AtLevel, judge: str, *sources: str) -> list[Row]:
        return [row for s in sources for row in _rows_on(outcome, estimates, analysis, s, judge)]

    def is_usable(source: str, outcome: AtLevel, judge: str) -> bool:
        needed = (CORRECTED, GOLD) if source == CORRECTED else (source,)
        return source in usable_sources(means(outcome, judge, *needed), judge, groups)

    groups = len(grouping.labels)
    for whole, chosen in groupby(outcomes.chosen(analysis), outcomes.whole_of):
        each = whole.each_option or [whole]
        judge = leading_judge([row for one in each for row in means(one, "", JUDGE)])
        for outcome in chosen:
            for source in best_first(analysis):
                has_means = source in _with_means(means(outcome, judge, source), judge, groups)
                if has_means and any(is_usable(source, one, judge) for one in each):
                    yield outcome, source, judge
                    break


def best_first(analysis: Analysis) -> tuple[str, ...]:
    """Return the sources in the order of preference for this study and reader."""
    if analysis.are_named and not any(rater.kind == Kind.LLM for rater in analysis.only or ()):
        # The reader named only human raters, so prefer their ratings. The source `JUDGE` holds any
        # single rater's ratings, and not only an LLM's.
        return CORRECTED, JUDGE, *BEST_FIRST
    # In a study with chats, prefer the participants' ratings: only they know how their chats felt.
    return (PEOPLE, *BEST_FIRST) if analysis.study.has_chats else BEST_FIRST


def leading_judge(rows: list[Row]) -> str:
    """Name the judge that has rated the most. In a tie, name the first."""
    counts: dict[str, int] = defaultdict(int)
    for row in rows:
        if row["source"] == JUDGE:
            counts[row["rater"]] += row["n"]
    return max(counts, key=counts.__getitem__, default="")


def whose_shown(source: str, judge: str) -> Whose:
    """Return which of a source's rows to show. If it has rows by rater, they are `judge`'s."""
    return Whose(source, "" if source in (GOLD, PEOPLE, FIELD) else judge)


def _with_means(rows: list[Row], judge: str, groups: int) -> dict[str, list[Row]]:
    """Return the rows of each source that has a mean for enough groups to compare."""
    own = defaultdict(list)
    for row in rows:
        shown = whose_shown(row["source"], judge)
        if row["mean"] is not None and shown.rater in ("", row["rater"]):
            own[row["source"]].append(row)
    return {one: own[one] for one in BEST_FIRST if len(own[one]) >= min(2, groups)}


def usable_sources(rows: list[Row], judge: str, groups: int) -> list[str]:
    """List the sources that have enough means, without a corrected one that adds nothing."""
    own = _with_means(rows, judge, groups)
    return [one for one in own if one != CORRECTED or _adds_to_gold(own[one], own.get(GOLD, []))]


def _adds_to_gold(corrected: list[Row], gold: list[Row]) -> bool:
    """Tell whether the judge's corrected means are worth showing in place of gold's own means.

    They are not if they equal gold's, as when gold is complete or the judge rated little. Nor are
    they if they carry less information than all of gold. That can happen to a judge whose prompt
    was edited, because only the gold that was set aside is used to correct it.
    """
    means = {row["group"]: row["mean"] for row in gold}
    if all(np.isclose(row["mean"], means.get(row["group"], np.nan)) for row in corrected):
        return False
    used, worth = (sum(row[n] or 0 for row in corrected) for n in ("n_gold", "effective_n"))
    return max(used, worth) >= sum(row["n_gold"] for row in gold)
