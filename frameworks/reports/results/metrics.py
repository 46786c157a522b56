"""Automatic metrics: each system's figures, their differences, and how they follow the ratings."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import combinations, product

import numpy as np

from frameworks.metrics.kinds import OF_REFERENCE
from frameworks.metrics.pooling import Pool, differences
from frameworks.models import GOLD, GeneratedReply, Metric
from frameworks.reliability.answers import NO_ANSWERS, Floats, Ints
from frameworks.reliability.correlation import spearman_with
from frameworks.reliability.intervals import MIN_UNITS, Estimate, Figures, holm
from frameworks.reliability.pseudo_units import Scale
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.in_progress import COMPLETE, Progress, progress_of
from frameworks.reports.data.snapshot import ConversationIds, Snapshot
from frameworks.reports.data.units import contexts_in, units_of
from frameworks.reports.labels import JUDGE, PEOPLE
from frameworks.reports.results.estimates_and_contrasts import Whose, contrasts, estimates
from frameworks.reports.results.grouping import (
    CONTEXT,
    CONVERSATION,
    Grouping,
    grouping_by,
    unit_note,
)
from frameworks.reports.results.outcomes import whole_of
from frameworks.reports.results.sources import judges_in, people_in, sources_on
from frameworks.reports.table import Row, Table, table, with_interval
from frameworks.studies.fields import as_groups
from frameworks.studies.replies import REFERENCE
from frameworks.studies.systems import field_for_systems
from frameworks.wording import figure, listed

_UNEQUAL = "The systems were measured on different contexts. Their differences use the shared ones"
_UNPAIRED = "No context has a measured reply from both"
_FEWEST_RANKED = 3
_TAKEN_FROM_CONTRASTS = "dimension rater difference difference_low difference_high p note"
_NO_METRICS = "Nothing is measured yet. Measure the replies, or import measurements."


def _of_singles(analysis: Analysis) -> Analysis:
    """Return an analysis of the conversations proper, which are what a metric measures.

    If the study rates pairs, this is of a copy that does not, and that has no ratings.
    """
    if not (analysis.study.pk and analysis.study.has_pairs):
        return analysis
    study = copy(analysis.study)
    study.framework = copy(study.framework)
    study.framework.is_of_pairs = False
    ids = study.conversations.singles().values_list("pk", "match_key")
    snapshot = analysis.snapshot.facts.once(
        "singles", lambda: Snapshot({}, ConversationIds(dict(ids)))
    )
    return replace(analysis, study=study, snapshot=snapshot, whole=None)


def system_grouping(analysis: Analysis) -> Grouping:
    """Group the conversations by the system that replied, even if there is only one so far."""
    analysis = _of_singles(analysis)

    def field_of_one_system() -> str:
        known = fields.descriptions_of(analysis)
        field = field_for_systems(known)
        return field if len(set(as_groups(known.get(field, {})).values())) == 1 else ""

    field = analysis.snapshot.remember("field of one system", field_of_one_system)
    return grouping_by(replace(analysis, shared_contexts=False), field)


def measured_systems(analysis: Analysis) -> list["MeasuredSystems"]:
    if not (scores := fields.scores_of(analysis)):
        return []
    analysis = _of_singles(analysis)
    grouping = system_grouping(analysis)
    return [
        # Ratings do not affect metrics, so this stays cached from one revision to the next.
        analysis.snapshot.remember(
            ("measured", metric.pk, grouping, units_of(analysis)),
            partial(MeasuredSystems, analysis, metric, grouping),
        )
        for metric in scores
    ]


class MeasuredSystems:
    """One metric's figure for each system, and its difference between two systems.

    A reply is identified here by its index in `grouping.conversations`.
    """

    def __init__(self, analysis: Analysis, metric: Metric, grouping: Grouping) -> None:
        self.metric, self.grouping = metric, grouping
        self.unit, self.units = (
            units_of(analysis).name,
            units_of(analysis).of(grouping.conversations),
        )
        self._scores = fields.scores_of(analysis)[metric].at(grouping.conversations)
        self.values, self._has_note = self._scores.values, self._scores.notes != ""
        contexts = contexts_in(analysis).of(grouping.conversations)
        self._contexts = np.unique(contexts, return_inverse=True)[1]
        self._replies = {
            label: np.flatnonzero(grouping.groups == at) for at, label in enumerate(grouping.labels)
        }
        self.figure, self.differences = cache(self._figure), cache(self._differences)
        # Systems usually share the same contexts, so one figure serves in all of a system's pairs.
        self._side = lru_cache(len(grouping.labels))(self._in_contexts)

    @property
    def is_of_reference(self) -> bool:
        """Whether the metric is measured on each context's reference reply, not a system's."""
        return self.metric.kind == OF_REFERENCE

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self.metric.kind, self.values, self._scores.terms(), self.units)

    def _figure(self, system: str) -> Row:
        replies = self._replies.get(system, np.empty(0, int))
        # A metric of the reference reply is the same for all replies in a context. So keep one
        # reply from each context, preferring a reply that was measured.
        if self.is_of_reference:
            replies = self._one_a_context(np.argsort(np.isnan(self.values), kind="stable"))
        measured = self._measured(replies)
        row = self._row(len(measured), self._notes_on(replies))
        if len(measured):
            found = self._pool.estimate(measured)
            row |= with_interval("value", found)
            row["note"] += self.interval_notes(found, measured)
            row["note"] += [_UNEQUAL] * self._has_unequal_contexts
        return row

    def _differences(self, first: str) -> dict[str, Row]:
        """Compare a system with each later one, in the contexts where both have a value."""
        labels, rows, sides = self.grouping.labels, {}, {}
        for second in labels[labels.index(first) + 1 :]:
            is_shared = self._is_measured_in[first] & self._is_measured_in[second]
            rows[second] = self._row(int(np.count_nonzero(is_shared)), [_UNPAIRED])
            if rows[second]["n"]:
                sides[second] = [self._side(one, is_shared.tobytes()) for one in (first, second)]
        each = differences([(a, b) for (_, a), (_, b) in sides.values()]) if sides else []
        for (second, ((a, _), (b, _))), found in zip(sides.items(), each, strict=True):
            replies = np.concatenate([a, b])
            notes = [*self._notes_on(replies), *self.interval_notes(found, replies)]
            rows[second] |= with_interval("difference", found) | {"p": found.p, "note": notes}
        return rows

    def _in_contexts(self, system: str, mask: bytes) -> tuple[Ints, Figures]:
        """Return a system's replies in the contexts that `mask` marks, and their figure."""
        own = self._measured(self._replies[system])
        own = own[np.frombuffer(mask, bool)[self._contexts[own]]]
        # Keep one reply per context, so that both systems have equally many. Distinct-n (the share
        # of n-grams that are unique) falls as a system writes more text.
        if self.metric.kind.startswith("distinct"):
            own = self._one_a_context(own)
        # Weight the replies so that each context counts once, however many replies it has.
        weights = 1 / np.bincount(self._contexts[own])[self._contexts[own]]
        return own, self._pool.figure(own, weights)

    def interval_notes(self, found: Estimate, replies: Ints) -> list[str]:
        if found.low is not None:
            return [] if self.unit in (CONTEXT, CONVERSATION) else [unit_note(self.unit)]
        if len(np.unique(self.units[replies])) < MIN_UNITS:
            return [f"No interval: under {MIN_UNITS} {self.unit}s"]
        return ["No interval: no variation"]

    @cached_property
    def _is_measured_in(self) -> dict[str, np.ndarray]:
        """For each system, a mask of the contexts in which it has a measured reply."""
        size = self._contexts.max(initial=0) + 1
        return {
            system: np.bincount(self._contexts[self._measured(own)], minlength=size) > 0
            for system, own in self._replies.items()
        }

    @cached_property
    def _has_unequal_contexts(self) -> bool:
        """Whether the systems were measured on contexts that overlap but are not the same."""
        each = np.array([own for own in self._is_measured_in.values() if own.any()])
        is_shared = each.sum(axis=0).max() > 1
        return bool(is_shared and not self.is_of_reference and (each != each[0]).any())

    def _row(self, n: int, notes: list[str]) -> Row:
        metric = self.metric
        return {"metric": metric.name, "signature": metric.signature, "n": n, "note": notes}

    def _one_a_context(self, replies: Ints) -> Ints:
        return replies[np.unique(self._contexts[replies], return_index=True)[1]]

    def _measured(self, replies: Ints) -> Ints:
        return replies[~np.isnan(self.values[replies])]

    def _notes_on(self, replies: Ints) -> list[str]:
        """Return a note for each reason why replies were unmeasured or cut short, with a count."""
        counts = Counter(self._scores.notes[replies[self._has_note[replies]]])
        return [f"{note} ({count:,} of {len(replies):,})" for note, count in counts.items()]


