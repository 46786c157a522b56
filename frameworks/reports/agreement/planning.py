"""Plans a study: the precision and cost of each possible size, and which size to recommend.

A plan is estimated from existing ratings, called the pilot. They come from the study itself, from
an earlier round of it, or from the published study.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np
from django.db.models import Avg

from frameworks.accounts.rights import acting_rights
from frameworks.models import GoldSet, Origin, Rater, Status, Study, Submission
from frameworks.refusal import Refusal
from frameworks.reliability import planning
from frameworks.reliability.planning import DEPENDABLE, GOOD_CHANCE, Contrast, Pilot, pilot_of
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.units import units_of
from frameworks.reports.table import Row, table
from frameworks.studies import gold_sets
from frameworks.wording import counted

# A pilot below any of these limits gives no recommendation.
_LEAST_CONVERSATIONS = 30
_LEAST_UNITS = 10
_LEAST_ALPHA = 0.2
# The sizes that a plan tries: numbers of conversations, and of raters for each conversation.
CONVERSATIONS = (25, 50, 100, 150, 200, 300, 400)
_PANELS = (2, 3, 4, 5)
_GOOD_HALF_WIDTH = 0.1  # To be recommended, a size should estimate alpha to within ± this much.
_NO_HOURS = "There are no hours, because no rating was timed: give the minutes a conversation"
_NO_INTERVAL = "This size has too few independent units for an interval"
_MANY_JUDGED = "This takes the judge to rate far more conversations than the people do"


@dataclass
class Basis:
    """The pilot's ratings and pace, from which a plan is worked out."""

    analysis: Analysis  # of the study whose ratings are used
    pilots: dict[AtLevel, Pilot]
    seconds: float | None  # the time that a rater takes for a conversation
    is_own: bool  # whether the pilot is the study that is being planned

    @property
    def size(self) -> int:
        return max(pilot.n for pilot in self.pilots.values())

    @property
    def judge(self) -> Rater | None:
        """The LLM rater that has rated the most conversations, not counting the panel's members."""
        rated = self.analysis.conversations_of
        return max(self.analysis.models, key=lambda rater: len(rated(rater)), default=None)

    @property
    def is_paired(self) -> bool:
        """Whether the systems are compared in a paired design.

        That is so if most independent units (such as contexts) have conversations from several
        systems.
        """
        _, systems = fields.systems_of(self.analysis)
        units = units_of(self.analysis).of(np.array(list(systems), np.int64))
        seen = defaultdict(set)
        for unit, system in zip(units.tolist(), systems.values(), strict=True):
            seen[unit].add(system)
        return 2 * sum(len(own) > 1 for own in seen.values()) > len(seen)

    @property
    def description(self) -> str:
        study = self.analysis.study
        which = "the published study" if study.source == Study.Source.PUBLISHED else "the pilot"
        which = "this study" if self.is_own else f"{which} {study.slug}"
        members = counted(len(self.analysis.members), "member")
        text = f"Planned from {which}: {members} on {counted(self.size, 'conversation')}"
        if (units := max(pilot.units for pilot in self.pilots.values())) < self.size:
            text += f", in {units:,} units by {units_of(self.analysis).name}"
        return text

    def pilots_for(self, dimension: AtLevel | None) -> list[Pilot]:
        """Return a list with just this dimension's pilot data.

        If `dimension` is None, list the pilot data of every dimension with enough rated
        conversations.
        """
        if dimension:
            return [self.pilots[dimension]]
        return [
            pilot
            for pilot in self.pilots.values()
            if pilot.n >= min(_LEAST_CONVERSATIONS, self.size)
        ]

    def is_weak(self, dimension: AtLevel | None) -> bool:
        return self._alpha(dimension) < _LEAST_ALPHA

    def _alpha(self, dimension: AtLevel | None) -> float:
        return fmean(pilot.alpha for pilot in self.pilots_for(dimension))

    def objection(self, dimension: AtLevel | None) -> str:
        """Say why no study size can be recommended from this pilot. Return "" if one can be."""
        pilots = self.pilots_for(dimension)
        if max(pilot.n for pilot in pilots) < _LEAST_CONVERSATIONS:
            least = counted(_LEAST_CONVERSATIONS, "conversation")
            return f"The pilot is too small to plan from: rate at least {least}"
        if max(pilot.units for pilot in pilots) < _LEAST_UNITS:
            return (
                "The pilot is too small to plan from: rate conversations of at least "
                f"{_LEAST_UNITS} units by {units_of(self.analysis).name}"
            )
        if self.is_weak(dimension):
            return (
                f"The panel agrees too little to plan from (alpha {self._alpha(dimension):z.2f}): "
                "improve the codebook first"
            )
        return ""


