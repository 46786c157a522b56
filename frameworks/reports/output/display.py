"""Lays out a table for people to read, on a page, in the HTML report, in LaTeX and as text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from frameworks.metrics.kinds import KINDS
from frameworks.models import Metric
from frameworks.reports.agreement.heatmap import shown_and_hidden
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import (
    JUDGE,
    MEAN_OF_ALL,
    SOURCES,
    VERDICTS,
    column_label,
    digits_for,
    of_items,
    raters_listed,
)
from frameworks.reports.results import outcomes
from frameworks.reports.results.sources import is_judge
from frameworks.reports.table import DIMENSION_COLUMNS, Row, Table
from frameworks.wording import counted

_RATER_COLUMNS = ("rater", "rater_a", "rater_b")
# Columns that only one type of question fills.
_OF_CATEGORIES = ["option", "alpha_nominal", "fleiss_kappa", "gwet_ac1"]
_OF_SCALES = [
    *("alpha_interval", "alpha_ordinal", "icc_2_1", "icc_2_k", "gwet_ac2", "se", "p", "spearman"),
    *("threshold", "f1_binary", "score", "reversed", "mean", "sd", "gold_sd", "points_used"),
]
_DETAIL = re.compile(r" \([^()]*\)$")


class Entry(NamedTuple):
    text: str
    interval: str
    is_number: bool
    # Only a cell of a matrix has the rest. See `shapes.Shape`.
    tone: str = ""
    link: str = ""
    words: str = ""
    marks: str = ""


@dataclass
class Display:
    """A table with rounded figures, each beside its interval, and with numbered footnotes."""

    table: Table
    headings: list[tuple[str, bool]]  # each column's label, and whether it holds numbers
    lines: list[tuple[Row, list[Entry], list[str]]]  # each row, its cells and its footnote marks
    notes: list[str]
    signatures: list[str]
    legend: str = ""
    # The number of leading columns that LaTeX repeats when it splits a wide table into parts. With
    # 0, the table is never split.
    labels: int = 0
    is_matrix: bool = False


def row_by_row(table: Table, rows: Sequence[Row], by_slug: dict[str, Analysis]) -> Display:
    # Put the rows of “mean of all” last. That mean mixes LLM judges with people, so it should not
    # be the first figure that a reader sees.
    rows = sorted(rows, key=lambda row: row.get("rater") == MEAN_OF_ALL)
    columns = [
        c
        for c in _in_use(table.brief, rows)
        if c not in ("note", "signature") and not c.endswith(("_low", "_high"))
    ]
    if len(by_slug) > 1:
        columns.insert(0, "study")
    if not set(columns) & {*DIMENSION_COLUMNS}:  # A dimension's title already names its level.
        columns = _with_level(columns, rows)
    numeric = {column: is_numeric(column, rows) for column in columns}
    notes, marks = footnotes([row.get("note", []) for row in rows])
    lines = []
    for row, own in zip(rows, marks, strict=True):
        analysis = by_slug[row["study"]]
        entries = [Entry(worded(analysis, row, c), _interval(row, c), numeric[c]) for c in columns]
        lines.append((row, entries, own))
    is_outcome = "source" in columns and any(one.outcome for one in by_slug.values())
    names = {"dimension": "outcome"} if is_outcome else {}
    headings = [(column_label(names.get(c, c)), numeric[c]) for c in columns]
    if len(by_slug) == 1 and not table.is_of_singles:
        [only] = by_slug.values()
        headings = [(of_items(label, only.study), is_number) for label, is_number in headings]
    return Display(table, headings, lines, notes, signatures(rows), table.remark(*by_slug.values()))


def _in_use(columns: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Drop the empty columns that belong to a type of question that the rows are not about."""

    def empty(names: list[str]) -> set[str]:
        return {name for name in names if all(row.get(name) is None for row in rows)}

    unused = empty(_OF_CATEGORIES)
    if len(unused) < len(_OF_CATEGORIES):
        unused |= empty(_OF_SCALES)
    unused |= empty(["seeker_turn"])
    return [c for c in columns if c.removesuffix("_low").removesuffix("_high") not in unused]


def worded(analysis: Analysis, row: Row, column: str) -> str:
    """Return a cell's text, with words in place of codes and keys."""
    text = shown(row, column)
    if column == "verdict":
        return VERDICTS[text]
    if column == "source":
        if text == JUDGE and not analysis.is_model(row["rater"]):
            return "One rater"
        label = SOURCES[text]
        return label if is_judge(analysis, row["rater"]) else label.replace("Judge", "Rater")
    if column == "option" and text:
        option = analysis.dimension(f"{row['dimension']}={text}", row.get("level") or "")
        return option.option_label if option else text
    if column == "dimension" and not text:
        return "All"
    if column.startswith("dimension") or column == "most_disputed":
        names = row[column] if column == "dimensions_below" else [text]
        titles = [title_of(analysis, name, row) for name in names]
        return ("; " if any("," in title for title in titles) else ", ").join(titles)
    return text


def _interval(row: Row, column: str) -> str:
    ends = [shown(row, f"{column}_{end}") for end in ("low", "high")]
    return " to ".join(ends) if all(ends) else ""


def footnotes(notes_by_row: Sequence[Sequence[str]]) -> tuple[list[str], list[list[str]]]:
    """Return the distinct footnotes, and each row's marks that refer to them.

    Notes that differ only in a closing detail in brackets share one footnote, and the detail moves
    into the mark, as in "2 (54%)". Otherwise a study with many raters would have hundreds of
    footnotes.
    """
    stems = {note: _DETAIL.sub("", note) for note in set(chain.from_iterable(notes_by_row))}
    wordings, numbers = Counter(stems.values()), dict[str, int]()

    def mark(note: str) -> str:
        shared = stems[note] if wordings[stems[note]] > 1 else note
        number = numbers.setdefault(shared.removesuffix("."), len(numbers) + 1)
        return f"{number}{note.removeprefix(shared)}"

    marks = [[mark(note) for note in notes] for notes in notes_by_row]
    return list(numbers), marks