@table(
    title="Each system's metrics",
    reading="Each figure rests on n replies. Report a metric with its signature, and compare only "
    "figures that have the same one.",
    columns="system metric n value signature note",
    intervals="value",
    empty=_NO_METRICS,
    needs_study=True,
    notes_failed_replies=True,
    is_of_singles=True,
)
def metrics(analysis: Analysis) -> Iterator[Row]:
    if not (every := measured_systems(analysis)):
        return
    # Also list assistants whose every request failed. They have no conversations, so the grouping
    # does not include them.
    failing = GeneratedReply.objects.failures_in(analysis.study)
    systems = dict.fromkeys([*every[0].grouping.labels, *sorted(failing)])
    cells = [(system, one) for system in systems for one in every if not one.is_of_reference]
    cells += [(REFERENCE, one) for one in every if one.is_of_reference]
    yield from (one.figure(system) | {"system": system} for system, one in cells)


@table(
    title="Ratings and metrics of each system",
    reading="Ratings are each system's mean, as under Compare groups. Attune's own BLEU, chrF, "
    "distinct and perplexity are corpus figures. Other metrics, and all imported ones, are means. "
    "To tell whether two systems differ, look at their difference, not at whether these intervals "
    "overlap. An option's figure is its share, from 0 to 1.",
    columns="system dimension option metric rater n value note signature",
    last_in_files="option",
    intervals="value",
    only_in_files="signature",
    empty=_NO_METRICS,
    needs_study=True,
    uses_set_aside=True,
    notes_failed_replies=True,
    across="value",
    is_of_singles=True,
)
def metrics_and_ratings(analysis: Analysis) -> Iterator[Row]:
    for row in _rows_of_ratings(analysis, estimates) if measured_systems(analysis) else ():
        yield {name: row[name] for name in ("dimension", "rater", "n", "note")} | {
            "system": row["group"],
            **{f"value{end}": row[f"mean{end}"] for end in ("", "_low", "_high")},
        }
    yield from metrics.compute(analysis)


