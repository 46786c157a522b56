"""Draws the heat maps: raters against gold, correlations, and differences among many groups."""

from frameworks.reports.agreement.pairs import gold
from frameworks.reports.agreement.scale_use import correlations
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import MEASURES, kappa_name
from frameworks.reports.output.charts.style import (
    Palette,
    Spec,
    category,
    chart,
    for_each,
    mark,
    number,
    rows_of,
)
from frameworks.reports.table import Row
from frameworks.wording import quoted


@chart(gold)
def gold_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = [row for row in rows_of(gold, analysis, analysis.measure) if not row["option"]]
    scale = shading(palette, 0, 1)
    names = MEASURES | {"kappa": kappa_name(analysis.dimensions).capitalize()}
    title = [names[analysis.measure], f"with the gold set {quoted(str(analysis.gold_set))}"]
    return _grid(rows, "dimension", "rater_b", analysis.measure, title, scale, palette)


@chart(correlations)
def correlations_chart(analysis: Analysis, palette: Palette) -> Spec:
    """Draw the correlations in gold, or in the ratings of the one chosen rater."""
    rows = rows_of(correlations, analysis, "pearson")
    whose = rows[-1 if len(analysis.only or ()) == 1 else 0]["rater"]
    own = [row for row in rows if row["rater"] == whose]
    scale = shading(palette, -1, 1)
    title = [f"Pearson's r, {whose}", *(["Scales only"] if analysis.categories else [])]
    return _grid(own, "dimension_a", "dimension_b", "pearson", title, scale, palette)


def differences_grid(
    rows: list[Row], groups: list[str], title: list[str], palette: Palette
) -> Spec:
    """Draw a heat map of the `difference` between each two groups, starred where `is_clear`.

    This is for many groups. Sixteen systems make 120 pairs, which are too many to tell apart as
    dots with intervals.
    """
    widest = max(abs(row["difference"]) for row in rows) or 1
    scale = shading(palette, -widest, widest)
    cell = {
        "x": category(rows, "versus", axis={"labelAngle": -30, "orient": "top"}, sort=groups),
        "y": category(rows, "group", sort=groups),
    }
    # Use two decimals, or three significant digits if the differences are tiny or huge. They can be
    # when a metadata field is compared in place of ratings.
    digits = ".2f" if 0.1 <= widest < 100 else ".3~r"
    label = f"format(datum.difference, '{digits}') + (datum.is_clear ? '*' : '')"
    shade = number("difference", title, scale=scale, legend={"titleLimit": 0})
    layers = [
        mark("rect", cell | {"color": shade}, stroke=palette.paper),
        mark("text", cell | {"text": {"field": "label"}})
        | {"transform": [{"calculate": label, "as": "label"}]},
    ]
    plot = {"layer": layers, "width": {"step": 48}, "height": {"step": 24}}
    return for_each("dimension", rows, plot, across=1) | {"resolve": {"axis": {"x": "independent"}}}


def shading(palette: Palette, low: float, high: float) -> Spec:
    """Return a heat map's colour scale. Its shades are faint enough for any figure to be read."""
    shades = (palette.negative_shades if low < 0 else []) + palette.shades[:3]
    return {"domain": [low, high], "range": shades, "interpolate": "rgb", "clamp": True}


def _grid(
    rows: list[Row], x: str, y: str, figure: str, title: list[str], scale: Spec, palette: Palette
) -> Spec:
    cell = {"x": category(rows, x, axis={"labelAngle": -30}), "y": category(rows, y)}
    shade = number(figure, title, scale=scale, legend={"titleLimit": 260})
    text = {"field": figure, "type": "quantitative", "format": ".2f"}
    layers = [
        mark("rect", cell | {"color": shade}, stroke=palette.paper, strokeWidth=2, cornerRadius=4),
        mark("text", cell | {"text": text}),
    ]
    return {
        "data": {"values": rows},
        "layer": layers,
        "width": {"step": 64},
        "height": {"step": 30},
    }
