"""Builds `course` and `poor_turn`, the tables about single turns, and puts them into words."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from django.db.models import QuerySet

from frameworks.models import GOLD, Conversation, Dimension, Role, When
from frameworks.reliability.answers import ITEM_BASE, NO_ANSWERS, Answers, Floats, Ints, Units
from frameworks.reliability.group_estimates import GroupEstimates, Observed, Result
from frameworks.reliability.intervals import MIN_UNITS
from frameworks.reliability.means import TwoGroups, cohens_d, d_within_raters, means_by
from frameworks.reliability.pseudo_units import Scale
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.fields import as_answers, fields_of
from frameworks.reports.data.in_progress import Progress, progress_of
from frameworks.reports.data.levels import AtLevel, higher_is_better
from frameworks.reports.data.participants import ALL_RATERS, PARTICIPANTS, Series, series_of
from frameworks.reports.data.units import units_of
from frameworks.reports.results.outcomes import condition_of, is_averaged
from frameworks.reports.table import Row, Table, table, with_interval
from frameworks.studies.questionnaires.content import Content
from frameworks.wording import figure, quoted

ALL_DIMENSIONS = "Mean of the dimensions"
_ROLES = Role.SUPPORTER.value, Role.SEEKER.value
_PLACES_A_BATCH = 200
_MOST_TURNS = 40  # With more turns than this, a line of single turns is too jagged to read.
_MOST_SPANS = 15
_WITHOUT_TEXT = "Conversations without text are left out"
_NUMBER = re.compile(r"-?\d+(\.\d+)?")

_Turns = tuple[Ints, Ints]  # the conversations with a rated turn, and those with a poor turn


@table(
    title="Ratings over the turns",
    reading="The mean rating of a speaker's first turn, their second, and so on. An option's mean "
    "is its share. Only the longer conversations reach the later turns, so a trend "
    "may come from which are left.",
    columns="rater dimension option supporter_turn seeker_turn n mean note",
    last_in_files="option seeker_turn",
    intervals="mean",
    empty="This needs ratings of single turns, in conversations with text.",
    needs_study=True,
    uses_set_aside=True,
    only_for="conversation",
)
def course(analysis: Analysis) -> Iterator[Row]:
    for series in series_of(analysis):
        yield from _course(series)


def course_in_spans(analysis: Analysis) -> tuple[list[Row], int]:
    """Return the rows of `course` for the chart and its sentence, and how many turns each spans.

    In long conversations a row spans several turns, from its own to `until`. Each conversation
    counts once in a span, with the mean of its turns there. Only the leading rater has rows on
    options.
    """
    leading = leading_rows(course, analysis)

    def drawn(given: Analysis, width: int) -> Iterator[Row]:
        for series in series_of(given) if leading else ():
            yield from _course(series, width, with_options=series.name == leading[0]["rater"])

    def in_spans(width: int) -> list[Row]:
        return course.part(analysis, ("spans", width), partial(drawn, width=width))

    rows, width = in_spans(1), 1
    shown = *steady(leading), *steady(rows)
    # A line's last span ends at the last turn that has a rating in that line.
    ends = dict(sorted((_line_of(row), place_in(row)[1]) for row in rows))
    if (longest := max((place_in(row)[1] for row in shown), default=0)) > _MOST_TURNS:
        rows = in_spans(width := 5 * math.ceil(longest / _MOST_SPANS / 5))
    untils = (min(place_in(row)[1] + width - 1, ends[_line_of(row)]) for row in rows)
    return [row | {"until": until} for row, until in zip(rows, untils, strict=True)], width


def _line_of(row: Row) -> tuple[str, ...]:
    """Return what the rows of one line in the chart of `course` have in common."""
    return row["rater"], row["dimension"], row["option"] or "", place_in(row)[0]


def _course(series: Series, width: int = 1, with_options: bool = True) -> list[Row]:
    analysis = series.analysis

    def rows() -> Iterator[Row]:
        for dimension in analysis.amounts if with_options else analysis.scales:
            if roles := list(filter(dimension.is_asked_of, _ROLES)):
                yield from _course_on(series, dimension, roles, width)

    key = "course", series.name, *series.raters, width, with_options
    return analysis.once_a_revision(key, lambda: list(rows()))


def _course_on(series: Series, dimension: AtLevel, roles: list[str], width: int) -> Iterator[Row]:
    analysis, answers = series.analysis, series.answers(dimension)
    numbers = [_places(analysis, role).at(answers.items) for role in roles]
    notes = [_WITHOUT_TEXT] if np.isnan(numbers).all(axis=0).any() else []
    if condition := condition_of(analysis, dimension):
        notes.append(f"It counts only where it was asked, {condition}")
    for role, own in zip(roles, numbers, strict=True):
        spans = _means_in_spans(answers, own, width)
        for number, mean in _means_by_place(spans, units_of(analysis), dimension):
            yield with_interval("mean", mean) | {
                "n": mean.n,
                "rater": series.name,
                "dimension": dimension,
                f"{role}_turn": number,
                "note": [*mean.notes, *notes],
            }


def _means_in_spans(answers: Answers, numbers: Floats, width: int) -> Answers:
    """Return each conversation's mean in each span of turns, under the span's first number."""
    is_placed = ~np.isnan(numbers)
    firsts = (numbers[is_placed].astype(np.int64) - 1) // width * width + 1
    placed = answers[is_placed]
    return means_by(placed.conversations * ITEM_BASE + firsts, placed.values)


def _means_by_place(
    answers: Answers, units: Units, dimension: AtLevel
) -> Iterator[tuple[int, Result]]:
    """Yield each distinct number of a turn, with the mean of the answers that have that number.

    Estimating many places together is far quicker. But that cost grows with the square of their
    count, so they are taken in batches.
    """
    numbers = answers.items % ITEM_BASE
    every = np.unique(numbers)
    for start in range(0, len(every), _PLACES_A_BATCH):
        places = every[start : start + _PLACES_A_BATCH]
        is_in = (numbers >= places[0]) & (numbers <= places[-1])
        observed = Observed(
            answers.values[is_in],
            places.searchsorted(numbers[is_in]),
            units.of(answers.conversations[is_in]),
            scale=dimension.scale,
            is_share=bool(dimension.option),
        )
        yield from zip(map(int, places), GroupEstimates(observed, len(places)).means, strict=True)


def place_in(row: Row) -> tuple[str, int]:
    """Return whose turn a row of `course` is about, and its place among that speaker's turns."""
    return next((role, row[f"{role}_turn"]) for role in _ROLES if row[f"{role}_turn"])