def basis_of(analysis: Analysis) -> Basis | None:
    """Find existing ratings to plan from, or return None if there are none.

    Try this study first, and then the others that can be its pilot.
    """
    study = analysis.study
    for source in (study, *_other_pilots(study)):
        own = analysis if source == study else Analysis.of(source, gold_sets.chosen(source))
        if len(own.members) > 1 and (
            pilots := own.once_a_revision("pilots", partial(_pilots, own))
        ):
            seconds = 60 * (analysis.minutes or 0) or _seconds(study) or _seconds(source)
            return Basis(own, pilots, seconds, source == study)
    return None


def _other_pilots(study: Study) -> list[Study]:
    """List the readable ones among the earlier rounds, latest first, and published studies."""
    return list(filter(acting_rights().may_read, (*study.rounds[-2::-1], *study.published_alike)))


def _pilots(analysis: Analysis) -> dict[AtLevel, Pilot]:
    return {
        d: pilot
        for d in analysis.scales
        if (pilot := pilot_of(analysis.gold.panel(d).members, d.scale, units_of(analysis)))
    }


def _seconds(study: Study) -> float | None:
    """Return the mean time that the study's raters took for a conversation in the browser."""
    timed = Submission.objects.filter(
        rater__in=study.raters.counted(),
        origin=Origin.BROWSER,
        status=Status.SUBMITTED,
        seconds__gt=0,
    )
    return timed.aggregate(mean=Avg("seconds"))["mean"]


def _other_revisions(analysis: Analysis) -> Hashable:
    """Return a cache key that changes with the other studies whose data a plan may use."""
    return tuple((one.uid, one.revision) for one in _other_pilots(analysis.study))


@table(
    title="What a study of each size would give",
    reading="The chance is that of finding a rater at the panel's level if they are as good as "
    "its members, or that of detecting the difference that you gave. Half of the interval is how "
    "far a 95% interval would reach on each side: for the verdict's gap, for alpha, or in points "
    "for a difference between two equal groups. Hours are those of all the raters together.",
    columns="goal dimension conversations raters_each hours chance half_width cost judge "
    "dependability raters_needed note conversations_needed",
    only_in_files="raters_needed conversations_needed",
    last_in_files="conversations_needed",
    empty="A plan needs a pilot: a gold set of which two members have rated at least 10 of the "
    "same conversations, not all with one answer, and from at least 5 participants or contexts. "
    "Or load the published study, if it has this framework.",
    needs_study=True,
    is_for_scales=True,
    also_depends_on=_other_revisions,
    only_for="conversation",
)
def plan(analysis: Analysis) -> Iterator[Row]:
    if (basis := basis_of(analysis)) is None:
        return
    goals = {"verdict": _verdict, "alpha": _alpha, "contrast": _contrast}
    rate = analysis.hourly_rate
    for goal in [analysis.goal] if analysis.goal else goals:
        for row in goals[goal](analysis, basis):
            hours = basis.seconds and _ratings(row) * basis.seconds / 3600
            notes = [basis.objection(row.get("dimension")), *row.get("note", [])]
            notes += [] if row["half_width"] is not None else [_NO_INTERVAL]
            notes += [] if basis.seconds else [_NO_HOURS]
            yield row | {
                "goal": goal,
                "hours": hours,
                "cost": None if hours is None or rate is None else hours * rate,
                "note": [basis.description, *filter(None, notes)],
            }


def _verdict(analysis: Analysis, basis: Basis) -> Iterator[Row]:
    pilots, margin = basis.pilots_for(None), analysis.study.margin
    for raters, size in product(_PANELS, CONVERSATIONS):
        chance, half_width = planning.chance_of_passing(pilots, size, raters, margin)
        # Give no chance of passing if the panel hardly agrees, because no rater can pass against
        # such a panel.
        yield _row(size, raters, half_width, chance=None if basis.is_weak(None) else chance)


def _alpha(analysis: Analysis, basis: Basis) -> Iterator[Row]:
    for dimension, raters, size in product(_chosen(analysis, basis), _PANELS, CONVERSATIONS):
        pilot = basis.pilots[dimension]
        yield _row(size, raters, pilot.alpha_half_width(size, raters)) | {
            "dimension": dimension,
            "dependability": planning.dependability(pilot.single, raters),
            "raters_needed": pilot.raters_needed,
        }


