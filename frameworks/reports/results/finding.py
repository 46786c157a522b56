"""Chooses the headline result (the finding) of the Compare groups page, and puts it into words.

The choice depends on what was rated and by whom, and never on the size of a difference.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.utils.text import capfirst

from frameworks.models import GOLD, Kind
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.fields import numbers_in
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
from frameworks.reports.results.estimates_and_contrasts import contrasts, estimates
from frameworks.reports.results.grouping import Grouping, Remark, grouping_by
from frameworks.reports.results.sources import examples_in, is_judge, judges_in, people_in
from frameworks.reports.table import Row, Table
from frameworks.wording import counted, listed, quoted

BEST_FIRST = (CORRECTED, GOLD, PEOPLE, JUDGE, FIELD)
_FEW_GROUPS = 6  # More groups than this do not fit side by side, in a table or a chart.


@dataclass
class Finding:
    """The comparison of groups on one dimension, using its most trustworthy source of ratings."""

    analysis: Analysis
    grouping: Grouping
    dimension: AtLevel  # or the outcome that is compared in place of a dimension
    source: str
    judge: str  # the judge that has rated most, or empty

    @property
    def compares(self) -> bool:
        """Whether there is a slope or several groups, and not just one mean."""
        return self.grouping.x is not None or len(self.grouping.labels) > 1

    @property
    def has_one_contrast(self) -> bool:
        return self.grouping.x is not None or len(self.grouping.labels) == 2

    @property
    def has_many_groups(self) -> bool:
        return len(self.grouping.labels) > _FEW_GROUPS

    @property
    def chart(self) -> str:
        """The name of the chart to show. A lone difference is shown as its two groups' means."""
        is_lone = len(findings_in(self.analysis)) == len(self.sources) == 1
        is_slope = self.grouping.x is not None
        return "contrasts" if is_slope or (self.has_one_contrast and not is_lone) else "estimates"

    @property
    def charted(self) -> Analysis:
        """The analysis that the chart is drawn from.

        It keeps all dimensions if each has just one figure, such as the difference between two
        groups. Otherwise it is limited to this finding's dimension.
        """
        if self.has_one_contrast or not self.compares:
            return self.analysis
        return replace(self.analysis, only_dimension=self.dimension.name)

    @cached_property
    def on_each_dimension(self) -> list["Finding"]:
        """The findings on all dimensions, even if the reader chose one."""
        return findings_in(replace(self.analysis, only_dimension=""))

    @cached_property
    def sources(self) -> list[str]:
        """The sources to show: the finding's own, and then those to compare it with.

        A corrected figure is compared with its two ingredients, and a chosen rater with gold.
        """
        others = (GOLD, JUDGE) if self.source == CORRECTED or self.analysis.are_named else ()
        return [self.source, *(s for s in others if s != self.source and self.rows(estimates, s))]

    def label_of(self, source: str) -> str:
        """Say in a few words whose ratings a source's figures rest on."""
        if source == JUDGE:
            is_model = self.analysis.is_model(self.judge)
            return f"{self.judge}, uncorrected" if is_model else f"{self.judge} alone"
        if source == PEOPLE:
            return "Participants" if self.analysis.study.has_chats else "Mean of the raters"
        return "Gold" if source == GOLD and self.source != CORRECTED else SOURCES[source]

    @cached_property
    def ranked_groups(self) -> list[str]:
        """The groups, from the highest mean to the lowest. Those without a mean come last."""
        means = {row["group"]: round(row["mean"], 10) for row in self.rows(estimates, self.source)}
        return sorted(self.grouping.labels, key=lambda label: -means.get(label, -np.inf))

    def oriented(self, row: Row) -> Row:
        """Return a difference as the higher of this finding's groups minus the lower.

        The sentence, the chart and the table then have the same sign.
        """
        place = self.ranked_groups.index
        return _turned(row) if row["versus"] and place(row["group"]) > place(row["versus"]) else row

    def count(self, source: str, column: str = "n") -> int:
        """Count the conversations behind a source's means, over all groups."""
        return sum(row[column] or 0 for row in self.rows(estimates, source))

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
        return self.dimension == self.analysis.primary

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
        analysis, figure = self.analysis, "mean" if table is estimates else "difference"

        def by_source_and_dimension() -> dict[tuple[str, str, str], list[Row]]:
            found = defaultdict(list)
            for row in (row for row in table.all_rows(analysis) if row[figure] is not None):
                found[row["source"], row["dimension"], row["level"]].append(row)
            return found

        key = "by source", table.name, analysis.options_key
        found = analysis.once_a_revision(key, by_source_and_dimension)
        own = found.get((source, self.dimension.key, self.dimension.asked_of), [])
        return [row for row in own if _is_shown(row, self.judge)]


