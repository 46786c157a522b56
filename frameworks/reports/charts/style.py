"""The colours, axes and data that the charts share.

The colours are Okabe and Ito's. For colour-blind readers, a shape or a label always says the same
as the colour.
"""

from collections.abc import Iterable
from typing import Any

import altair as alt

from frameworks.reports.analysis import Analysis
from frameworks.reports.display import title_of
from frameworks.reports.tables import TABLES, Row
from frameworks.reports.tables.table import DIMENSION_COLUMNS, printed

Chart = Any  # Altair has a class for each way of combining charts.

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


class Palette:
    def __init__(self, dark: bool) -> None:
        self.paper = "#1b2226" if dark else "#ffffff"
        self.ink = "#e6ecec" if dark else "#1b2628"
        self.grid = "#303b41" if dark else "#e6eae9"
        self.grey = "#93a1a5" if dark else "#6b7879"
        self.blue, self.orange = ("#56b4e9", "#e69f00") if dark else ("#0072b2", "#d55e00")
        self.series = [self.blue, self.orange, "#009e73", "#cc79a7", self.grey, self.ink]


def styled(chart: Chart, palette: Palette) -> Chart:
    text = {
        "labelColor": palette.ink,
        "titleColor": palette.ink,
        "labelFontSize": 12,
        "titleFontSize": 12,
    }
    lines = dict.fromkeys(("gridColor", "domainColor", "tickColor"), palette.grid)
    return chart.configure(
        background=palette.paper,
        font="Helvetica, Arial, sans-serif",
        view={"stroke": None},
        axis=text | lines | {"labelLimit": 260, "titleFontWeight": "normal"},
        legend=text | {"orient": "top", "labelLimit": 260},
        header=text | {"labelFontWeight": "bold", "labelLimit": 290},
    )


def rows_of(table: str, analysis: Analysis, needed: str) -> list[Row]:
    """Return a table's rows that have the `needed` figure, with titles in place of keys."""
    return [
        printed(row) | {c: title_of(analysis, row[c], row) for c in DIMENSION_COLUMNS if row.get(c)}
        for row in TABLES[table].rows([analysis])
        if row[needed] is not None
    ]


def chart_of(rows: Iterable[Row]) -> Chart:
    return alt.Chart({"values": list(rows)})


def distinct(rows: Iterable[Row], column: str) -> list[Any]:
    """Return a column's distinct values, in the order of their first appearance."""
    return list(dict.fromkeys(row[column] for row in rows))


def category_axis(rows: list[Row], column: str) -> alt.Y:
    return alt.Y(f"{column}:N", sort=distinct(rows, column), title=None)


def by_dimension(rows: list[Row]) -> alt.Facet:
    return alt.Facet("dimension:N", sort=distinct(rows, "dimension"), title=None)


def by_series(rows: list[Row], column: str, palette: Palette) -> dict[str, Any]:
    names = distinct(rows, column)
    return {
        "color": alt.Color(
            f"{column}:N", title=None, scale={"domain": names, "range": palette.series}
        ),
        "shape": alt.Shape(f"{column}:N", title=None, scale={"domain": names, "range": SHAPES}),
    }


def line_at(x: float, palette: Palette, dashed: bool = False) -> Chart:
    """Return a vertical line. It uses the data of the chart under it, as faceting requires."""
    mark = alt.Chart().mark_rule(color=palette.grey, strokeDash=[5, 4] if dashed else [1, 0])
    return mark.transform_aggregate(rows="count()").encode(x=alt.datum(x))