def outcome_in(row: Row, analysis: Analysis) -> AtLevel:
    """Return the scale or option that a row of `course` is about."""
    found = analysis.dimension(f"{row['dimension']}={row['option'] or ''}", row["level"])
    assert found is not None
    return found


def line_title(row: Row, analysis: Analysis) -> str:
    """Name the scale or option in a row of `course`, with its speaker if that could be in doubt."""
    dimension, (role, _) = outcome_in(row, analysis), place_in(row)
    whose = "" if dimension.speaker == Role.SUPPORTER else f" ({role})"
    return dimension.title.removesuffix(", by turn") + whose


@table(
    title="The effect of a poor turn",
    reading="A conversation has a poor turn if any rating of a supporter's turn is in the worst "
    "quarter of its scale: 2 or less from 1 to 5. The effect is how much lower such conversations "
    "are rated "
    "as a whole, in standard deviations. Go by d within raters, which compares each rater's own "
    "conversations. Cohen's d also grows when some raters are harsh throughout. Both show a link, "
    "not a cause. For participants, each scale that they answer after a chat, such as engagement, "
    "is an outcome too.",
    columns="rater dimension n with_poor_turn mean_with mean_without d_within d note",
    intervals="d_within d",
    last_in_files="d_within",
    empty="This needs a scale that is asked of every turn of the supporter, and ratings of the "
    "same conversations as a whole.",
    uses_set_aside=True,
    is_for_scales=True,
    only_for="conversation",
)
def poor_turn(analysis: Analysis) -> Iterator[Row]:
    for series in series_of(analysis):
        yield from _poor_turn(series)