def _turned(row: Row) -> Row:
    """Return the row with its difference taken the other way round."""
    low, high = row["difference_low"], row["difference_high"]
    ends = {} if low is None else {"difference_low": -high, "difference_high": -low}
    names = {"group": row["versus"], "versus": row["group"]}
    return row | names | {"difference": -row["difference"]} | ends


def written(row: Row, column: str) -> str:
    """Round a mean, a difference or an end of its interval, for a sentence, chart or table.

    It gets two decimals. A slope, or a field's figure, gets more if it needs them to show two
    significant digits.
    """
    figure, decimals = abs(row[column.partition("_")[0]]), 2
    if 0 < figure < 0.1 and (row["group"] == PER_UNIT or row["source"] == FIELD):
        decimals = 1 - math.floor(math.log10(figure))
    return f"{row[column]:z,.{decimals}f}".replace("-", "−")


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

    Prefer the primary dimension, then the most trustworthy source of ratings.
    """
    order = _best_first(analysis)
    found = findings_in(analysis)
    return min(found, key=lambda one: (not one.is_primary, order.index(one.source)), default=None)


def findings_in(analysis: Analysis) -> list[Finding]:
    """Return a finding for each dimension that has a usable source."""
    grouping, rows = grouping_by(analysis, analysis.field), estimates.all_rows(analysis)
    found, order = [], _best_first(analysis)
    for dimension in outcomes.chosen(analysis):
        own = [row for row in rows if _is_on(row, dimension)]
        judge = _leading_judge(own)
        if usable := _usable_sources(own, judge, grouping):
            source = min(usable, key=order.index)
            found.append(Finding(analysis, grouping, dimension, source, judge))
    return found


def _best_first(analysis: Analysis) -> tuple[str, ...]:
    """Return the sources in the order of preference for this study and reader."""
    if analysis.are_named and not any(rater.kind == Kind.LLM for rater in analysis.only or ()):
        # The reader named only human raters, so prefer their ratings. The source `JUDGE` holds any
        # single rater's ratings, and not only an LLM's.
        return CORRECTED, JUDGE, *BEST_FIRST
    # In a study with chats, prefer the participants' ratings: only they know how their chats felt.
    return (PEOPLE, *BEST_FIRST) if analysis.study.has_chats else BEST_FIRST


def _leading_judge(rows: list[Row]) -> str:
    """Name the judge that has rated the most. In a tie, name the first."""
    counts: dict[str, int] = defaultdict(int)
    for row in rows:
        if row["source"] == JUDGE:
            counts[row["rater"]] += row["n"]
    return max(counts, key=counts.__getitem__, default="")


def _is_on(row: Row, dimension: AtLevel) -> bool:
    return (row["dimension"], row["level"]) == (dimension.key, dimension.asked_of)


def _is_shown(row: Row, judge: str) -> bool:
    """Tell whether to show a row. Rows about any single rater other than `judge` are hidden."""
    return row["source"] in (GOLD, PEOPLE, FIELD) or row["rater"] == judge


def _usable_sources(rows: list[Row], judge: str, grouping: Grouping) -> list[str]:
    """List the sources that have a mean for enough groups to compare."""
    own = defaultdict(list)
    for row in rows:
        if row["mean"] is not None and _is_shown(row, judge):
            own[row["source"]].append(row)
    usable = [source for source in BEST_FIRST if len(own[source]) >= min(2, len(grouping.labels))]
    return [one for one in usable if one != CORRECTED or _adds_to_gold(own[CORRECTED], own[GOLD])]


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


class Sentences(NamedTuple):
    headline: str
    details: list[str]  # at most two
    cautions: list[str]
    method: list[str]  # what a page folds away


class _Figure(NamedTuple):
    """A row's estimate and interval. A negative difference is made positive by swapping groups."""

    value: float
    name: str  # the row's column that holds the value
    higher: str
    lower: str
    row: Row

    @classmethod
    def of(cls, row: Row) -> "_Figure":
        name = "difference" if "difference" in row else "mean"
        if row.get("versus") and row[name] < 0:
            row = _turned(row)
        return cls(row[name], name, quoted(row["group"]), quoted(row.get("versus") or ""), row)

    @property
    def points(self) -> str:
        """The value followed by the word “points”.

        An outcome that is not a rating, such as a number in the metadata, has no known unit.
        """
        return written(self.row, self.name) + ("" if self.row["source"] == FIELD else " points")

    @property
    def has_interval(self) -> bool:
        return self.row[f"{self.name}_low"] is not None

    @property
    def interval(self) -> str:
        ends = (written(self.row, f"{self.name}_{end}") for end in ("low", "high"))
        return f"({' to '.join(ends)})" if self.has_interval else "(no interval)"

    @property
    def is_clear(self) -> bool:
        return self.row.get("is_clear", False)


