"""Draws figures as dots, with their intervals as bars."""

from typing import Any

import altair as alt

from frameworks.reliability.verdict import AT_LEVEL, BELOW, UNDECIDED
from frameworks.reports.analysis import Analysis
from frameworks.reports.charts.style import (
    SHAPES,
    Chart,
    Palette,
    by_series,
    category_axis,
    distinct,
    line_at,
    rows_of,
)
from frameworks.reports.labels import VERDICTS
from frameworks.reports.tables import Row

_GAP = "Gap to the panel, in kappa (95% interval)"


def verdicts(analysis: Analysis, palette: Palette) -> Chart:
    rows = rows_of("verdicts", analysis, "gap_low")
    return _gaps(rows, "rater", analysis, palette).properties(width=560) if rows else None


def dimension_verdicts(analysis: Analysis, palette: Palette) -> Chart:
    rows = rows_of("dimension_verdicts", analysis, "gap_low")
    return for_each_rater(_gaps(rows, "dimension", analysis, palette), rows) if rows else None


def groups(analysis: Analysis, palette: Palette) -> Chart:
    rows = rows_of("groups", analysis, "alpha_interval")
    if not rows:
        return None
    offset = alt.YOffset("group:N", sort=distinct(rows, "group"))
    title = "Krippendorff's alpha, interval (95% interval)"
    marks = dots_with_bars(
        rows,
        "alpha_interval",
        title,
        "dimension",
        by_series(rows, "group", palette),
        yOffset=offset,
    )
    height = len(distinct(rows, "dimension")) * (14 + 9 * len(distinct(rows, "group")))
    return marks.properties(width=560, height=height)


def length_bias(analysis: Analysis, palette: Palette) -> Chart:
    rows = [
        row | {name: row[name] * 100 for name in ("slope", "slope_low", "slope_high")}
        for row in rows_of("length_bias", analysis, "slope")
    ]
    if not rows:
        return None
    colour = {"color": alt.value(palette.blue)}
    marks = dots_with_bars(
        rows, "slope", "Points per 100 words (95% interval)", "dimension", colour
    )
    return for_each_rater(marks + line_at(0, palette), rows)


def over_time(analysis: Analysis, palette: Palette) -> Chart:
    rows = [
        row | {"span": f"{row['first']}–{row['last']}"}
        for row in rows_of("over_time", analysis, "kappa_mean")
    ]
    if not rows:
        return None
    x = alt.X(
        "span:N",
        sort=alt.SortField("first"),
        title="Conversations, in the order rated",
        axis={"labelAngle": 0},
    )
    title = "Mean kappa with gold"
    marks = alt.Chart().encode(x=x, color=alt.value(palette.blue))
    line = marks.mark_line(point=True).encode(y=alt.Y("kappa_mean:Q", title=title))
    bars = marks.mark_rule().encode(
        y=alt.Y("kappa_mean_low:Q", title=title), y2="kappa_mean_high:Q"
    )
    chart = alt.layer(bars, line, data={"values": rows}).properties(width=560, height=180)
    return chart.facet(row=alt.Row("rater:N", title=None)).resolve_scale(x="independent")


def _gaps(rows: list[Row], column: str, analysis: Analysis, palette: Palette) -> Chart:
    worded = [row | {"verdict": VERDICTS[row["verdict"]]} for row in rows]
    names = [VERDICTS[verdict] for verdict in (AT_LEVEL, UNDECIDED, BELOW)]
    colours = [palette.blue, palette.grey, palette.orange]
    series = {
        "color": alt.Color("verdict:N", title=None, scale={"domain": names, "range": colours}),
        "shape": alt.Shape("verdict:N", title=None, scale={"domain": names, "range": SHAPES}),
    }
    lines = line_at(0, palette) + line_at(-analysis.study.margin, palette, dashed=True)
    return dots_with_bars(worded, "gap", _GAP, column, series) + lines


def dots_with_bars(
    rows: list[Row], figure: str, title: str, column: str, series: dict[str, Any], **more: Any
) -> Chart:
    marks = alt.Chart().encode(y=category_axis(rows, column), color=series["color"], **more)
    bars = marks.mark_rule(strokeWidth=1.5).encode(
        x=alt.X(f"{figure}_low:Q", title=title), x2=f"{figure}_high:Q"
    )
    dots = marks.mark_point(filled=True, size=70, opacity=1).encode(
        x=alt.X(f"{figure}:Q", title=title), **series
    )
    return alt.layer(bars, dots, data={"values": rows})


def for_each_rater(chart: Chart, rows: list[Row]) -> Chart:
    raters = distinct(rows, "rater")
    facet = alt.Facet("rater:N", sort=raters, title=None)
    return chart.properties(width=520 if len(raters) == 1 else 225).facet(facet, columns=4)