def _poor_turn(series: Series) -> Iterator[Row]:
    analysis = series.analysis
    wholes = [dimension for dimension in analysis.dimensions if dimension.is_of_whole]
    if len(wholes) == len(analysis.dimensions):
        return
    given = [dimension for dimension in wholes if any(map(len, series.each(dimension)))]
    several = series.raters if len(series.raters) > 1 else []
    each = [series, *(replace(series, raters=[rater]) for rater in several)]
    turns = [_rated_and_poor(one) for one in each]
    if not len(turns[0][0]):
        return
    outcomes: list[tuple[Dimension | str, list[Answers], Scale | None]] = [
        (dimension, [one.answers(dimension) for one in each], dimension.scale)
        for dimension in given
    ]
    of_whole = {"rater": series.name, "level": "conversation"}
    averaged = list(filter(is_averaged, given))
    if len({dimension.scale for dimension in averaged}) > 1:
        yield of_whole | {"dimension": ALL_DIMENSIONS, "note": ["Undefined: the scales differ"]}
    elif len(averaged) > 1:
        means = [mean_over(averaged, [*map(one.answers, averaged)]) for one in each]
        outcomes.insert(0, (ALL_DIMENSIONS, means, averaged[0].scale))
    if series.name == PARTICIPANTS:
        outcomes += [(name, [own] * len(each), None) for name, own in _asked_after(analysis)]
    for name, answers, scale in outcomes:
        yield (of_whole | {"dimension": name} | _effect(answers, turns, units_of(analysis), scale))


def _asked_after(analysis: Analysis) -> Iterator[tuple[str, Answers]]:
    """Yield the name and values of each numeric item or score in the after-chat questionnaires."""
    if not analysis.study.has_chats:
        return
    fields = fields_of(analysis)
    for questionnaire in analysis.study.questionnaires.filter(when=When.AFTER_CHAT):
        content = Content(questionnaire.document)
        numeric = [item.key for item in content.compared_items if item.type in ("scale", "number")]
        for name in (*numeric, *content.scores):
            # Skip values that are not numbers. Imported metadata may use the same name for any
            # text.
            given = fields.get(name, {}).items()
            if own := {pk * ITEM_BASE: float(x) for pk, x in given if _NUMBER.fullmatch(x)}:
                yield name, as_answers(own)


def _places(analysis: Analysis, role: str) -> Answers:
    """Number this speaker's turns in each conversation from 1, not counting the other's turns."""
    name, snapshot = f"{role} turns", analysis.snapshot
    read = partial(snapshot.from_texts, name, analysis.study, partial(_numbered, role))
    return analysis.once_a_revision(name, read)


def _numbered(role: str, conversations: QuerySet[Conversation]) -> Answers:
    ordinals = {}
    for pk, turns in conversations.values_list("pk", "turns").iterator():
        own = (number for number, turn in enumerate(turns, 1) if turn["role"] == role)
        for ordinal, number in enumerate(own, 1):
            ordinals[pk * ITEM_BASE + number] = ordinal
    return as_answers(ordinals)


def _rated_and_poor(series: Series) -> _Turns:
    """Return the conversations with a rated turn, and those with a poor turn.

    A turn is poor if it is rated in the worst quarter of the scale: on SENSE-7, 2 or less. The
    seeker's turns do not count. Nor does a question with `only_if`, which would let only the turns
    with a certain earlier answer be poor.
    """
    rated, poor = [NO_ANSWERS.items], [NO_ANSWERS.items]
    always_asked = (one for one in series.analysis.dimensions if not one.only_if)
    for dimension in (one for one in always_asked if one.is_asked_of(Role.SUPPORTER)):
        low, high = dimension.scale
        for own in series.each(dimension):
            if dimension.is_asked_of(Role.SEEKER):
                own = own[np.isnan(_places(series.analysis, Role.SEEKER.value).at(own.items))]
            is_poor = higher_is_better(own.values, dimension) <= low + (high - low) / 4
            rated.append(own.conversations)
            poor.append(rated[-1][is_poor])
    return np.unique(np.concatenate(rated)), np.unique(np.concatenate(poor))


