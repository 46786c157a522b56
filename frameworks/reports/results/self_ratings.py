"""Builds `self_ratings` and `prediction`, which compare observers with seekers' own ratings."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from frameworks.models import GOLD, Kind, Rater
from frameworks.reliability.answers import NO_ANSWERS, Answers, Ints
from frameworks.reliability.correlation import kendall, kendall_interval
from frameworks.reliability.intervals import MIN_UNITS, Estimate
from frameworks.reliability.means import conversation_means, means_by
from frameworks.reliability.pseudo_units import steps_from_commonest
from frameworks.reliability.rater_pairs import Paired
from frameworks.reliability.self_rating_prediction import macro_f1, predicted
from frameworks.reports.data import participants
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.in_progress import progress_of
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.units import units_of
from frameworks.reports.results.outcomes import is_averaged
from frameworks.reports.results.turns import doubt, mean_over
from frameworks.reports.table import Row, table, with_interval
from frameworks.wording import counted, listed, quoted

BASELINE = "baseline"
_OVERALL = "overall"  # The SENSE-7 framework leaves this question out of a conversation's score.
_FEW_UNITS = f"No interval: under {MIN_UNITS} {{}}s"
_NO_VARIATION = "Undefined: one side always gave the same answer"


@table(
    title="Seekers' own ratings against observers'",
    reading="Kendall's tau-b is 1 if an observer orders the conversations just as the seekers "
    "themselves did, and 0 if there is no relation. The rows for “participants” take them all "
    "together. There is a p only where the items are independent.",
    columns="dimension rater_a rater_b n kendall kendall_low kendall_high p note",
    last_in_files="kendall_low kendall_high",
    empty="This needs conversations that were rated both by their seeker, a rater of kind self, "
    "and by an observer, such as an expert or a judge.",
    is_for_scales=True,
    only_for="conversation",
)
def self_ratings(analysis: Analysis) -> Iterator[Row]:
    yield from _of_participants(analysis)
    seekers = [rater for rater in analysis.active_raters if rater.kind == Kind.SELF]
    apart = set(seekers)
    observers = [rater for rater in analysis.series if rater not in apart]
    # In a study with chats, give a participant their own rows only if the reader named them. One
    # participant usually has too few chats.
    if analysis.study.has_chats:
        seekers = analysis.chosen(seekers) if analysis.are_named else []
    for dimension, seeker, observer in product(analysis.dimensions, seekers, observers):
        if row := _tau(analysis, *analysis.sides(observer, seeker, dimension), dimension):
            if observer:
                row["note"] += analysis.notes_between(observer, seeker)
            else:
                row["note"] += analysis.notes_on(seeker, [dimension])
            yield row | {"rater_a": seeker.name, "rater_b": name_of(observer)}


def leading_self_ratings(analysis: Analysis) -> list[Row]:
    """Return the rows of the participants together, or each seeker's if there are none such."""
    together = self_ratings.part(analysis, participants.PARTICIPANTS, _of_participants)
    return together or self_ratings.all_rows(analysis)


def _of_participants(analysis: Analysis) -> Iterator[Row]:
    together, observers = (
        participants.participants_in(analysis),
        participants.observers_in(analysis),
    )
    for dimension in analysis.dimensions if together else ():
        own = participants.answers_of(analysis, together, dimension)
        for observer in observers:
            if row := _tau(analysis, own, analysis.answers(observer, dimension), dimension):
                yield row | {"rater_a": participants.PARTICIPANTS, "rater_b": name_of(observer)}


@table(
    title="Predicting the seeker's own score",
    reading="A conversation's score is the mean over the dimensions in each turn, and then over "
    "the turns; or else the mean of the ratings of the whole. Only the dimensions that the seekers "
    "rated count, if they are always asked, and not of the seeker's turns. The baseline gives the "
    "commonest answer, so a rater is of use only if they beat it: the gain is their accuracy less "
    "the baseline's, on the same conversations. Macro F1 has no interval.",
    columns="rater n accuracy f1_macro within_one mae spearman accuracy_gain note unit",
    intervals="accuracy f1_macro within_one mae spearman accuracy_gain",
    only_in_files="unit",
    last_in_files="accuracy_gain unit",
    empty="This needs seekers' own ratings, by raters of kind self.",
    needs_study=True,
    uses_set_aside=True,
    is_for_scales=True,
    only_for="conversation",
)
def prediction(analysis: Analysis) -> Iterator[Row]:
    return _predictions(analysis, with_f1=True)


def shown_predictions(analysis: Analysis) -> list[Row]:
    """Return the rows without F1, which only files have. Its library takes a second to load."""
    return prediction.part(analysis, "without F1", partial(_predictions, with_f1=False))


