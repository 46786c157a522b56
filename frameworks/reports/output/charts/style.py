"""What the charts share: how one is declared, and their colours, axes and data.

The colours are the product's, from static/css/attune.css. For colour-blind readers and for grey
print, whatever a colour shows is also shown by a shape, a label or its lightness.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import title_of
from frameworks.reports.output.latex import has_right_to_left
from frameworks.reports.table import DIMENSION_COLUMNS, Row, Table

# A Vega-Lite specification, or a part of one: https://vega.github.io/vega-lite/docs/
Spec = dict[str, Any]

FONT_FAMILY = "Helvetica, Arial, sans-serif"
LONGEST_LABEL = 46  # in characters
SHAPES = [
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "cross",
    "triangle-down",
    "triangle-left",
    "triangle-right",
]
_UNDEFINED = "Its figures are undefined, as happens if the ratings are too few or do not vary."


class NothingToDraw(Exception):
    """A chart has no figure to show. Without a message, the reason is that its table is empty."""


class Palette:
    def __init__(self, dark: bool) -> None:
        def either(light: str, in_dark: str) -> str:
            return in_dark if dark else light

        self.paper, self.ink = either("#ffffff", "#1b2226"), either("#1b2628", "#e6ecec")
        self.grid, self.quiet = either("#e6eae9", "#303b41"), either("#536264", "#a5b3b6")
        self.accent, self.warm = either("#0f6e73", "#6fcfcb"), either("#b8730a", "#f0c274")
        self.grey = either("#83908f", "#8796a0")
        others = either("#7a5ca8", "#b9a3e3"), either("#a8261c", "#ffa399")
        self.series = [self.accent, self.warm, self.grey, *others, self.ink]
        # From little to much. Text in `ink` can be read only on the first three.
        self.shades = [
            *(either("#f4f8f8", "#1f282c"), either("#c2e3e2", "#1a464b")),
            *(either("#5fb0b4", "#167075"), either("#1f7c86", "#3fa6a8")),
            either("#0a4955", "#97dcd8"),
        ]
        self.negative_shades = [either("#dcae5c", "#7a5a1e"), either("#f6e2b8", "#4a3a18")]


@dataclass(frozen=True)
class Chart:
    table: Table  # The chart has this table's name, and shows its figures.
    # Takes an analysis, or a sequence of them if the chart is `across_studies`. It returns a
    # specification, or a finished SVG.
    specify: Callable[[Any, Palette], Spec | str]
    across_studies: bool  # whether it puts several studies on one axis, as the published paper does


def chart(
    table: Table, across_studies: bool = False
) -> Callable[[Callable[[Any, Palette], Spec | str]], Chart]:
    """Decorate a function that returns a Vega-Lite specification, to make it the table's `Chart`.

    Remember to add the new chart to `CHARTS`.
    """
    return lambda specify: Chart(table, specify, across_studies)


def config(palette: Palette, font_size: int = 12) -> Spec:
    text = {
        "labelColor": palette.ink,
        "titleColor": palette.quiet,
        "labelFontSize": font_size,
        "titleFontSize": font_size,
        "titleFontWeight": "normal",
    }
    lines = {"gridColor": palette.grid, "domain": False, "ticks": False}
    # Shorten labels by characters and not by pixels. Measuring text is most of the cost of drawing,
    # and a limit in pixels triples the measuring.
    shortened = {"labelLimit": 0, "labelExpr": f"truncate(datum.label, {LONGEST_LABEL})"}
    return {
        "background": palette.paper,
        "font": FONT_FAMILY,
        "view": {"stroke": None, "step": 2 * font_size + 4},
        "axis": text | lines | shortened | {"labelPadding": 8, "titlePadding": 10},
        "axisQuantitative": {"labelColor": palette.quiet, "tickCount": 5},
        "legend": text | {"orient": "top", "labelLimit": 260, "columnPadding": 16},
        "header": text | {"labelFontWeight": "bold", "labelLimit": 290},
        "text": {"fontSize": font_size, "color": palette.ink},
        "title": {"fontSize": font_size, "fontWeight": "normal", "color": palette.quiet},
    }


def rows_of(
    table: Table, analysis: Analysis, needed: str, part: list[Row] | None = None
) -> list[Row]:
    """Return a table's rows that have the `needed` figure, with titles in place of keys.

    If there are none, raise `NothingToDraw`. Pass a `part` of the rows if only that is drawn.
    """
    columns, every = [*table.brief, needed], table.all_rows(analysis) if part is None else part
    rows = [
        {column: row[column] for column in columns}
        | {c: title_of(analysis, row[c], row) for c in DIMENSION_COLUMNS if row.get(c)}
        for row in every
        if row[needed] is not None
    ]
    if not rows:
        raise NothingToDraw(_UNDEFINED if every else "")
    return rows


def minus(first: str, second: str) -> str:
    """Write a subtraction of two names, so that it reads from the left in any script.

    Two right-to-left names would swap places, so each is wrapped in Unicode's isolate marks.
    """
    names = (f"\u2068{one}\u2069" if has_right_to_left(one) else one for one in (first, second))
    return " − ".join(names)


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """Return a column's distinct values, in the order of their first appearance."""
    return list(dict.fromkeys(row[column] for row in rows))


def mark(shape: str, encoding: Spec, **style: Any) -> Spec:
    return {"mark": {"type": shape, **style}, "encoding": encoding}


def dots(encoding: Spec, size: int = 90) -> Spec:
    return mark("point", encoding, filled=True, size=size, opacity=1)


def number(column: str, title: str | list[str] | None, **more: Any) -> Spec:
    return {"field": column, "type": "quantitative", "title": title, **more}


def category(rows: list[Row], column: str, **more: Any) -> Spec:
    """Encode a column's values in the order of their first appearance."""
    order = distinct(rows, column)
    return {"field": column, "type": "nominal", "sort": order, "title": None, **more}


def by_series(names: list[str], column: str, colours: list[str]) -> Spec:
    """Give each of the `names` in this column a colour and a shape."""
    field = {"field": column, "type": "nominal", "title": None}
    return {
        "color": field | {"scale": {"domain": names, "range": colours}},
        "shape": field | {"scale": {"domain": names, "range": SHAPES}},
    }


def for_each(column: str, rows: list[Row], plot: Spec, across: int) -> Spec:
    """Draw the plot once for each value of the column, with `across` of them side by side."""
    facet = category(rows, column)
    return {"data": {"values": rows}, "facet": facet, "spec": plot, "columns": across}


def line_at(x: float, palette: Palette, dashed: bool = False) -> Spec:
    """Return a layer that draws a vertical line at `x`.

    A layer in a faceted chart must use that chart's data. So the data is aggregated to one row, and
    the line is drawn once.
    """
    dash = [5, 4] if dashed else [1, 0]
    line = mark("rule", {"x": {"datum": x}}, color=palette.grey, strokeDash=dash)
    return line | {"transform": [{"aggregate": [{"op": "count", "as": "rows"}]}]}
