"""Draws the line charts: agreement over time, ratings by turn, and plans by study size."""

from frameworks.reliability.intervals import MIN_UNITS
from frameworks.reports.agreement.planning import plan
from frameworks.reports.agreement.profiles import over_time
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.charts.style import (
    NothingToDraw,
    Palette,
    Spec,
    by_series,
    chart,
    distinct,
    dots,
    for_each,
    mark,
    number,
    rows_of,
)
from frameworks.reports.results.turns import (
    course,
    course_in_spans,
    leading_rows,
    line_title,
    place_in,
    steady,
)
from frameworks.reports.table import Row
from frameworks.wording import counted

_PLANNED = {
    "verdict": ("chance", "Chance of being found at the panel's level"),
    "alpha": ("half_width", "Half of alpha's 95% interval"),
    "contrast": ("half_width", "Half of a difference's 95% interval, in points"),
}


@chart(course)
def course_chart(analysis: Analysis, palette: Palette) -> Spec:
    if not (leading := leading_rows(course, analysis)):
        raise NothingToDraw
    first, (every, span) = leading[0]["rater"], course_in_spans(analysis)
    caption = f" Each point is the mean of {span} turns." if span > 1 else ""
    # Shares jump from turn to turn, so several raters' lines would hide each other.
    found = [row for row in every if row["rater"] == first or not row["option"]]
    rows = [_point_of_course(row, analysis) for row in found]
    kept = steady([row for row in rows if row["rater"] == first])
    kept += [row for row in steady(rows) if row["rater"] != first]
    if len(kept) < len(rows):
        caption += f" Means of under {MIN_UNITS} conversations are left out."
    rows = kept
    last = max(row["until"] for row in rows)
    ticks = range(1, last + 1, last // 9 + 1) if span == 1 else range(0, last + 1, 5 * span)
    x = number(
        "turn",
        "Speaker's turn" if any(row["seeker_turn"] for row in found) else "Supporter's turn",
        scale={"zero": span > 1, "nice": False, "padding": 10},
        axis={"values": list(ticks), "format": "d"},
    )
    if has_shares := any(row["option"] for row in found):
        y = number("mean", None)
        caption = f" An option's line is its share, in per cent.{caption}"
    else:
        ends = [end for dimension in analysis.scales for end in dimension.scale]
        y = number("mean", "Mean rating", scale={"domain": [min(ends), max(ends)], "nice": False})
    series = by_series(distinct(rows, "rater"), "rater", palette.series)
    # Bands for every rater would hide each other, so only the first series has one.
    is_first = {"field": "rater", "equal": first}
    edges = {"x": x, "y": y | {"field": "mean_low"}, "y2": {"field": "mean_high"}}
    band = mark("area", edges, color=palette.series[0], opacity=0.18)
    width = {"condition": {"test": is_first, "value": 3}, "value": 1}
    lines = mark("line", {"x": x, "y": y, "color": series["color"], "strokeWidth": width})
    means = dots({"x": x, "y": y} | series, size=45 if last < 15 else 15)
    layers = [band | {"transform": [{"filter": is_first}]}, lines, means]
    if any(row["mean_low"] is not None for row in rows if row["rater"] == first):
        caption = f"The band is the 95% interval for {first}.{caption}"
    title = {"text": caption.strip(), "orient": "bottom", "offset": 12}
    plot = {"layer": layers, "width": 225, "height": 130}
    axes = {"resolve": {"scale": {"y": "independent"}}} if has_shares else {}
    return for_each("dimension", rows, plot, across=4) | {"title": title} | axes


def _point_of_course(row: Row, analysis: Analysis) -> Row:
    times = 100 if row["option"] else 1
    figures = {c: row[c] and row[c] * times for c in ("mean", "mean_low", "mean_high")}
    middle = (place_in(row)[1] + row["until"]) // 2
    place = {"dimension": line_title(row, analysis), "turn": middle}
    return {"rater": row["rater"], "n": row["n"], "until": row["until"]} | place | figures


@chart(over_time)
def over_time_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = [
        row | {"span": f"{row['first']}–{row['last']}"}
        for row in rows_of(over_time, analysis, "kappa_mean")
    ]
    x = {
        "field": "span",
        "type": "nominal",
        "sort": {"field": "first"},
        "title": f"{analysis.study.item_word.capitalize()}s, in the order rated",
        "axis": {"labelAngle": 0},
    }
    title, shared = "Mean kappa with gold", {"x": x, "color": {"value": palette.accent}}
    ends = {"y": number("kappa_mean_low", title), "y2": {"field": "kappa_mean_high"}}
    means = shared | {"y": number("kappa_mean", title)}
    layers = [mark("rule", shared | ends), mark("line", means), dots(means, size=55)]
    plot = {"layer": layers, "width": 560, "height": 180}
    return for_each("rater", rows, plot, across=1) | {"resolve": {"scale": {"x": "independent"}}}


@chart(plan)
def plan_chart(analysis: Analysis, palette: Palette) -> Spec:
    """Draw the chance of success, or the precision, against the number of conversations.

    The chart shows one goal and one dimension: the reader's choice, or by default the first.
    """
    found = rows_of(plan, analysis, "half_width")
    goal, dimension = found[0]["goal"], found[0]["dimension"]
    rows = [row for row in found if (row["goal"], row["dimension"]) == (goal, dimension)]
    for row in rows:
        judge = " and a judge" if row["judge"] else ""
        row["design"] = counted(row["raters_each"], "rater") + judge
    column, title = _PLANNED[goal]
    if goal == "contrast" and analysis.difference:
        column, title = "chance", f"Chance of detecting a difference of {analysis.difference:g}"
    scale = {"scale": {"domain": [0, 1]}, "axis": {"format": ".0%"}} if column == "chance" else {}
    axes = {"x": number("conversations", "Conversations"), "y": number(column, title, **scale)}
    series = by_series(distinct(rows, "design"), "design", palette.series)
    layers = [mark("line", axes | {"color": series["color"]}), dots(axes | series, size=55)]
    return {"data": {"values": rows}, "layer": layers, "width": 560, "height": 300}