def _contrast(analysis: Analysis, basis: Basis) -> Iterator[Row]:
    source, judge, is_paired = basis.analysis, basis.judge, basis.is_paired
    rule = (analysis.gold_set or source.gold_set or GoldSet()).rule
    # `judged` is how many conversations an LLM judge would rate. A judge adds precision only by
    # rating conversations that people do not. So if the study has few conversations now, assume
    # that it will get many more.
    total = analysis.study.with_text
    judged = total if total > CONVERSATIONS[-1] else math.inf
    primary = source.dimension(analysis.study.primary_dimension)
    for dimension in _chosen(analysis, basis):
        if (analysis.difference or 0) > (most := dimension.scale.high - dimension.scale.low):
            raise Refusal(f"On {dimension.title}, two groups can differ by at most {most} points.")
        pilot, notes = basis.pilots[dimension], []
        tests = 1 if dimension == primary else len((source.whole or source).dimensions)
        if pilot.others:
            where = "in both groups" if is_paired else "in one group"
            notes.append(f"This takes each {units_of(source).name} to have conversations {where}")
        if analysis.difference and tests > 1:
            notes.append(
                f"The chance allows for testing {tests} dimensions. A primary dimension, named "
                "under Settings, needs fewer conversations"
            )
        alone = [Contrast(pilot, raters, rule, is_paired, tests) for raters in (1, 2, 3)]
        yield from _planned(alone, analysis.difference, dimension=dimension, note=notes)
        explained = pilot.explained_by(source.answers(judge, dimension)) if judge else None
        if judge and explained is not None:
            helped = [replace(one, explained=explained, judged=judged) for one in alone]
            notes = [*notes, _MANY_JUDGED] if math.isinf(judged) else notes
            yield from _planned(
                helped, analysis.difference, dimension=dimension, note=notes, judge=judge.name
            )


def _planned(designs: list[Contrast], difference: float | None, **columns: object) -> Iterator[Row]:
    """Yield a row for each design at each standard number of conversations.

    If `difference` is given, also include the number of conversations needed to detect it.
    """
    for design in designs:
        needed = design.conversations_needed(difference) if difference else None
        for size in sorted({*CONVERSATIONS, needed or CONVERSATIONS[0]}):
            row = _row(size, design.raters, design.half_width(size), conversations_needed=needed)
            chance = design.chance(size, difference) if difference else None
            yield row | columns | {"chance": chance}


def _chosen(analysis: Analysis, basis: Basis) -> list[AtLevel]:
    chosen = analysis.chosen_dimensions if analysis.only_dimension else basis.pilots
    return [dimension for dimension in basis.pilots if dimension in chosen]


def _row(size: int, raters: int, half_width: float | None, **more: object) -> Row:
    return {"conversations": size, "raters_each": raters, "half_width": half_width, **more}


def recommendation(goal: str, rows: list[Row], difference: float | None) -> str:
    """Recommend one size of study, from the rows of one goal and one dimension."""
    if goal == "contrast":
        return _for_contrast(rows, difference)
    if not (rows := [row for row in rows if row["half_width"] is not None]):
        return "None of these sizes has enough independent units for an interval."
    return _for_verdict(rows) if goal == "verdict" else _for_alpha(rows)


def _ratings(row: Row) -> int:
    return row["conversations"] * row["raters_each"]


def _design(row: Row) -> str:
    """Describe a row's size and cost, as in “100 conversations, each by 2 raters (5.0 hours)”."""
    text = f"{row['conversations']:,} conversations, each by {counted(row['raters_each'], 'rater')}"
    costs = [f"{row['hours']:,.1f} hours"] if row["hours"] is not None else []
    costs += [f"costing {row['cost']:,.0f}"] if row["cost"] is not None else []
    return f"{text} ({', '.join(costs)})" if costs else text


def _for_verdict(rows: list[Row]) -> str:
    what = "a rater as good as the members is found at their level"
    if enough := [row for row in rows if row["chance"] >= GOOD_CHANCE]:
        best = min(enough, key=_ratings)
        return f"Rate {_design(best)}: then {what} {min(best['chance'], 0.99):.0%} of the time."
    best = max(rows, key=lambda row: row["chance"])
    return (
        f"Even with {_design(best)}, {what} only {best['chance']:.0%} of the time, so improve the "
        "codebook first."
    )


def _for_alpha(rows: list[Row]) -> str:
    needed = rows[0]["raters_needed"]
    mean = (
        f"a mean of {counted(needed, 'rater')} is dependable ({DEPENDABLE} or more)"
        if needed
        else "no practical number of raters gives a dependable mean"
    )
    narrow = [row for row in rows if row["half_width"] <= _GOOD_HALF_WIDTH]
    best = min(narrow, key=_ratings) if narrow else min(rows, key=lambda row: row["half_width"])
    return f"Rate {_design(best)}, to know alpha within ±{best['half_width']:.2f}; {mean}."


def _for_contrast(rows: list[Row], difference: float | None) -> str:
    if not difference:
        return "Give the smallest difference that matters to you, to see the size that detects it."
    what = f"a difference of {difference:g} between two groups"
    needed = {
        (row["raters_each"], bool(row["judge"])): row
        for row in rows
        if row["conversations"] == row["conversations_needed"]
    }
    if not (once := needed.get((1, False))):
        return f"No practical size detects {what}."
    others = [f"{needed[2, False]['conversations']:,} if each is rated twice"]
    if judged := needed.get((1, True)):
        others.append(f"{judged['conversations']:,} with the judge {judged['judge']}")
    return (
        f"Rate {_design(once)}: then {what} is detected {min(once['chance'], 0.99):.0%} of the "
        f"time. It takes {', or '.join(others)}."
    )
