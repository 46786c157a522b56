"""Draws the groups' means and differences, from the sources that their findings show.

Groups are ordered, and differences signed, as in the sentence of the leading finding. Points
and shares cannot use one axis, so a chart has either the scales or one category's options.
"""

from frameworks.models import GOLD
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import FIELD, JUDGE
from frameworks.reports.output.charts.grids import differences_grid
from frameworks.reports.output.charts.intervals import dots_with_bars
from frameworks.reports.output.charts.style import (
    NothingToDraw,
    Palette,
    Spec,
    by_series,
    category,
    chart,
    distinct,
    for_each,
    line_at,
    mark,
    minus,
    number,
)
from frameworks.reports.results.estimates_and_contrasts import contrasts, estimates
from frameworks.reports.results.finding import Finding, finding_of, findings_in, written
from frameworks.reports.results.outcomes import items_of
from frameworks.reports.table import Row, Table


@chart(estimates)
def estimates_chart(analysis: Analysis, palette: Palette) -> Spec:
    lead = _lead(analysis)
    rows = sorted(_rows(estimates, lead), key=lambda row: lead.ranked_groups.index(row["group"]))
    title = "Mean" if lead.source == FIELD else "Mean rating"
    scale: Spec = {"zero": False, "nice": False, "padding": 24}
    if lead.dimension.option:
        title, scale = f"Per cent of {items_of(lead.dimension)}", {"zero": True}
    x = number("mean", f"{title} (95% interval)", scale=scale)
    return _plots(rows, x, "group", lead, palette) | _caption(lead)


@chart(contrasts)
def contrasts_chart(analysis: Analysis, palette: Palette) -> Spec:
    if (lead := _lead(analysis)).has_many_groups:
        return _grid(lead, palette) | _caption(lead)
    rows, slope = _rows(contrasts, lead), f"Change for each unit of {lead.grouping.field}"
    for row in rows:
        row["pair"] = minus(row["group"], row["versus"]) if row["versus"] else slope
    title = rows[0]["pair"] if len(distinct(rows, "pair")) == 1 else "Difference"
    points = "percentage points" if lead.dimension.option else "points"
    unit = "" if lead.source == FIELD else f", in {points}"
    x = number("difference", f"{title}{unit} (95% interval)", scale={"nice": False, "padding": 24})
    return _plots(rows, x, "pair", lead, palette, line_at(0, palette)) | _caption(lead)


def _caption(lead: Finding) -> Spec:
    """Say which dimension the options belong to, and that the chart leaves out other dimensions."""
    texts = [f"{lead.dimension.category.title}."] if lead.dimension.category else []
    if any(one.dimension.category != lead.dimension.category for one in findings_in(lead.analysis)):
        which = "Other dimensions" if texts else "Questions with options"
        texts.append(f"{which} have charts of their own.")
    return {"title": {"text": " ".join(texts), "orient": "bottom", "offset": 12}} if texts else {}


def _name(one: Finding) -> str:
    return one.dimension.option_label or one.dimension.title


def _drawn(row: Row, *columns: str) -> Row:
    """Return these figures of the row as they are drawn, with a share in per cent."""
    return {c: row[c] and row[c] * (100 if row["option"] else 1) for c in columns}


def _lead(analysis: Analysis) -> Finding:
    if not (lead := finding_of(analysis)):
        raise NothingToDraw
    return lead


def _rows(table: Table, lead: Finding) -> list[Row]:
    """Return the rows to draw, each with the name of its `series` and its figure as `text`."""
    figure, rows = "mean" if table is estimates else "difference", []
    for one in lead.on_one_axis:
        for source in one.sources:
            names = {"dimension": _name(one), "series": one.label_of(source)}
            for row in one.rows(table, source):
                row = row if table is estimates else lead.oriented(row)
                rows.append(
                    {c: row.get(c) for c in ("group", "versus", "source")}
                    | _drawn(row, figure, f"{figure}_low", f"{figure}_high")
                    | names
                    | {"text": written(row, figure)}
                )
    if not rows:
        raise NothingToDraw
    return rows


def _plots(rows: list[Row], x: Spec, y: str, lead: Finding, palette: Palette, *lines: Spec) -> Spec:
    """Draw a plot for each dimension, with a line for each value of the column `y`.

    If `y` has only one value, the dimensions take its place in a single plot. If there is also only
    one dimension, the series do.
    """
    y = next((c for c in (y, "dimension") if len(distinct(rows, c)) > 1), "series")
    sources = {row["series"]: row["source"] for row in rows}
    colours = [_colour(source, lead, palette) for source in sources.values()]
    series = by_series(list(sources), "series", colours)
    if y != "dimension" and len(sources) == 1:
        rows = [row | {"dimension": f"{row['dimension']} ({row['series']})"} for row in rows]
    if y == "series" or (y != "dimension" and len(sources) == 1):
        series = {channel: own | {"legend": None} for channel, own in series.items()}
    place, count = category(rows, y), len(distinct(rows, y))
    if len({(row[y], row["dimension"]) for row in rows}) < len(rows):  # Series share a line.
        layers = dots_with_bars(x, place, series, yOffset=category(rows, "series"))
        height = count * (22 + 12 * len(sources))
    else:
        figures = mark("text", {"x": x, "y": place, "text": {"field": "text"}}, dy=-14)
        layers = [*dots_with_bars(x, place, series), figures]
        height = count * (56 if count < 5 else 38)
    plot = {"layer": [*layers, *lines], "width": 520, "height": height}
    if y == "dimension":
        return {"data": {"values": rows}, **plot}
    if len(distinct(rows, "dimension")) > 1:
        plot["width"] = 260
    return for_each("dimension", rows, plot, across=3)


def _colour(source: str, lead: Finding, palette: Palette) -> str:
    """Use the accent colour for the figure to report, and the warm one for a rater alone."""
    if source == lead.source and lead.is_reportable:
        return palette.accent
    return {JUDGE: palette.warm, GOLD: palette.grey}.get(source, palette.ink)


def _grid(lead: Finding, palette: Palette) -> Spec:
    """Draw a grid of the differences between groups, for each dimension."""
    findings = lead.on_one_axis
    rows = [
        {column: row[column] for column in ("group", "versus", "is_clear")}
        | _drawn(row, "difference")
        | {"dimension": f"{_name(one)} ({one.label_of(one.source)})"}
        for one in findings
        for row in map(lead.oriented, one.tested())
    ]
    if not rows:
        raise NothingToDraw
    title = ["Row minus column. A star: they differ, after Holm's correction."]
    if lead.dimension.option:
        title.append("Differences are in percentage points.")
    if any(one.progress().so_far for one in findings):
        title.append("These are the ratings so far, so a star needs 99.7%.")
    return differences_grid(rows, lead.ranked_groups, title, palette)