def sentences_on(finding: Finding) -> Sentences | None:
    """Put the finding into words, or return None if it has no figure."""
    if not (figures := _figures(finding)):
        return None
    lead = max(figures, key=lambda one: one.value)
    headline = _headline(finding, lead, len(figures))
    cautions = [f"{note}." for note in lead.row["note"] if not isinstance(note, Remark)]
    cautions += _cautions_on_groups(finding)
    if not finding.is_reportable:
        headline += f", by the {_role(finding)}'s uncorrected ratings"
        cautions.append("Do not report it until your panel has rated a random sample.")
    method = [f"{note}." for note in lead.row["note"] if isinstance(note, Remark)]
    method += _allowance(finding)
    if finding.source == CORRECTED:
        method += _worth(finding, lead.row)
    second = _what_differs(finding, figures)
    if errors := _figures(finding, of_errors=True):
        bias = _with_so_far(_judge_error(finding, errors), finding.progress(of_errors=True))
        # A judge's error is worth the reader's minute if it is clear, or if the judge is shown.
        if JUDGE in finding.sources or any(one.is_clear for one in errors):
            second = bias
        else:
            method.append(bias)
    details = list(filter(None, [_basis(finding, lead.row), second]))
    return Sentences(_with_so_far(f"{headline}.", finding.progress()), details, cautions, method)


def _with_so_far(sentence: str, progress: Progress) -> str:
    """Capitalise the sentence, or start it with “So far,” if ratings are still arriving."""
    return f"So far, {sentence}" if progress.so_far else capfirst(sentence)


def _figures(finding: Finding, of_errors: bool = False) -> list[_Figure]:
    if finding.compares:
        return list(map(_Figure.of, finding.tested(of_errors)))
    source = JUDGE_ERROR if of_errors else finding.source
    return list(map(_Figure.of, finding.rows(estimates, source)))


def _headline(finding: Finding, lead: _Figure, pairs: int) -> str:
    claim = (_on_field if finding.source == FIELD else _on_ratings)(finding, lead, pairs)
    # Give the interval only if there is a single pair of groups. With more, the lead pair was
    # picked for being furthest apart, so its interval would not be valid.
    sentence = claim if pairs > 1 else f"{claim} {lead.interval}"
    if finding.compares and not lead.is_clear:
        sentence += ", which may be chance"
    return sentence


def _on_ratings(finding: Finding, lead: _Figure, pairs: int) -> str:
    title = finding.dimension.title
    if finding.analysis.outcome:
        title = f"the {title.lower()}"
    if finding.dimension.higher_is_worse:
        title += ", where higher is worse"
    if not finding.compares:
        claim = f"the mean rating is {written(lead.row, 'mean')}"
    elif finding.grouping.x is not None:
        claim = f"ratings change by {lead.points} for each unit of {finding.grouping.field}"
    elif pairs == 1:
        claim = f"{lead.higher} is rated {lead.points} higher than {lead.lower}"
    else:
        claim = f"{lead.higher} is rated highest and {lead.lower} lowest, {lead.points} apart"
    return f"on {title}, {claim}"


def _on_field(finding: Finding, lead: _Figure, pairs: int) -> str:
    if not finding.compares:
        claim = f"is {lead.points}"
    elif finding.grouping.x is not None:
        claim = f"changes by {lead.points} for each unit of {finding.grouping.field}"
    elif pairs == 1:
        claim = f"is {lead.points} higher for {lead.higher} than for {lead.lower}"
    else:
        claim = f"is highest for {lead.higher} and lowest for {lead.lower}, {lead.points} apart"
    return f"the mean of {quoted(finding.dimension.title)} {claim}"


def _role(finding: Finding) -> str:
    return "judge" if is_judge(finding.analysis, finding.judge) else "rater"


def _cautions_on_groups(finding: Finding) -> Iterator[str]:
    """Warn of groups that have no figure, and of values that may not be meant as groups."""
    labels, field = finding.grouping.labels, quoted(finding.grouping.field)
    shown = {row["group"] for row in finding.rows(estimates, finding.source)}
    if absent := [quoted(label) for label in labels if label not in shown]:
        lacking = {GOLD: "gold", CORRECTED: "gold", FIELD: "values"}.get(finding.source, "ratings")
        yield f"This leaves out {listed(absent)}, for lack of {lacking}."
    words = [label for label in labels if not re.fullmatch(r"[-+\d.,]+", label)]
    if words and numbers_in(set(labels) - set(words)):
        yield f"{field} gives groups and no slope, as it holds {listed(map(quoted, words), 3)}."
    elif gaps := [quoted(label) for label in labels if label in ("NA", "N/A", "nan", "null")]:
        yield f"{listed(gaps)} is taken as a group. It may be a missing value of {field}."


