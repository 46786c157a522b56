"""The report's charts, drawn on the server with Vega-Lite. Each takes its figures from a table."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from frameworks.refusal import Refusal
from frameworks.reports.tables import TABLES

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

FORMATS = ("svg", "png", "pdf")
# Each chart has its table's name, and is drawn by the function of that name in its module.
_BY_MODULE = {
    "intervals": ("verdicts", "dimension_verdicts", "groups", "length_bias", "poor_turn", "rounds"),
    "lines": ("over_time", "course", "plan"),
    "grids": ("gold", "correlations"),
    "spreads": ("ranking", "spread", "distributions", "profiles"),
    "estimates": ("estimates", "contrasts"),
}
CHARTS = {name: module for module, names in _BY_MODULE.items() for name in names}
# These put several studies on one axis, as the paper does. The others show one study.
ACROSS_STUDIES = ("ranking", "spread")


def draw(name: str, analyses: Sequence["Analysis"], format: str, dark: bool = False) -> bytes:
    return _converted(_spec(name, analyses, dark), format)


def version(name: str, analyses: Sequence["Analysis"]) -> str:
    """Return a digest of what the chart shows, so that a page redraws it only when that changes."""
    try:
        return hashlib.sha256(_spec(name, analyses, dark=False).encode()).hexdigest()[:16]
    except Refusal:
        return "empty"


def _spec(name: str, analyses: Sequence["Analysis"], dark: bool) -> str:
    from frameworks.reports.output.charts.style import NothingToDraw, Palette, config

    if len(analyses) > 1 and name not in ACROSS_STUDIES:
        raise Refusal(f"The {name} chart shows one study at a time, so choose one.")
    function = getattr(import_module(f"{__name__}.{CHARTS[name]}"), name)
    palette = Palette(dark)
    try:
        if not analyses:
            raise NothingToDraw
        chart = function(analyses if name in ACROSS_STUDIES else analyses[0], palette)
    except NothingToDraw:
        raise Refusal(f"There is nothing to draw. {TABLES[name].empty}") from None
    return json.dumps(chart | {"config": config(palette)})


@lru_cache(maxsize=32)
def _converted(spec: str, format: str) -> bytes:
    import vl_convert

    # The data is all inline, so the renderer is allowed to fetch nothing.
    if format == "png":
        return vl_convert.vegalite_to_png(spec, ppi=300, allowed_base_urls=[])
    if format == "pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
