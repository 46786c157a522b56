"""The cards of the pages under Results. Each gives an answer, its figure, and then its method."""

from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts
from frameworks.reports.output.display import Display
from frameworks.reports.output.finding_table import FindingTable
from frameworks.reports.output.shapes import Shape, shaped
from frameworks.reports.results import metrics, turns
from frameworks.reports.results.finding_sentences import Sentences
from frameworks.reports.results.grouping import Remark
from frameworks.reports.results.self_ratings import (
    leading_self_ratings,
    prediction,
    prediction_sentence,
    self_ratings,
    shown_predictions,
)
from frameworks.reports.table import ROWS_ON_A_PAGE, Row, Table


class Chart(NamedTuple):
    name: str
    dimension: str  # the only one that it draws, or empty
    version: str  # empty for a chart that is only offered as a download


@dataclass
class Card:
    """What admin/reports/result_card.html shows."""

    name: str
    sentences: Sentences
    downloads: dict[str, str]  # each table's name, and the label of its links
    chart: Chart | None = None
    figures: FindingTable | None = None
    table: Display | None = None
    # These are folded away with the method.
    more_table: Display | None = None
    more_downloads: dict[str, str] = field(default_factory=dict)
    more_chart: Chart | None = None


def chart_of(name: str, analysis: Analysis, is_shown: bool = True) -> Chart:
    version = charts.version(name, [analysis]) if is_shown else ""
    return Chart(name, analysis.only_dimension, version)


def _card(table: Table, headline: str, *details: str) -> Card:
    """Start a table's card. Without a `headline`, it is headed by the table's title."""
    sentences = Sentences(headline or table.title, [*details], [], [table.reading])
    return Card(table.name, sentences, {table.name: "Table"})


def of_turns(analysis: Analysis) -> list[Card]:
    cards = []
    if rows := turns.leading_rows(turns.course, analysis):
        card = _card(
            turns.course, turns.course_sentence(analysis), turns.whose_ratings(rows[0]["rater"])
        )
        card.chart = chart_of("course", analysis)
        card.more_table = _course_table(turns.steady(rows), analysis)
        cards.append(card)
    if not (rows := turns.leading_rows(turns.poor_turn, analysis)):
        cards += _for_scales(turns.poor_turn, analysis) if cards else []
    else:
        whose = turns.whose_ratings(rows[0]["rater"])
        card = _card(turns.poor_turn, turns.poor_turn_sentence(analysis), whose)
        labels = {"mean_with": "Mean with one", "mean_without": "Mean without"}
        shape = Shape(
            "dimension", "n with_poor_turn mean_with mean_without d_within", labels=labels
        )
        card.table = shaped(turns.poor_turn, rows, analysis, shape)
        if any(row["d_within"] is not None for row in rows):
            card.chart = chart_of("poor_turn", analysis, is_shown=False)
        cards.append(card)
    return cards


def _course_table(rows: list[Row], analysis: Analysis) -> Display:
    """Lay out `course` with a line for each place of a turn, whoever's turn it is."""
    labels = {"supporter_turn": "Speaker's turn"} if any(r["seeker_turn"] for r in rows) else {}
    lines = [
        row | {"supporter_turn": turns.place_in(row)[1], "title": _heading(row, analysis)}
        for row in rows
    ]
    lines.sort(key=itemgetter("supporter_turn"))
    shape = Shape(rows="supporter_turn", across="title dimension", figure="mean", labels=labels)
    return shaped(turns.course, lines, analysis, shape)


def _heading(row: Row, analysis: Analysis) -> str:
    """Return the title of the column that a row of `course` belongs in."""
    if row["option"] or row["seeker_turn"]:
        return turns.line_title(row, analysis)
    return turns.outcome_in(row, analysis).title


def _for_scales(table: Table, analysis: Analysis) -> list[Card]:
    """Return a card that says why a table for scales is empty, if the study has categories."""
    if not table.left_out(analysis):
        return []
    card = _card(table, "", table.why_empty(analysis))
    card.downloads = {}
    return [card]


def of_metrics(analysis: Analysis) -> list[Card]:
    cards = []
    if rows := metrics.metric_validity.all_rows(analysis):
        what = "Each figure is Spearman's rho between a metric and the ratings."
        card = _card(metrics.metric_validity, metrics.closest_metric(analysis), what)
        card.table = _without_remarks(metrics.metric_validity, rows, analysis, card)
        cards.append(card)
    elif metrics.measured_systems(analysis) and analysis.active_raters:
        cards += _for_scales(metrics.metric_validity, analysis)
    if rows := metrics.metrics_and_ratings.all_rows(analysis):
        card = _card(metrics.metrics_and_ratings, metrics.differing_metrics(analysis))
        card.table = _without_remarks(metrics.metrics_and_ratings, rows, analysis, card)
        card.more_downloads = {"metrics": "Metrics with their signatures"}
        if pairs := metrics.metric_pairs.all_rows(analysis):
            card.downloads["metric_pairs"] = "Differences"
        if 0 < len(pairs) <= ROWS_ON_A_PAGE:
            card.more_table = _without_remarks(metrics.metric_pairs, pairs, analysis, card)
            card.sentences.method.append(metrics.metric_pairs.reading)
        # Lead with this card if the other has no answer.
        cards.insert(len(cards) if metrics.closest_metric(analysis) else 0, card)
    return cards


def _without_remarks(table: Table, rows: list[Row], analysis: Analysis, card: Card) -> Display:
    """Lay out the table with only its cautions. Its other notes move to the card's method."""
    remarks = dict.fromkeys(
        note for row in rows for note in row["note"] if isinstance(note, Remark)
    )
    method = card.sentences.method
    method += [f"{note}." for note in remarks if f"{note}." not in method]
    plain = [row | {"note": [note for note in row["note"] if note not in remarks]} for row in rows]
    return shaped(table, plain, analysis)


def of_self_ratings(analysis: Analysis) -> list[Card]:
    cards = []
    rows = shown_predictions(analysis)
    # The first row is the baseline's. Alone, it is shown only if it says why there are no scores.
    if len(rows) > 1 or (rows and not rows[0]["n"]):
        card = _card(prediction, prediction_sentence(analysis))
        columns = "n accuracy accuracy_gain within_one spearman"
        shape = Shape("rater", columns, labels={"accuracy_gain": "Gain", "rater": "Observer"})
        card.table = shaped(prediction, rows, analysis, shape)
        cards.append(card)
    if rows := leading_self_ratings(analysis):
        has_one_seeker = len({row["rater_a"] for row in rows}) == 1
        lines = "dimension" if has_one_seeker else "rater_a dimension"
        card = _card(
            self_ratings, "", "Kendall's tau-b is 1 for the same order, and 0 for no link."
        )
        shape = Shape(rows=lines, across="rater_b", figure="kendall")
        card.table = shaped(self_ratings, rows, analysis, shape)
        cards.append(card)
    return cards or _for_scales(self_ratings, analysis)
