"""The report's charts, drawn on the server, all but the main table with Vega-Lite.

Each takes its figures from a table.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache

from frameworks.refusal import Refusal
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.charts import (
    estimates,
    grids,
    intervals,
    lines,
    main_table,
    preferences,
    spreads,
)
from frameworks.reports.output.charts.layout import laid_out
from frameworks.reports.output.charts.style import NothingToDraw, Palette

FORMATS = ("svg", "png", "pdf")
CHARTS = {
    chart.table.name: chart
    for chart in (
        main_table.summary_chart,
        intervals.verdicts_chart,
        intervals.dimension_verdicts_chart,
        intervals.groups_chart,
        intervals.length_bias_chart,
        intervals.poor_turn_chart,
        intervals.rounds_chart,
        lines.over_time_chart,
        lines.course_chart,
        lines.plan_chart,
        grids.gold_chart,
        grids.correlations_chart,
        spreads.ranking_chart,
        spreads.spread_chart,
        spreads.distributions_chart,
        spreads.profiles_chart,
        estimates.estimates_chart,
        estimates.contrasts_chart,
        preferences.preferences_chart,
    )
}


def draw(
    name: str, analyses: Sequence[Analysis], format: str, dark: bool = False, screen: str = ""
) -> bytes:
    """Draw a chart for print, or to fill a card on one of `layout.SCREENS`."""
    return _converted(_spec(name, analyses, dark, screen), format)


def version(name: str, analyses: Sequence[Analysis]) -> str:
    """Return a digest of what the chart shows, so that a page redraws it only when that changes."""
    try:
        return hashlib.sha256(_spec(name, analyses, dark=False).encode()).hexdigest()[:16]
    except Refusal:
        return "empty"


def _spec(name: str, analyses: Sequence[Analysis], dark: bool, screen: str = "") -> str:
    """Return the chart's Vega-Lite specification as JSON, or its SVG if it writes its own."""
    chart, palette = CHARTS[name], Palette(dark)
    if len(analyses) > 1 and not chart.across_studies:
        raise Refusal(f"The {name} chart shows one study at a time, so choose one.")
    try:
        if all(map(chart.table.why_not_for, analyses)):
            raise NothingToDraw
        spec = chart.specify(analyses if chart.across_studies else analyses[0], palette)
    except NothingToDraw as nothing:
        why = str(nothing) or chart.table.why_empty(*analyses)
        raise Refusal(f"There is nothing to draw. {why}") from None
    return spec if isinstance(spec, str) else json.dumps(laid_out(spec, palette, screen))


@lru_cache(maxsize=32)
def _converted(spec: str, format: str) -> bytes:
    import vl_convert

    # The data is all inline, so the renderer is allowed to fetch nothing.
    svg = spec if spec.startswith("<") else vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if format == "png":
        return vl_convert.svg_to_png(svg, ppi=300)
    return vl_convert.svg_to_pdf(svg) if format == "pdf" else svg.encode()