def signatures(rows: Sequence[Row]) -> list[str]:
    named = (f"{row['metric']}: {row['signature']}" for row in rows if row.get("signature"))
    return list(dict.fromkeys(named))


def title_of(analysis: Analysis, name: str, row: Row) -> str:
    """Return the title that people read for a dimension that this row names."""
    level = row.get("level") or ""
    if analysis.outcome and "source" in row:
        return next(one.title for one in outcomes.chosen(analysis) if one.asked_of == level)
    if entry := analysis.dimension(name, level):
        return entry.title
    other = analysis.dimension(name)
    if other is None:
        return name
    return f"{other.label}, by turn" if level == "turn" else other.label


def _with_level(columns: list[str], rows: Sequence[Row]) -> list[str]:
    """Add the `level` column, but only if some row is about ratings of turns."""
    if "level" in columns or not any(row.get("level") == "turn" for row in rows):
        return columns
    after = max((at for at, name in enumerate(columns) if name in DIMENSION_COLUMNS), default=0)
    return [*columns[: after + 1], "level", *columns[after + 1 :]]


def shown(row: Row, column: str) -> str:
    """Round a value for reading. CSV, JSON and XLSX keep full precision instead."""
    if (value := row.get(column)) is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if column == "p" or column.startswith("p_") or column.endswith("_p"):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if "source" in row and (figure := column.partition("_")[0]) in ("mean", "difference"):
        return format(value, digits_for(row, row[figure]))
    if row.get("metric") and column.startswith(("value", "difference")):
        kind = KINDS.get(row["metric"].partition("@")[0])
        if kind is None or row["signature"] == Metric.IMPORTED:
            return f"{value:z.3f}" if 0.01 <= abs(value) < 1e9 or not value else f"{value:.3g}"
        return f"{value:z.{kind.decimals}f}"
    return f"{value:z.{5 if column.startswith('slope') else 2}f}"


def is_numeric(column: str, rows: Sequence[Row]) -> bool:
    return not any(isinstance(row[column], str | bool | list) for row in rows)


def statement(analysis: Analysis) -> str:
    """Return the sentences that say which ratings, gold and weights a table rests on."""
    facts, partial = analysis.provenance, analysis.gold.partial_count
    demo = f" (made up and {analysis.study.demo_ratings})" if analysis.study.is_demo else ""
    conversations = counted(analysis.conversation_count, analysis.study.item_word)
    raters = raters_listed(analysis.active_raters, 7)
    rests = f" ({partial:,} of its values rest on part of the panel)" if partial else ""
    sentences = [
        f"{analysis.study.slug}{demo}: "
        + (f"{conversations}, rated by {raters}." if raters else "no ratings count yet."),
        f"Left out: {facts.left_out}." if facts.left_out else "",
        f"Gold: {analysis.gold.caption}{rests}.",
        analysis.provenance.versions_note,
        analysis.added_options.note(analysis.categories),
        analysis.gold.members_needed_note,
        analysis.gold_overlap_warnings,
        _weights(analysis),
        f"Attune {facts.version}, ratings checksum {facts.checksum}.",
    ]
    return " ".join(filter(None, sentences))


def _weights(analysis: Analysis) -> str:
    quadratic = f"Quadratic weights, {analysis.spacing} spacing"
    if not analysis.categories:
        return f"{quadratic}."
    return f"{quadratic}; categories are unweighted." if analysis.scales else "Unweighted."


def text_lines(table: Table, rows: list[Row], analyses: Sequence[Analysis]) -> list[str]:
    """Return the table as aligned plain text, under its title and `statement`."""
    rows, hidden = _without_hidden_raters(rows, analyses)
    columns = _with_level(_in_use(table.brief, rows), rows)
    if len(analyses) > 1:
        columns.insert(0, "study")
    padded = []
    for column in sorted(columns, key="note".__eq__):
        cells = [column, *(" ".join(shown(row, column).split()) for row in rows)]
        width, pad = max(map(len, cells)), str.rjust if is_numeric(column, rows) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    body = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
    lines = [table.title, *map(statement, analyses), ""]
    if rows:
        remark = table.remark(*analyses)
        lines += [*body, *(["", remark] if remark else [])]
    else:
        lines.append(table.why_empty(*analyses))
    if hidden:
        advice = "Use --format csv to see every row"
        if analyses[0].study.pk:  # `attune score` has no --rater.
            advice += ", or --rater NAME to see one rater"
        fewer = of_items("fewer conversations", analyses[0].study)
        lines += ["", f"Hidden: {counted(hidden, 'rater')} with {fewer}. {advice}."]
    return lines


def _without_hidden_raters(rows: list[Row], analyses: Sequence[Analysis]) -> tuple[list[Row], int]:
    """Drop the rows about raters whom the web pages hide. Also return how many raters that is.

    Nobody is hidden if the reader chose raters, or if no row would be left.
    """
    hidden = {
        (analysis.study.slug, rater.name)
        for analysis in analyses
        if analysis.only is None
        for rater in set(analysis.raters).difference(shown_and_hidden(analysis)[0])
    }
    named = [hidden & {(row["study"], row.get(c)) for c in _RATER_COLUMNS} for row in rows]
    kept = [row for row, raters in zip(rows, named, strict=True) if not raters]
    return (kept, len(set().union(*named))) if kept else (rows, 0)