def _split(outcomes: list[Answers], turns: list[_Turns], units: Units) -> tuple[TwoGroups, Ints]:
    """Split the outcomes into conversations without a poor turn and those with one.

    Also return, for each value, the index of the entry in `outcomes` that it came from.
    """
    values, is_fine, of_units = [], [], []
    for outcome, (rated, poor) in zip(outcomes, turns, strict=True):
        own = outcome.in_conversations(rated)
        values.append(own.values)
        is_fine.append(~np.isin(own.conversations, poor))
        of_units.append(units.of(own.conversations))
    groups = TwoGroups(np.concatenate(values), np.concatenate(is_fine), np.concatenate(of_units))
    return groups, np.arange(len(values)).repeat([*map(len, values)])


def _effect(outcomes: list[Answers], turns: list[_Turns], units: Units, scale: Scale | None) -> Row:
    """Return the cells that compare conversations with and without a poor turn.

    In `outcomes` and `turns`, the first entry is for the series as a whole. If the series is a mean
    of raters, an entry for each rater follows.
    """
    groups, _ = _split(outcomes[:1], turns[:1], units)
    without, with_one = groups.values[groups.is_first], groups.values[~groups.is_first]
    # For a single rater, the within-rater d is the ordinary d.
    d = within = cohens_d(groups, scale)
    if d.value is not None and turns[1:]:
        # Each rater's own ratings decide which turns are poor.
        within = d_within_raters(groups, *_split(outcomes[1:], turns[1:], units), scale)
    enough, notes = f"{MIN_UNITS} {units.name}s", []
    if min(len(without), len(with_one)) < 2:
        notes = ["Undefined: it needs 2 conversations with a poor turn, and 2 without"]
    elif d.value is None:
        notes = ["Undefined: no variation within the groups"]
    elif d.low is None:
        notes = [f"No interval: a group has under {enough}"]
    elif within.low is None:
        notes = [
            f"No interval within raters: each group needs {enough} from raters who rated "
            "conversations both with and without a poor turn"
        ]
    figures = with_interval("d", d) | with_interval("d_within", within)
    return figures | {
        "n": len(groups.values),
        "with_poor_turn": len(with_one),
        "mean_with": float(with_one.mean()) if len(with_one) else None,
        "mean_without": float(without.mean()) if len(without) else None,
        "note": notes,
    }


def mean_over(dimensions: Sequence[Dimension], each: Sequence[Answers]) -> Answers:
    """Return each item's mean over these dimensions, reversing those on which higher is worse."""
    items = np.concatenate([NO_ANSWERS.items, *(own.items for own in each)])
    values = map(higher_is_better, (own.values for own in each), dimensions)
    return means_by(items, np.concatenate([NO_ANSWERS.values, *values]))


def leading_rows(of: Table, analysis: Analysis) -> list[Row]:
    """Return the rows of the rater that the reader chose, or by default of the first series.

    The table is `course` or `poor_turn`. The other raters' rows are not calculated.
    """
    rows_of: Callable[[Series], Iterable[Row]] = _course if of is course else _poor_turn

    def leading(given: Analysis) -> Iterator[Row]:
        named = [rater.name for rater in given.only or () if given.are_named]
        every = list(series_of(given))
        chosen = [series for name in named for series in every if series.name == name]
        return iter(next(filter(None, (list(rows_of(one)) for one in (*chosen, *every))), []))

    return of.part(analysis, "leading", leading)


def steady(rows: list[Row]) -> list[Row]:
    """Drop the rows of `course` that rest on few conversations, unless all of them do.

    Otherwise a single long conversation would decide how the ratings end.
    """
    return [row for row in rows if row["n"] >= MIN_UNITS] or rows


