"""What the charts share: how one is declared, and their colours, axes and data.

The colours come from Okabe and Ito's palette. For colour-blind readers, whatever a colour shows is
also shown by a shape or a label.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import title_of
from frameworks.reports.output.latex import has_right_to_left
from frameworks.reports.table import DIMENSION_COLUMNS, Row, Table

# A Vega-Lite specification, or a part of one: https://vega.github.io/vega-lite/docs/
Spec = dict[str, Any]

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


class NothingToDraw(Exception):
    pass


class Palette:
    def __init__(self, dark: bool) -> None:
        self.paper = "#1b2226" if dark else "#ffffff"
        self.ink = "#e6ecec" if dark else "#1b2628"
        self.grid = "#303b41" if dark else "#e6eae9"
        self.grey = "#93a1a5" if dark else "#6b7879"
        self.blue, self.orange = ("#56b4e9", "#e69f00") if dark else ("#0072b2", "#d55e00")
        self.series = [self.blue, self.orange, "#009e73", "#cc79a7", self.grey, self.ink]


@dataclass(frozen=True)
class Chart:
    table: Table  # The chart has this table's name, and shows its figures.
    # Takes an analysis, or a sequence of them if the chart is `across_studies`.
    specify: Callable[[Any, Palette], Spec]
    across_studies: bool  # whether it puts several studies on one axis, as the published paper does


def chart(
    table: Table, across_studies: bool = False
) -> Callable[[Callable[[Any, Palette], Spec]], Chart]:
    """Decorate a function that returns a Vega-Lite specification, to make it the table's `Chart`.

    Remember to add the new chart to `CHARTS`.
    """
    return lambda specify: Chart(table, specify, across_studies)


def config(palette: Palette) -> Spec:
    text = {
        "labelColor": palette.ink,
        "titleColor": palette.ink,
        "labelFontSize": 12,
        "titleFontSize": 12,
    }
    lines = dict.fromkeys(("gridColor", "domainColor", "tickColor"), palette.grid)
    # Shorten labels by characters and not by pixels. Measuring text is most of the cost of drawing,
    # and a limit in pixels triples the measuring.
    shortened = {"labelLimit": 0, "labelExpr": "truncate(datum.label, 46)"}
    return {
        "background": palette.paper,
        "font": "Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "axis": text | lines | shortened | {"titleFontWeight": "normal"},
        "legend": text | {"orient": "top", "labelLimit": 260},
        "header": text | {"labelFontWeight": "bold", "labelLimit": 290},
    }


def rows_of(table: Table, analysis: Analysis, needed: str) -> list[Row]:
    """Return a table's rows that have the `needed` figure, with titles in place of keys.

    If there are none, raise `NothingToDraw`.
    """
    columns = [*table.brief, needed]
    rows = [
        {column: row[column] for column in columns}
        | {c: title_of(analysis, row[c], row) for c in DIMENSION_COLUMNS if row.get(c)}
        for row in table.all_rows(analysis)
        if row[needed] is not None
    ]
    if not rows:
        raise NothingToDraw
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


def dots(encoding: Spec, size: int = 70) -> Spec:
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
    faceted = {"data": {"values": rows}, "facet": facet, "spec": plot, "columns": across}
    plots = len(facet["sort"])
    if plots <= across or plots % across == 0:
        return faceted
    # The last row is not full, so shared x axes would be far below some of the plots. Give each
    # plot its own axis, and write the axis title once, under them all.
    plot = deepcopy(plot)
    xs = [layer["encoding"]["x"] for layer in plot.get("layer", [plot])]
    for x in xs:
        x["axis"] = x.get("axis", {}) | {"title": None}
    header = {"titleOrient": "bottom", "titleFontWeight": "normal", "titlePadding": 6}
    return faceted | {
        "facet": facet | {"title": xs[0]["title"], "header": header},
        "spec": plot,
        "resolve": {"axis": {"x": "independent"}},
    }


def line_at(x: float, palette: Palette, dashed: bool = False) -> Spec:
    """Return a layer that draws a vertical line at `x`.

    A layer in a faceted chart must use that chart's data. So the data is aggregated to one row, and
    the line is drawn once.
    """
    dash = [5, 4] if dashed else [1, 0]
    line = mark("rule", {"x": {"datum": x}}, color=palette.grey, strokeDash=dash)
    return line | {"transform": [{"aggregate": [{"op": "count", "as": "rows"}]}]}
