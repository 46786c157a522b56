"""Draws what the ratings show: their course over the turns, poor turns, and systems."""

import altair as alt

from frameworks.reliability.bootstrap import MIN_CONVERSATIONS
from frameworks.reports.analysis import Analysis
from frameworks.reports.charts.intervals import dots_with_bars, for_each_rater
from frameworks.reports.charts.style import (
    Chart,
    Palette,
    by_dimension,
    by_series,
    distinct,
    line_at,
    rows_of,
)
from frameworks.reports.tables import Row


def course(analysis: Analysis, palette: Palette) -> Chart:
    rows = [
        row | {"dimension": row["dimension"].removesuffix(", by turn")}
        for row in rows_of("course", analysis, "mean")
    ]
    if not rows:
        return None
    # A lone long conversation would otherwise draw the end of every line.
    enough = [row for row in rows if row["n"] >= MIN_CONVERSATIONS]
    caption = ""
    if 0 < len(enough) < len(rows):
        caption = f" Means of under {MIN_CONVERSATIONS} conversations are left out."
    rows = enough or rows
    last, first = max(row["supporter_turn"] for row in rows), rows[0]["rater"]
    ticks = list(range(1, last + 1, last // 9 + 1))
    x = alt.X(
        "supporter_turn:Q",
        title="Supporter's turn",
        scale={"zero": False, "nice": False, "padding": 10},
        axis={"values": ticks, "format": "d"},
    )
    title, scale = "Mean rating", {"domain": _scale_range(analysis), "nice": False}
    series = by_series(rows, "rater", palette)
    marks = alt.Chart().encode(x=x, y=alt.Y("mean:Q", title=title, scale=scale))
    # Bands for every rater would hide each other, so only the first series has one.
    is_first = alt.FieldEqualPredicate(field="rater", equal=first)
    band = (
        marks.transform_filter(is_first)
        .mark_area(color=palette.series[0], opacity=0.18)
        .encode(y=alt.Y("mean_low:Q", title=title, scale=scale), y2="mean_high:Q")
    )
    lines = marks.mark_line().encode(
        color=series["color"], strokeWidth=alt.condition(is_first, alt.value(4), alt.value(1.25))
    )
    dots = marks.mark_point(filled=True, size=45 if last < 15 else 15, opacity=1).encode(**series)
    chart = alt.layer(band, lines, dots, data={"values": rows}).properties(width=225, height=150)
    return chart.facet(by_dimension(rows), columns=4).properties(
        title=alt.Title(
            f"The band is the 95% interval for {first}.{caption}",
            orient="bottom",
            color=palette.ink,
            fontSize=12,
            fontWeight="normal",
        )
    )


def poor_turn(analysis: Analysis, palette: Palette) -> Chart:
    rows = rows_of("poor_turn", analysis, "d")
    if not rows:
        return None
    marks = dots_with_bars(
        rows, "d", "Cohen's d (95% interval)", "dimension", {"color": alt.value(palette.blue)}
    )
    return for_each_rater(marks + line_at(0, palette), rows)


def systems(analysis: Analysis, palette: Palette) -> Chart:
    rows = rows_of("systems", analysis, "mean")
    if not rows:
        return None
    marks = _side_by_side(rows, "mean", "Mean rating (95% interval)", palette)
    for layer in marks.layer:
        layer.encoding.x.scale = alt.Scale(domain=_scale_range(analysis), nice=False, padding=8)
    return for_each_rater(marks, rows)


def system_pairs(analysis: Analysis, palette: Palette) -> Chart:
    rows = [
        row | {"system": f"{row['system']} − {row['versus']}"}
        for row in rows_of("system_pairs", analysis, "difference")
    ]
    if not rows:
        return None
    marks = _side_by_side(rows, "difference", "Difference (95% interval)", palette)
    return for_each_rater(marks + line_at(0, palette), rows)


def _side_by_side(rows: list[Row], figure: str, title: str, palette: Palette) -> Chart:
    names = distinct(rows, "system")
    offset = alt.YOffset("system:N", sort=names)
    marks = dots_with_bars(
        rows, figure, title, "dimension", by_series(rows, "system", palette), yOffset=offset
    )
    return marks.properties(height=len(distinct(rows, "dimension")) * (18 + 11 * len(names)))


def _scale_range(analysis: Analysis) -> list[int]:
    points = [end for dimension in analysis.dimensions for end in dimension.scale]
    return [min(points), max(points)]
