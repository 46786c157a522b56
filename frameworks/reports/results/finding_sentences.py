"""Puts a finding into words: its headline, what it rests on, its cautions and its method."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from django.utils.text import capfirst

from frameworks.models import GOLD, Kind
from frameworks.reports.data.fields import numbers_in
from frameworks.reports.data.in_progress import Progress
from frameworks.reports.labels import (
    CORRECTED,
    FIELD,
    JUDGE,
    JUDGE_ERROR,
    PEOPLE,
    titles_listed,
)
from frameworks.reports.results import outcomes
from frameworks.reports.results.estimates_and_contrasts import contrasts, estimates
from frameworks.reports.results.finding import Basis, Finding, turned, written
from frameworks.reports.results.grouping import Remark
from frameworks.reports.results.sources import is_judge
from frameworks.reports.table import Row
from frameworks.wording import counted, listed, quoted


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
            row = turned(row)
        return cls(row[name], name, quoted(row["group"]), quoted(row.get("versus") or ""), row)

    @property
    def points(self) -> str:
        """The value followed by the word “points”.

        An outcome that is not a rating, such as a number in the metadata, has no known unit.
        """
        value = written(self.row, self.name)
        if self.row["option"]:
            # A judge's error in a share is a mean too, but it is not itself a share.
            value = value.removesuffix("%")
            return f"{value} percentage point{'s' * (value.lstrip('−') != '1')}"
        return value + ("" if self.row["source"] == FIELD else " points")

    @property
    def is_tie(self) -> bool:
        """Whether this is a difference between groups that is written as zero."""
        return bool(self.row.get("versus")) and not written(self.row, self.name).strip("0.")

    @property
    def has_interval(self) -> bool:
        return self.row[f"{self.name}_low"] is not None

    @property
    def interval(self) -> str:
        ends = (written(self.row, f"{self.name}_{end}") for end in ("low", "high"))
        if self.row["source"] == JUDGE_ERROR:
            ends = (end.removesuffix("%") for end in ends)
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
        headline += f", by the {role_of(finding)}'s uncorrected ratings"
        cautions.append("Do not report it until your panel has rated a random sample.")
    method = [f"{note}." for note in lead.row["note"] if isinstance(note, Remark)]
    method += _allowance(finding)
    if finding.source == CORRECTED:
        method += _worth(finding, lead.row)
    details = list(filter(None, [_basis(finding, lead.row), _what_differs(finding, figures)]))
    if errors := _figures(finding, of_errors=True):
        bias = with_so_far(_judge_error(finding, errors), finding.progress(of_errors=True))
        (details if any(one.is_clear for one in errors) else method).append(bias)
    headline = with_so_far(f"{headline}.", finding.progress())
    # There is room for two sentences. With three, the basis folds away, and never a difference.
    return Sentences(headline, details[-2:], cautions, details[:-2] + method)


def with_so_far(sentence: str, progress: Progress) -> str:
    """Capitalise the sentence, or start it with “So far,” if ratings are still arriving."""
    return f"So far, {sentence}" if progress.so_far else capfirst(sentence)


def _figures(finding: Finding, of_errors: bool = False) -> list[_Figure]:
    if finding.compares:
        return list(map(_Figure.of, finding.tested(of_errors)))
    source = JUDGE_ERROR if of_errors else finding.source
    return list(map(_Figure.of, finding.rows(estimates, source)))


def _headline(finding: Finding, lead: _Figure, pairs: int) -> str:
    write = _on_field if finding.source == FIELD else _on_ratings
    claim = (_on_share if finding.dimension.option else write)(finding, lead, pairs)
    # Among several pairs of groups or several options, the lead was picked for its large
    # difference. Its interval would then not be valid, so it is left out.
    is_picked = pairs > 1 or _is_picked_option(finding)
    sentence = claim if is_picked else f"{claim} {lead.interval}"
    if finding.compares and not (lead.is_clear or lead.is_tie):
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
    elif lead.is_tie:
        claim = f"the groups have the same mean rating, {lead.points} apart"
    elif pairs == 1:
        claim = f"{lead.higher} is rated {lead.points} higher than {lead.lower}"
    else:
        claim = f"{lead.higher} is rated highest and {lead.lower} lowest, {lead.points} apart"
    return f"on {title}, {claim}"


def _is_picked_option(finding: Finding) -> bool:
    """Tell whether this option leads for its clear difference, and not by the reader's choice."""
    is_chosen = finding.analysis.only_dimension == finding.dimension.name
    return finding.compares and len(finding.on_each_option) > 1 and not is_chosen


def _on_share(finding: Finding, lead: _Figure, pairs: int) -> str:
    option = finding.dimension
    items = outcomes.items_of(option) + (" where this was asked" if option.only_if else "")
    subject = f"on {option.label}, {quoted(option.option_label)}"
    if finding.grouping.x is not None:
        change = f"{lead.points} for each unit of {finding.grouping.field}"
        return f"{subject} changes by {change}, as a share of {items}"
    subject += " is" if option.is_of_turns else " applies to"
    if not finding.compares:
        return f"{subject} {written(lead.row, 'mean')} of {items}"
    shares = {row["group"]: written(row, "mean") for row in finding.rows(estimates, finding.source)}
    higher, lower = shares[lead.row["group"]], shares[lead.row["versus"]]
    claim = f"{subject} {higher} of {items} for {lead.higher} and {lower} for {lead.lower}"
    if pairs > 1:
        return f"{claim}, the highest and the lowest"
    return claim if _is_picked_option(finding) else f"{claim}, {lead.points} apart"


