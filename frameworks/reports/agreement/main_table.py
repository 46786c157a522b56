"""Builds `summary`, the main table: the heat map's figures, with a row for each dimension.

Its columns depend on the raters. `output/main_table.py` lays it out for a paper.
"""

import json
from collections.abc import Iterator
from dataclasses import replace

from frameworks.models import GOLD, Rater, match_key
from frameworks.reports.agreement.heatmap import (
    MOST_PAIRS,
    PAIR,
    HeatMap,
    Line,
    heat_map,
    kappa_lines,
    shown_and_hidden,
)
from frameworks.reports.data.analysis import Analysis, too_early
from frameworks.reports.table import NO_OVERLAP, Row, table

_DASH = "–"
_MOST_RATERS = 45  # with a column against gold on a page. A larger crowd gets Summary's choice.


def highlighted(analysis: Analysis) -> Rater | None:
    """Return the rater whom the reader picked out, if this study has one of that name."""
    name = match_key(analysis.highlight.strip())
    return next((r for r in (*analysis.raters, *analysis.uncounted) if r.name == name), None)


def figures_of(analysis: Analysis, for_a_page: bool = True) -> HeatMap:
    """Return the study's heat map, with a line for the highlighted rater.

    The regular raters whom Summary has no room for are added. Without `for_a_page`, there is no
    limit on their number, and no pair is left out for space.
    """
    picked = highlighted(analysis)
    if analysis.are_named:
        wanted = analysis.chosen(analysis.raters)
    else:
        wanted, regular = shown_and_hidden(analysis)[0], analysis.regular_raters
        if not for_a_page or len(regular) <= _MOST_RATERS:
            wanted = [*wanted, *regular]
    only = sorted({*wanted, *([picked] if picked else ())}, key=lambda rater: rater.pk)
    names_pairs = analysis.are_named and not analysis.members
    chosen = replace(analysis, only=only, highlight=picked.name if picked else "")
    found = heat_map(chosen, has_every_pair=names_pairs or not for_a_page)
    if names_pairs:
        return replace(found, pairs=[one for one in found.pairs if set(one.raters) & set(only)])
    is_large = len(analysis.members) > 1 and not 0 < len(found.pairs) <= MOST_PAIRS
    if picked and analysis.is_member(picked) and is_large:
        # The panel is too large for a page to show its pairs, so give the member this figure.
        [own] = kappa_lines(analysis, [(None, picked)])
        cautions = "Scored against the gold of the other members", own.caution
        own = replace(own, caution="; ".join(filter(None, cautions)))
        return replace(found, with_gold=[own, *found.with_gold])
    return found


def n_of(found: HeatMap, at: int) -> int:
    """Return the n of the dimension at this index: that of alpha, or without one the largest."""
    of_alpha = found.alphas[0].cells[at].n if found.alphas else 0
    return of_alpha or max((line.cells[at].n for line in found.lines), default=0)


def lacks_pairs(found: HeatMap) -> bool:
    """Tell whether the raters of the main alpha are too many for each pair to have a column."""
    if not found.alphas or not found.alphas[0].has_overlap:
        return False
    group = set(found.alphas[0].raters)
    return not any(group.issuperset(line.raters) for line in found.pairs)


@table(
    title="Agreement between raters",
    reading="Alpha is the agreement within the panel, or without one among the raters of a kind. "
    "Each further column is the kappa of two raters, or of a rater with gold. Both are 1 for "
    "perfect agreement, and 0 for agreement no better than chance.",
    columns="dimension n alpha alpha_low alpha_high alpha_among measure note",
    empty=NO_OVERLAP,
)
def summary(analysis: Analysis) -> Iterator[Row]:
    found = figures_of(analysis, for_a_page=False)
    named = {_column_name(line, analysis): line for line in (*found.pairs, *found.with_gold)}
    named |= {f"alpha_{line.raters[0].kind}": line for line in found.alphas[1:]}
    alpha = {"alpha": found.alphas[0]} if found.alphas else {}
    for at, dimension in enumerate(analysis.dimensions if analysis.active_raters else ()):
        n = n_of(found, at)
        row: Row = {"dimension": dimension, "n": n, "measure": analysis.measure}
        notes = [] if alpha else ["No alpha: it needs two members, or two raters of one kind"]
        if not dimension.has_mean:
            kappas = " and kappas are unweighted" if analysis.measure == "kappa" else ""
            notes.append(f"Categories: alpha is nominal{kappas}")
        for name, line in (alpha | named).items():
            cell = line.cells[at]
            row[name] = cell.value
            own = [
                f"n is {cell.n:,}" if cell.n != n else "",
                *too_early(cell.conversations, cell.n, cell.units),
            ]
            notes += [f"{name}: {note}" for note in (*own, cell.note, line.caution) if note]
            if name == "alpha":
                row |= {"alpha_low": cell.low, "alpha_high": cell.high, "alpha_among": line.label}
        yield row | {"note": notes if n else ["No overlap"]}


def _column_name(line: Line, analysis: Analysis) -> str:
    """Name a pair's column by its two sides, such as gold and a rater, with a dash between.

    The dash sets it apart from the fixed columns, even for a rater called "n". A name with a dash
    or a quotation mark of its own is quoted, so that two pairs never get the same column.
    """
    # Sort the names, so that a pair has one column in every study. F1 depends on their order.
    is_symmetric = line.kind == PAIR and analysis.measure == "kappa"
    return f" {_DASH} ".join(
        json.dumps(name, ensure_ascii=False) if _DASH in name or '"' in name else name
        for name in (sorted(line.names) if is_symmetric else line.names)
    )


def header_of(rows: list[Row]) -> list[str]:
    """List the columns of these rows of `summary`. The kappas follow alpha, with gold's last."""
    fixed = list(summary.header)
    more = dict.fromkeys(name for row in rows for name in row if name not in fixed)
    own = sorted(more, key=lambda name: (_DASH not in name, name.startswith(f"{GOLD} {_DASH}")))
    after = fixed.index("alpha") + 1
    return [*fixed[:after], *own, *fixed[after:]]