def _basis(finding: Finding, row: Row) -> str:
    """Say whose ratings, of how many conversations, the finding rests on."""
    source = finding.source
    # A corrected row's n includes conversations that have only gold, so count the judge's own.
    conversations = counted(finding.count(JUDGE if source == CORRECTED else source), "conversation")
    sample = f" from the sample {quoted(row['sample'])}" if row["sample"] else ""
    judged = f"The {_role(finding)} {quoted(finding.judge)} rated {conversations}"
    if source == CORRECTED:
        with_gold = finding.count(CORRECTED, "n_gold")
        return f"{judged}, and the gold of {with_gold:,}{sample} corrects its errors."
    if source == GOLD and finding.is_of_everything:
        return f"This is the gold of all {conversations}."
    return {
        GOLD: f"This is gold alone, on {conversations}{sample}.",
        PEOPLE: f"These are the participants' own ratings of {conversations}."
        if finding.analysis.study.has_chats
        else f"This is the mean of the people who rated {conversations}.",
        JUDGE: f"{judged}.",
        FIELD: f"These are the recorded values of {conversations}.",
    }[source]


def _what_differs(finding: Finding, figures: list[_Figure]) -> str:
    """Count the pairs of groups that differ. If none do, name the dimensions where some do."""
    if clear := sum(one.is_clear for one in figures):
        differ = f"{clear:,} clearly {'differs' if clear == 1 else 'differ'}"
        return f"Of the {len(figures):,} pairs of groups, {differ}." if len(figures) > 1 else ""
    others = [
        one.dimension.title
        for one in finding.on_each_dimension
        if one.is_reportable and any(row["is_clear"] for row in one.tested())
    ]
    if not others:
        return "No two groups clearly differ." if len(figures) > 1 else ""
    # A primary dimension stands alone, so no other may make up for it.
    if finding.is_primary:
        return ""
    what = "difference" if finding.grouping.x is None else "slope"
    return f"There is a clear {what} on {listed(others, 3)}."


def _allowance(finding: Finding) -> Iterator[str]:
    """Yield sentences on how the claim allows for luck."""
    if not finding.compares:
        return
    tested = [] if finding.has_one_contrast else ["every pair of groups"]
    if finding.is_primary:
        yield "This is the primary dimension, so it is tested by itself."
    elif (count := len(finding.on_each_dimension)) > 1:
        tested.append("both levels" if finding.analysis.outcome else f"{count} dimensions")
    if tested:
        yield f"The test allows for {listed(tested)}, by Holm's correction."
    yield from (f"{note}." for note in finding.progress().notes)


def _judge_error(finding: Finding, errors: list[_Figure]) -> str:
    """Say whether the judge's error against gold differs between the groups."""
    error = max(errors, key=lambda one: (one.is_clear, one.value))
    size = error.points if len(errors) > 1 else f"{error.points} {error.interval}"
    judge = f"the {_role(finding)}"
    if finding.source != CORRECTED:
        judge += f" {quoted(finding.judge)}"
    if not finding.compares:
        return f"on average, {judge} minus gold is {size}."
    if not error.has_interval:
        return f"there is too little gold to tell whether {judge} favours a group."
    if finding.grouping.x is not None:
        link = "follow" if error.is_clear else "are not shown to follow"
        return f"the errors of {judge} {link} {finding.grouping.field}: their slope is {size}."
    if not error.is_clear:
        return f"{judge} shows no clear bias between the groups."
    favoured = error.lower if finding.dimension.higher_is_worse else error.higher
    how = f"against gold, it rates {error.higher} higher than {error.lower} by {size}"
    alone = finding.rows(contrasts, JUDGE)
    if finding.source == CORRECTED and finding.has_one_contrast and alone:
        difference = written(finding.oriented(alone[0]), "difference")
        how = f"uncorrected, it puts the difference at {difference}"
    return f"{judge} favours {favoured}: {how}."


def _worth(finding: Finding, row: Row) -> list[str]:
    """Say how many gold ratings would be as precise as the corrected estimate."""
    if (worth := row["effective_n"]) is None:
        return []
    if worth <= row["n_gold"]:
        return [f"The {_role(finding)} adds no precision here, so gold alone serves as well."]
    are_experts = all(member.kind == Kind.EXPERT for member in finding.analysis.members)
    ratings = f"{'expert' if are_experts else 'gold'} ratings"
    gold = f"{row['n_gold']:,} conversations with gold"
    if len(finding.grouping.labels) > 2:
        gold += " in these two groups"
    return [f"With the {_role(finding)}, the {gold} are worth {worth:,} {ratings}."]