def whose_ratings(name: str) -> str:
    """Say in a sentence whose ratings the series of this name holds."""
    return {
        GOLD: "These are the gold ratings.",
        PARTICIPANTS: "These are the participants' own ratings.",
        ALL_RATERS: "This is the mean of the raters.",
    }.get(name, f"These are the ratings of {quoted(name)}.")


def course_sentence(analysis: Analysis) -> str:
    """Give the first and last turns' means on one scale or option. It claims no trend.

    Of a category's options, it takes the commonest.
    """
    if not (leading := leading_rows(course, analysis)):
        return ""
    rows = steady([r for r in course_in_spans(analysis)[0] if r["rater"] == leading[0]["rater"]])
    key = _leading_row(rows, analysis)["dimension"]
    lines = defaultdict(list)
    for row in (row for row in rows if row["dimension"] == key):
        lines[row["option"] or "", place_in(row)[0]].append(row)
    role = next(iter(lines))[1]
    sizes = {line: round(sum(r["mean"] * r["n"] for r in own), 9) for line, own in lines.items()}
    own = lines[max(sorted(line for line in lines if line[1] == role), key=sizes.__getitem__)]
    first, last = own[0], own[-1]
    what, digits = "the mean rating", "z.2f"
    if first["option"]:
        what, digits = f"the share of {quoted(outcome_in(first, analysis).option_label)}", ".0%"
    means = f"{first['mean']:{digits}} at the {role}'s {_turns_in(first)}"
    if last is not first:
        means += f", and {last['mean']:{digits}} at {_turns_in(last)}"
    start = "So far, on" if _progress(analysis, first).so_far else "On"
    return f"{start} {_label(analysis, key)}, {what} is {means}."


def _turns_in(row: Row) -> str:
    """Name the turn or turns of a row from `course_in_spans`."""
    first, last = place_in(row)[1], row["until"]
    return f"turn {first}" if first == last else f"turns {first} to {last}"


def poor_turn_sentence(analysis: Analysis) -> str:
    """Say how conversations with a poor turn are rated, on an outcome chosen beforehand."""
    if not (rows := [r for r in leading_rows(poor_turn, analysis) if r["d_within"] is not None]):
        return ""
    row = _leading_row(rows, analysis)
    d, low, high = (row[f"d_within{end}"] for end in ("", "_low", "_high"))
    name = "the mean of the dimensions"
    if row["dimension"] != ALL_DIMENSIONS:
        name = _label(analysis, row["dimension"])
    way = "alike" if not round(d, 2) else "lower" if d > 0 else "higher"
    interval = "no interval" if low is None else f"{figure(low)} to {figure(high)}"
    claim = f"{name}, conversations with a poor turn are rated {way}: d is {figure(d)} ({interval})"
    progress = _progress(analysis, row)
    return f"{'So far, on' if progress.so_far else 'On'} {claim}{doubt(low, high, progress)}."


def doubt(low: float | None, high: float | None, progress: Progress) -> str:
    """Return the clause that ends a claim whose 95% interval is not enough to declare it.

    While ratings are arriving, no 95% interval is enough, since a reader could stop on a lucky day.
    """
    if low is None or high is None or low <= 0 <= high:
        return ", which may be chance"
    return ", but ratings are still arriving" if progress.so_far else ""


def _leading_row(rows: list[Row], analysis: Analysis) -> Row:
    """Return the first row on the primary dimension. Without any, return the first of all."""
    key = analysis.primary and analysis.primary.key
    return next((row for row in rows if row["dimension"] == key), rows[0])


def _label(analysis: Analysis, key: str) -> str:
    """Return a dimension's label. A questionnaire's item has only its name."""
    return found.label if (found := analysis.dimension(key)) else quoted(key)


def _progress(analysis: Analysis, row: Row) -> Progress:
    series = next(one for one in series_of(analysis) if one.name == row["rater"])
    return progress_of(analysis, series.raters)
