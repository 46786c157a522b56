"""Lays out the table under the result of Preferences: each question's win rates."""

from collections import defaultdict

from frameworks.reports.labels import CORRECTED, titles_listed
from frameworks.reports.output.display import shown
from frameworks.reports.output.finding_table import Cell, FindingTable
from frameworks.reports.results.finding import FEW_GROUPS
from frameworks.reports.results.grouping import Remark, without_count
from frameworks.reports.results.preferred import Preferred, interval_of, percent


def preference_table(lead: Preferred) -> FindingTable:
    """Give each question a line, and the leading one a line for each of its sources.

    Many systems do not fit side by side, so then the table is turned, and each system has a line.
    """
    each = lead.on_each_dimension
    grid = [[Cell("Dimension" if each[1:] else "Ratings"), *_headings(lead)]]
    for one in each:
        is_leading = one.dimension == lead.dimension
        for source in one.sources if is_leading else [one.source]:
            heading = Cell(label := one.label_of(source))
            if each[1:]:
                below = "" if label == lead.label_of(lead.source) else label
                heading = Cell(one.dimension.title, below, "" if is_leading else one.dimension.name)
            if source == one.source and not lead.has_two_systems:
                clear = f"{len(one.clear_wins):,} of {len(one.means(source)):,} comparisons clear"
                heading = heading._replace(below=", ".join(filter(None, [heading.below, clear])))
            is_lead = is_leading and source == one.source and bool(each[1:] or one.sources[1:])
            cells = heading, *_figures(lead, one, source)
            grid.append([cell._replace(is_lead=is_lead) for cell in cells])
    notes = _notes(lead)
    if lead.has_two_systems and any(one.clear_wins for one in each):
        notes.insert(0, "A star marks a clear preference.")
    if len(lead.ranked) > FEW_GROUPS:
        grid[0][0] = Cell("System")
        grid = [list(line) for line in zip(*grid, strict=True)]
    return FindingTable(grid[0], grid[1:], notes)


def _headings(lead: Preferred) -> list[Cell]:
    if lead.has_two_systems:
        rate = Cell(lead.ranked[0], "win rate, 95% interval")
        return [rate, Cell("Pairs", "wins, ties or splits, losses"), Cell("Adjusted p")]
    return [Cell(one, "mean win rate") for one in lead.ranked]


def _figures(lead: Preferred, one: Preferred, source: str) -> list[Cell]:
    """Return the cells under `_headings`, for one source on one question."""
    if lead.has_two_systems:
        [row] = one.of_system(lead.ranked[0], source)
        about = "about " * (source == CORRECTED)
        return [
            Cell(percent(row["win_rate"]) + "*" * row["is_clear"], interval_of(row)),
            Cell(f"{row['n']:,}", about + "{wins}, {ties}, {losses}".format(**row)),
            Cell((shown(row, "p_adjusted") or "–") if source == one.source else ""),
        ]
    rates = one.mean_rates(source)
    return [Cell(percent(rates[system]) if system in rates else "–") for system in lead.ranked]


def _notes(lead: Preferred) -> list[str]:
    """List the cautions that only other questions have, each with those questions' titles."""

    def cautions(one: Preferred) -> dict[str, None]:
        notes = (note for row in one.means(one.source) for note in row["note"])
        return dict.fromkeys(without_count(note) for note in notes if not isinstance(note, Remark))

    said, about = cautions(lead), defaultdict(list)
    for one in lead.on_each_dimension:
        for note in (note for note in cautions(one) if note not in said):
            about[note].append(one.dimension.title)
    return [f"{titles_listed(titles)}: {note}." for note, titles in about.items()]
