"""Lays out the table under a finding: each dimension's figures, with the finding's sign."""

from collections import defaultdict
from typing import NamedTuple

from frameworks.reports.data.levels import AtLevel
from frameworks.reports.labels import titles_listed
from frameworks.reports.output.charts.style import minus
from frameworks.reports.output.display import shown
from frameworks.reports.results.estimates_and_contrasts import contrasts, estimates
from frameworks.reports.results.finding import Finding, written
from frameworks.reports.results.finding_sentences import sentences_on
from frameworks.reports.results.grouping import Remark, without_count
from frameworks.reports.results.sources import NOT_ALWAYS_ASKED
from frameworks.reports.table import Row

_MOST_PAIRS_NAMED = 3


class Cell(NamedTuple):
    text: str
    below: str = ""  # in small print, such as an interval
    dimension: str = ""  # the name of the dimension that this heading links to
    is_lead: bool = False  # whether the cell belongs to the figures that the sentence is about


class FindingTable(NamedTuple):
    headings: list[Cell]
    lines: list[list[Cell]]  # Each begins with its own heading.
    notes: list[str]


def finding_table(lead: Finding) -> FindingTable:
    """Give each scale and option a line, and the lead finding a line for each of its sources.

    Many groups do not fit side by side, so then the table is turned, and each group has a line.
    """
    each, headings = lead.on_each_dimension, _headings(lead)
    if len(each) == 1:
        parts = [(Cell(lead.label_of(source)), lead, source) for source in lead.sources]
    else:
        parts = [
            (_heading_of(one, source, lead), one, source)
            for one in each
            for source in (
                one.sources if one.dimension.name == lead.dimension.name else [one.source]
            )
        ]
    grid = [[Cell("Ratings" if len(each) == 1 else "Dimension"), *headings]]
    for heading, one, source in parts:
        is_lead = len(parts) > 1 and one.dimension.name == lead.dimension.name
        cells = heading, *_figures(lead, one, source)
        grid.append([cell._replace(is_lead=is_lead and source == one.source) for cell in cells])
    if lead.has_many_groups:
        grid[0][0] = Cell(lead.grouping.field)
        grid = [list(line) for line in zip(*grid, strict=True)]
    notes = _notes(lead)
    if any(cell.text.endswith("*") for line in grid[1:] for cell in line[1:]):
        notes.insert(0, "A star marks a clear difference.")
    if lead.compares and any(one.dimension.option for one in each):
        notes.append("Differences in shares are in percentage points (pp).")
    return FindingTable(grid[0], grid[1:], notes)


def _heading_of(one: Finding, source: str, lead: Finding) -> Cell:
    """Name a dimension, and whose ratings the line rests on if they are not the lead finding's."""
    remarks = ["higher is worse"] if one.dimension.higher_is_worse else []
    if (label := one.label_of(source)) != lead.label_of(lead.source):
        remarks.append(label)
    is_choice = not lead.analysis.outcome and one.dimension.name != lead.dimension.name
    return Cell(one.dimension.title, "; ".join(remarks), one.dimension.name if is_choice else "")


def _headings(lead: Finding) -> list[Cell]:
    are_shares = sorted({bool(one.dimension.option) for one in lead.on_each_dimension})
    figure = " or ".join("share" if is_share else "mean" for is_share in are_shares)
    if not lead.compares:
        return [Cell(figure.capitalize(), "95% interval"), Cell("Conversations")]
    if lead.grouping.x is not None:
        return [Cell("Change for each unit", "95% interval"), Cell("Adjusted p")]
    means = [Cell(group, "" if lead.has_many_groups else figure) for group in lead.ranked_groups]
    if lead.has_one_contrast:
        return [*means, Cell(minus(*lead.ranked_groups), "95% interval"), Cell("Adjusted p")]
    return [*means, Cell("Highest − lowest"), Cell("Clear differences")]


def _figures(lead: Finding, one: Finding, source: str) -> list[Cell]:
    """Return the cells under `_headings`, for one source on one dimension.

    Only a finding's own source is tested. The others are there to compare it with.
    """
    means = {row["group"]: row for row in one.rows(estimates, source)}
    if not lead.compares:
        [row] = means.values()
        return [_with_interval(row, "mean"), Cell(f"{row['n']:,}")]
    groups = lead.ranked_groups if lead.grouping.x is None else []
    cells = [Cell(written(means[group], "mean") if group in means else "–") for group in groups]
    is_tested = source == one.source
    if not (rows := one.tested() if is_tested else one.rows(contrasts, source)):
        return [*cells, Cell("–"), Cell("")]
    if lead.has_one_contrast:
        p = (shown(rows[0], "p_adjusted") or "–") if is_tested else ""
        return [*cells, _with_interval(lead.oriented(rows[0]), "difference"), Cell(p)]
    widest = max(rows, key=lambda row: abs(row["difference"]))
    gap = _with_unit(widest | {"difference": abs(widest["difference"])}, "difference")
    return [*cells, Cell(gap), _clear_pairs(one, rows) if is_tested else Cell("")]


def _with_unit(row: Row, figure: str) -> str:
    return written(row, figure) + ("\u00a0pp" if row["option"] and figure == "difference" else "")


def _with_interval(row: Row, figure: str) -> Cell:
    has_ends = row[f"{figure}_low"] is not None
    ends = [written(row, f"{figure}_{end}") for end in ("low", "high") if has_ends]
    return Cell(_with_unit(row, figure) + ("*" if row.get("is_clear") else ""), " to ".join(ends))


def _clear_pairs(one: Finding, rows: list[Row]) -> Cell:
    if all(row["p_adjusted"] is None for row in rows):
        return Cell("not tested")
    clear = [one.oriented(row) for row in rows if row["is_clear"]]
    if len(clear) > _MOST_PAIRS_NAMED or (clear and one.has_many_groups):
        return Cell(f"{len(clear):,} of {len(rows):,} pairs")
    return Cell("\n".join(f"{row['group']} above {row['versus']}" for row in clear) or "none")


def _notes(lead: Finding) -> list[str]:
    """List the cautions that the sentences have not given, each with the dimensions it is about."""
    sentences, about = sentences_on(lead), defaultdict(list)
    said = {without_count(one) for one in sentences.cautions} if sentences else set()
    for one in lead.on_each_dimension:
        rows = one.rows(contrasts if one.compares else estimates, one.source)
        notes = (note for row in rows for note in row["note"] if not isinstance(note, Remark))
        for note in dict.fromkeys(without_count(note) for note in dict.fromkeys(notes)):
            about[note].append(one.dimension)
        if one.is_uncorrectable:
            about[f"A judge cannot be corrected, as {NOT_ALWAYS_ASKED}"].append(one.dimension)
    return [
        f"{note}." if len(own) == len(lead.on_each_dimension) else f"{_titles(own)}: {note}."
        for note, own in about.items()
        if note not in said
    ]


def _titles(outcomes: list[AtLevel]) -> str:
    """List these scales and options. A category stands for its options if all of them are here."""
    named = (
        one.category if one.category and set(one.category.each_option) <= set(outcomes) else one
        for one in outcomes
    )
    return titles_listed(one.title for one in dict.fromkeys(named))