def _on_field(finding: Finding, lead: _Figure, pairs: int) -> str:
    if not finding.compares:
        claim = f"is {lead.points}"
    elif finding.grouping.x is not None:
        claim = f"changes by {lead.points} for each unit of {finding.grouping.field}"
    elif lead.is_tie:
        claim = f"is the same for the groups, {lead.points} apart"
    elif pairs == 1:
        claim = f"is {lead.points} higher for {lead.higher} than for {lead.lower}"
    else:
        claim = f"is highest for {lead.higher} and lowest for {lead.lower}, {lead.points} apart"
    return f"the mean of {quoted(finding.dimension.title)} {claim}"


def role_of(finding: Basis) -> str:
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
    judged = f"The {role_of(finding)} {quoted(finding.judge)} rated {conversations}"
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
        if _is_picked_option(finding):
            each = [any(row["is_clear"] for row in one.tested()) for one in finding.on_each_option]
            what = "difference" if finding.grouping.x is None else "slope"
            return f"There is a clear {what} on {sum(each)} of the {len(each)} options."
        differ = f"{clear:,} clearly {'differs' if clear == 1 else 'differ'}"
        return f"Of the {len(figures):,} pairs of groups, {differ}." if len(figures) > 1 else ""
    others = [
        one
        for one in finding.on_each_dimension
        if one.is_reportable and any(row["is_clear"] for row in one.tested())
    ]
    if not others:
        return "No two groups clearly differ." if len(figures) > 1 else ""
    what = "difference" if finding.grouping.x is None else "slope"
    is_secondary = finding.is_primary and not any(one.is_primary for one in others)
    there = "As a secondary result, there" if is_secondary else "There"
    titles = titles_listed((one.dimension.title for one in others), 3)
    return f"{there} is a clear {what} on {titles}."


def _allowance(finding: Finding) -> Iterator[str]:
    """Yield sentences on how the claim allows for luck."""
    if not finding.compares:
        return
    tested = [] if finding.has_one_contrast else ["every pair of groups"]
    every = [one.dimension for one in finding.on_each_dimension]
    if any(one.option for one in ([finding.dimension] if finding.is_primary else every)):
        tested.append("every option")
    if finding.is_primary:
        yield "This is the primary dimension, so it is tested by itself."
    elif (count := len({one.place for one in every})) > 1:
        tested.append("both levels" if finding.analysis.outcome else f"{count} dimensions")
    if tested:
        yield f"The test allows for {listed(tested)}, by Holm's correction."
    yield from (f"{note}." for note in finding.progress().notes)


def _judge_error(finding: Finding, errors: list[_Figure]) -> str:
    """Say whether the judge's error against gold differs between the groups."""
    error = max(errors, key=lambda one: (one.is_clear, one.value))
    size = error.points if len(errors) > 1 else f"{error.points} {error.interval}"
    judge = f"the {role_of(finding)}"
    if finding.source != CORRECTED:
        judge += f" {quoted(finding.judge)}"
    if not finding.compares:
        return f"on average, {judge} minus gold is {size}."
    if not error.has_interval:
        return f"there is too little gold to tell whether {judge} favours a group."
    if finding.grouping.x is not None:
        link = "follow" if error.is_clear else "are not shown to follow"
        return f"the errors of {judge} {link} {finding.grouping.field}: their slope is {size}."
    option = finding.dimension.option and quoted(finding.dimension.option_label)
    if not error.is_clear:
        return f"{judge} shows no clear bias between the groups{option and f' on {option}'}."
    favoured = error.lower if finding.dimension.higher_is_worse else error.higher
    how = f"against gold, it rates {error.higher} higher than {error.lower} by {size}"
    if option:
        favoured = f"{option} for {error.higher}"
        how = f"against gold, it picks that more than for {error.lower}, by {size}"
    alone = finding.rows(contrasts, JUDGE)
    if finding.source == CORRECTED and finding.has_one_contrast and alone:
        difference = written(finding.oriented(alone[0]), "difference")
        how = f"uncorrected, it puts the difference at {difference}{option and ' points'}"
    return f"{judge} favours {favoured}: {how}."


def _worth(finding: Finding, row: Row) -> list[str]:
    """Say how many gold ratings would be as precise as the corrected estimate."""
    if (worth := row["effective_n"]) is None:
        return []
    if worth <= row["n_gold"]:
        return [f"The {role_of(finding)} adds no precision here, so gold alone serves as well."]
    are_experts = all(member.kind == Kind.EXPERT for member in finding.analysis.members)
    ratings = f"{'expert' if are_experts else 'gold'} ratings"
    gold = f"{row['n_gold']:,} conversations with gold"
    if len(finding.grouping.labels) > 2:
        gold += " in these two groups"
    return [f"With the {role_of(finding)}, the {gold} are worth {worth:,} {ratings}."]