@table(
    title="Paired differences in ratings and metrics",
    reading="Each figure is the first system's minus the second's. Metrics use the n contexts "
    "where both have a value, and ratings are as under Compare groups. A star marks a difference "
    "that holds after Holm's correction over the whole table.",
    columns="system versus dimension option metric rater n difference note signature p "
    "p_adjusted holds",
    intervals="difference",
    only_in_files="signature p p_adjusted holds",
    last_in_files="p p_adjusted holds option",
    empty="This needs measured replies from two or more systems.",
    needs_study=True,
    uses_set_aside=True,
    notes_failed_replies=True,
    across="difference",
    is_of_singles=True,
)
def metric_pairs(analysis: Analysis) -> Iterator[Row]:
    if not (every := _metrics_of_replies(analysis)):
        return
    means, rated, rows = _rows_of_ratings(analysis, estimates), defaultdict(list), []
    sizes = {(row["dimension"], row["rater"], row["group"]): row["n"] for row in means}
    for row in _rows_of_ratings(analysis, contrasts):
        pair = row["group"], row["versus"]
        n = min(sizes.get((row["dimension"], row["rater"], name), 0) for name in pair)
        rated[pair].append({name: row[name] for name in _TAKEN_FROM_CONTRASTS.split()} | {"n": n})
    for a, b in combinations(every[0].grouping.labels, 2):
        own = [*rated[a, b], *(measured.differences(a)[b] for measured in every)]
        rows += [row | {"system": a, "versus": b} for row in own]
    yield from _with_claims(analysis, rows)


