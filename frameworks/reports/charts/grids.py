"""Draws the heat maps: raters against gold, and correlations among dimensions."""

from typing import Any

import altair as alt

from frameworks.reports.analysis import Analysis
from frameworks.reports.charts.style import (
    Chart,
    Palette,
    category_axis,
    chart_of,
    distinct,
    rows_of,
)
from frameworks.reports.labels import MEASURES
from frameworks.reports.tables import Row
from frameworks.wording import quoted


def gold(analysis: Analysis, palette: Palette) -> Chart:
    rows = rows_of("gold", analysis, analysis.measure)
    scale = {"scheme": "blues", "domain": [0, 1], "clamp": True}
    title = [MEASURES[analysis.measure], f"with the gold set {quoted(str(analysis.gold_set))}"]
    return _grid(rows, "dimension", "rater_b", analysis.measure, title, scale)


def correlations(analysis: Analysis, palette: Palette) -> Chart:
    """Draw the correlations in gold, or in the ratings of the one chosen rater."""
    rows = rows_of("correlations", analysis, "pearson")
    if not rows:
        return None
    whose = rows[-1 if len(analysis.only or ()) == 1 else 0]["rater"]
    own = [row for row in rows if row["rater"] == whose]
    scale = {"scheme": "blueorange", "domain": [-1, 1], "reverse": True}
    return _grid(own, "dimension_a", "dimension_b", "pearson", [f"Pearson's r, {whose}"], scale)


def _grid(
    rows: list[Row], x: str, y: str, figure: str, title: list[str], scale: dict[str, Any]
) -> Chart:
    if not rows:
        return None
    across = alt.X(f"{x}:N", sort=distinct(rows, x), title=None, axis={"labelAngle": -30})
    cells = chart_of(rows).encode(x=across, y=category_axis(rows, y))
    shade = alt.Color(
        f"{figure}:Q", title=title, scale=scale, legend={"orient": "right", "titleLimit": 260}
    )
    ink = alt.condition(f"abs(datum.{figure}) > 0.7", alt.value("white"), alt.value("black"))
    squares = cells.mark_rect(stroke="#8888", strokeWidth=0.5).encode(color=shade)
    numbers = cells.mark_text(fontSize=12).encode(
        text=alt.Text(f"{figure}:Q", format=".2f"), color=ink
    )
    return (squares + numbers).properties(width={"step": 64}, height={"step": 30})