def _predictions(analysis: Analysis, with_f1: bool) -> Iterator[Row]:
    if not (seekers := participants.seekers_in(analysis)):
        return
    own = partial(participants.answers_of, analysis, seekers)
    # Match by key, so that an observer's ratings of the whole can predict the seekers' of turns.
    averaged = list(filter(is_averaged, analysis.dimensions))
    rated = {one.key for one in averaged if len(own(one))}
    dimensions = [one for one in averaged if one.key in rated]
    truth, _ = _scores(dimensions, own)
    if not len(truth):
        return
    if len({dimension.scale for dimension in dimensions}) > 1:
        yield {"rater": BASELINE, "n": 0, "note": ["Undefined: the dimensions' scales differ"]}
        return
    unit, units = units_of(analysis).name, units_of(analysis).of(truth.items)
    scale = dimensions[0].scale
    baseline = float(steps_from_commonest(truth.values.round(10), scale)[0, 0])

    def row(name: str, scores: np.ndarray, notes: list[str]) -> Row:
        has = ~np.isnan(scores)
        figures = predicted(truth.values[has], scores[has], units[has], baseline, scale)
        if with_f1:
            figures["f1_macro"] = macro_f1(truth.values[has], scores[has])
        if name == BASELINE:
            figures["accuracy_gain"] = Estimate(0.0)
        if not has.all():
            notes.append(f"It rated {has.sum():,} of the {len(has):,} that the baseline covers")
        notes += [_FEW_UNITS.format(unit)] if figures["accuracy"].low is None else []
        cells = {k: v for key, one in figures.items() for k, v in with_interval(key, one).items()}
        return cells | {"rater": name, "n": int(has.sum()), "unit": unit, "note": notes}

    yield row(
        BASELINE, np.full(len(truth), baseline), [f"It always answers {round(baseline, 2):g}"]
    )
    for observer in participants.observers_in(analysis):
        scores, sources = _scores(dimensions, partial(analysis.answers, observer), truth.items)
        if len(scores):
            notes = [f"Its scores come from {sources}", *_overlap(analysis, observer, seekers)]
            yield row(name_of(observer), scores.at(truth.items), notes)


def prediction_sentence(analysis: Analysis) -> str:
    """Say how often one observer matches the seekers' own scores, against the baseline.

    The observer is never chosen by how well they did. It is the reader's choice, or gold, or
    whoever rated the most.
    """
    rows = [row for row in shown_predictions(analysis) if row["rater"] != BASELINE and row["n"]]
    if not (rows := [row for row in rows if row["accuracy_gain"] is not None]):
        return ""
    row = max(rows, key=lambda row: ((row["rater"] == GOLD) != analysis.are_named, row["n"]))
    [observer] = [
        one for one in participants.observers_in(analysis) if name_of(one) == row["rater"]
    ]
    progress = progress_of(analysis, [observer, *participants.seekers_in(analysis)])
    who = quoted(observer.name) if observer else "gold" if progress.so_far else "Gold"
    gain = round(100 * row["accuracy_gain"])
    how = f"{counted(abs(gain), 'percentage point')} {'better' if gain > 0 else 'worse'}"
    hedge = doubt(row["accuracy_gain_low"], row["accuracy_gain_high"], progress)
    return (
        f"{'So far, ' * progress.so_far}{who} matches the seeker's own score in "
        f"{row['accuracy']:.0%} of {counted(row['n'], 'conversation')}: "
        f"{how if gain else 'no better'} than always giving the commonest answer{hedge}."
    )


def _tau(analysis: Analysis, a: Answers, b: Answers, dimension: AtLevel) -> Row | None:
    """Return the cells for Kendall's tau between two sets of answers, or None without overlap."""
    if not (paired := Paired.of(a, b, units_of(analysis))).n:
        return None
    if (tau := kendall(paired)).value is None:
        return {"dimension": dimension, "n": paired.n, "note": [_NO_VARIATION]}
    a = a[~np.isnan(b.at(a.items))]
    units = units_of(analysis).of(a.conversations)
    found = kendall_interval(tau.value, a.values, b.at(a.items), units, dimension.scale)
    return with_interval("kendall", found) | {
        "dimension": dimension,
        "n": paired.n,
        # Kendall's p assumes independent items, so it needs each item to be its own unit.
        "p": tau.p if paired.units == paired.n else None,
        "note": [_FEW_UNITS.format(units_of(analysis).name)] if found.low is None else [],
    }


def _scores(
    counting: list[AtLevel], answers_on: Callable[[AtLevel], Answers], among: Ints | None = None
) -> tuple[Answers, str]:
    """Return a score for each conversation, and a description of what the scores come from.

    A score is the mean over dimensions in each turn, and then over turns. Without ratings of turns,
    it is the mean of the ratings of the whole conversation.
    """
    turns = [one for one in counting if one.is_of_turns]
    ways = {
        "ratings of turns": [one for one in turns if one.key != _OVERALL],
        "ratings of the whole": [one for one in counting if not one.is_of_turns],
        "the overall rating of turns": [one for one in turns if one.key == _OVERALL],
    }
    scores, counts = NO_ANSWERS, Counter[str]()
    for way, dimensions in ways.items():
        each = [answers_on(dimension) for dimension in dimensions]
        found = conversation_means(mean_over(dimensions, each))
        is_wanted = True if among is None else np.isin(found.items, among)
        if len(found := found[~np.isin(found.items, scores.items) & is_wanted]):
            rated = sum(bool(len(own)) for own in each)
            part = f" on {rated} of {len(each)} dimensions" if rated < len(each) else ""
            counts[way + part] = len(found)
            scores = means_by(
                np.append(scores.items, found.items), np.append(scores.values, found.values)
            )
    if len(counts) == 1:
        return scores, next(iter(counts))
    return scores, listed(f"{way} ({counted(n, 'conversation')})" for way, n in counts.items())


def _overlap(analysis: Analysis, observer: Rater | None, seekers: list[Rater]) -> list[str]:
    """Warn if the observer's ratings include the seekers' own, through gold or a pooled rater."""
    if observer is None:
        are_in_gold = any(map(analysis.is_member, seekers))
        return ["Gold includes seekers' own ratings"] if are_in_gold else []
    notes = (analysis.notes_between(observer, seeker) for seeker in seekers if observer.pooled)
    return next(filter(None, notes), [])