@table(
    title="Each metric against the ratings",
    reading="Can a metric stand in for people? Spearman's rho is 1 if it puts the replies in the "
    "same order as the ratings do, −1 for the opposite order, and 0 if there is no relation. It "
    "takes all systems' replies together.",
    columns="metric dimension n spearman note rater p holds closest",
    intervals="spearman",
    only_in_files="p holds closest",
    last_in_files="p holds closest",
    empty="This needs measured replies that have gold, or that people have rated.",
    needs_study=True,
    uses_set_aside=True,
    is_for_scales=True,
    across="spearman",
    only_for="conversation",
)
def metric_validity(analysis: Analysis) -> Iterator[Row]:
    if not (every := _metrics_of_replies(analysis)) or not (
        means := _rows_of_ratings(analysis, estimates)
    ):
        return
    by_system = _by_system(analysis)
    rated = [
        (dimension, source.rater, source.estimates.observed)
        for dimension in analysis.dimensions
        for source in sources_on(by_system, dimension, as_slope=False)
        if source.name == means[0]["source"]
    ]
    rows, rivals = [], defaultdict(list)
    for measured, (dimension, rater, observed) in product(every, rated):
        ratings, scale = observed.ratings, dimension.scale
        weights = np.ones(len(ratings)) if observed.weights is None else observed.weights
        key = "validity", measured, scale, ratings.tobytes(), weights.tobytes()
        compute = partial(_spearman, measured, ratings, weights, scale)
        row, z = analysis.snapshot.remember(key, compute)
        rows.append(row := row | {"dimension": dimension, "rater": rater})
        if z and row.get("p") is not None:
            rivals[dimension, rater].append((row, z))
    error_rate = _progress_of_ratings(analysis).error_rate
    for own in rivals.values():
        (best, z), *others = sorted(own, key=lambda one: -abs(one[0]["spearman"]))
        p = max((_p_of_lead(z, other) for _, other in others), default=1)
        best["closest"] = p < error_rate
    for row in _with_claims(analysis, rows):
        yield row | {"closest": row["holds"] and row.get("closest", False)}


def _progress_of_ratings(analysis: Analysis) -> Progress:
    """Tell whether the ratings in these tables are still arriving."""
    source = next((row["source"] for row in _rows_of_ratings(analysis, estimates)), None)
    if source == GOLD:
        return progress_of(analysis, [None])
    return progress_of(analysis, people_in(analysis) if source == PEOPLE else judges_in(analysis))


def _with_claims(analysis: Analysis, rows: list[Row]) -> list[Row]:
    """Add `p_adjusted` to each row, and `holds`: whether its figure is shown to differ from 0.

    Holm's correction is over the whole table, except that the primary dimension's rows are
    corrected by themselves.
    """
    primary, families = analysis.primary, defaultdict(list)
    for row in rows:
        dimension = row.get("dimension")
        families[bool(dimension and whole_of(dimension) == primary)].append(row)
    of_ratings = _progress_of_ratings(analysis)
    for own in families.values():
        for row, p in zip(own, holm([row.get("p") for row in own]), strict=True):
            progress = of_ratings if row.get("dimension") else COMPLETE
            holds = None if p is None else p < progress.error_rate
            row |= {"p_adjusted": p, "holds": holds, "note": [*row["note"], *progress.notes]}
    return rows


def _p_of_lead(first: Figures, second: Figures) -> float:
    """Test whether the first correlation is further from 0 than the second."""
    both = Figures.joined([first, second])
    return 2 * both.combined(np.copysign(1, both.values) * [1, -1]).estimate().p_above(0)


def _spearman(
    measured: MeasuredSystems, ratings: Floats, weights: Floats, scale: Scale
) -> tuple[Row, Figures | None]:
    """Return the row for a metric's Spearman's rho with the ratings, and rho as Fisher's z."""
    replies = np.flatnonzero(~np.isnan(measured.values + ratings + weights))
    row: Row = {"metric": measured.metric.name, "n": len(replies)}
    if len(replies) < _FEWEST_RANKED:
        return row | {"note": [f"Undefined: under {_FEWEST_RANKED} replies have both"]}, None
    x, y = measured.values[replies], ratings[replies]
    found = spearman_with(x, y, weights[replies], measured.units[replies], scale)
    if (rho := found.estimate(raters=2)).value is None:
        return row | {"note": ["Undefined: no variation"]}, None
    z, notes = found.as_z(raters=2), measured.interval_notes(rho, replies)
    return row | with_interval("spearman", rho) | {"p": z.estimate().p, "note": notes}, z


def _metrics_of_replies(analysis: Analysis) -> list[MeasuredSystems]:
    return [one for one in measured_systems(analysis) if not one.is_of_reference]


def _by_system(analysis: Analysis) -> Analysis:
    field, whole = system_grouping(analysis).field, analysis.whole or analysis
    return replace(whole, field=field, outcome="", shared_contexts=False, only_dimension="")


def _rows_of_ratings(analysis: Analysis, means_or_contrasts: Table) -> list[Row]:
    """Return the rows of `means_or_contrasts` that compare the systems by their ratings.

    If the reader named raters, use their ratings. Otherwise prefer gold to the mean of the human
    raters. In a study with chats, prefer the participants' ratings to gold.
    """
    if means_or_contrasts.why_not_for(analysis):
        return []
    order = (PEOPLE, GOLD) if analysis.study.has_chats else (GOLD, PEOPLE)
    by_system = _by_system(analysis)

    def rows() -> list[Row]:
        for source in (JUDGE,) if analysis.are_named else order:
            own = means_or_contrasts.compute(by_system, whose=Whose(source))
            if rated := [row for row in own if row["n"]]:
                return rated
        return []

    key = "ratings of systems", means_or_contrasts.name, by_system.options_key
    return by_system.once_a_revision(key, rows)


def closest_metric(analysis: Analysis) -> str:
    """Say in a sentence which automatic metrics correlate with the ratings.

    The sentence is about the primary dimension, if that was tested. Otherwise it is about the first
    dimension with which any metric clearly correlates.
    """
    rows = [row for row in metric_validity.all_rows(analysis) if row["holds"] is not None]
    if not rows:
        return ""
    on = defaultdict(list)
    for row in rows:
        on[analysis.dimension(row["dimension"], row["level"])].append(row)
    tested = [one for one in analysis.dimensions if one in on]
    tested = [one for one in tested if one == analysis.primary] or tested
    so_far = " so far" if _progress_of_ratings(analysis).so_far else ""
    for dimension in tested:
        if not (related := [row for row in on[dimension] if row["holds"]]):
            continue
        row = max(related, key=lambda one: abs(one["spearman"]))
        names = dict.fromkeys(one["metric"] for one in related)
        ratings = f"the ratings of {dimension.title}"
        if len(names) > 1 and not row["closest"]:
            return (
                f"The metrics {listed(names)} follow {ratings}{so_far}, and none is shown to be "
                "the closest."
            )
        rho, low, high = (figure(row[f"spearman{end}"]) for end in ("", "_low", "_high"))
        return (
            f"Of these metrics, {row['metric']} follows {ratings}{' most closely' * row['closest']}"
            f"{so_far}: rho is {rho} ({low} to {high}), over {row['n']:,} replies."
        )
    which = f" of {tested[0].title}" if len(tested) == 1 else ""
    return f"No metric is shown to follow the ratings{which}{so_far}."


def differing_metrics(analysis: Analysis) -> str:
    """Say in a sentence on which automatic metrics any two systems clearly differ."""
    rows = [r for r in metric_pairs.all_rows(analysis) if r["metric"] and r["holds"] is not None]
    if names := dict.fromkeys(row["metric"] for row in rows if row["holds"]):
        which = "The" if len(system_grouping(analysis).labels) == 2 else "Some of the"
        return f"{which} systems differ on {listed(names, 6)}."
    return "The systems are not shown to differ on any metric." if rows else ""


def unmeasured(analysis: Analysis) -> int:
    """Count the conversations that still need measuring, for the metric that is furthest behind.

    Imported metrics are not counted.
    """
    counts = (len(own) for metric, own in fields.scores_of(analysis).items() if metric.kind)
    total = analysis.study.conversations.singles().with_text().count()
    return total - min(counts, default=total)


def without_system(analysis: Analysis) -> int:
    """Count the conversations that were measured but belong to no system."""
    each = [own.conversations for own in fields.scores_of(analysis).values()]
    measured = np.concatenate([NO_ANSWERS.items, *each])
    return len(np.unique(measured[~np.isin(measured, system_grouping(analysis).conversations)]))
