"""Lays a chart out for where it is shown: on paper, or across a card on a screen.

A chart's function gives its size for print. A page does not enlarge that picture, because its text
would grow too. It asks for the chart at the card's width instead.
"""

import re
import textwrap
from copy import deepcopy
from typing import NamedTuple

from frameworks.reports.output.charts.style import LONGEST_LABEL, Palette, Spec, config


class Screen(NamedTuple):
    width: int  # of a card's content, in pixels
    font_size: int
    label_line: int  # A label on the y axis with more characters than this takes two lines.

    @property
    def character(self) -> float:
        """The width of a typical character, in pixels."""
        return 0.5 * self.font_size


# admin/reports/chart.html chooses among these. A tablet's width also suits half of a laptop's.
SCREENS = {
    "phone": Screen(340, 13, 16),
    "tablet": Screen(680, 14, 36),
    "laptop": Screen(1220, 14, LONGEST_LABEL),
}
_NARROWEST_PLOT, _WIDEST_CELL, _BETWEEN_PLOTS, _MARGINS = 210, 180, 20, 24
_LEVEL_LABEL = 16  # A cell that is this many characters wide needs no slanted label.


def laid_out(spec: Spec, palette: Palette, screen: str = "") -> Spec:
    """Return the finished specification. Without the name of a screen, it is for print."""
    # Charts reuse one encoding in several layers, so copy before changing any.
    spec = {key: part if key == "data" else deepcopy(part) for key, part in spec.items()}
    if found := SCREENS.get(screen):
        spec["config"] = config(palette, found.font_size)
        _fit(spec, found)
    else:
        spec["config"] = config(palette)
    if "columns" in spec:
        _repeat_x_axes(spec)
    return spec


def _fit(spec: Spec, screen: Screen) -> None:
    """Stretch or shrink the plots to the screen's width, and wrap the texts that would overflow."""
    plot, room = spec.get("spec", spec), screen.width - _MARGINS - _fit_y_labels(spec, screen)
    if "columns" in spec:
        plots, most = len(spec["facet"]["sort"]), max(room // _NARROWEST_PLOT, 1)
        across = spec["columns"] = min(spec["columns"], plots, most)
        room = (room - _BETWEEN_PLOTS * (across - 1)) // across
    if isinstance(height := plot.get("height"), dict):  # Make room for labels of two lines.
        height["step"] = max(height["step"], spec["config"]["view"]["step"])
    xs = _encodings(plot, "x")
    if not isinstance(plot.get("width"), dict):
        plot["width"] = room
    elif cells := len(xs[0].get("sort") or ()):
        step = min(max(room // cells, 3 * screen.font_size), _WIDEST_CELL)
        plot["width"] = {"step": step}
        if (line := int(step / screen.character)) >= _LEVEL_LABEL:
            for x in xs:
                x["axis"] = x.get("axis", {}) | {"labelAngle": 0, "labelExpr": _in_two_lines(line)}
    for x in xs:
        if isinstance(x.get("title"), str):
            x["title"] = textwrap.wrap(x["title"], int((room + _MARGINS) / screen.character))
    if isinstance(title := spec.get("title"), dict) and isinstance(title["text"], str):
        title["text"] = textwrap.wrap(title["text"], int(screen.width / screen.character) - 8)
    if screen.width < 2 * _NARROWEST_PLOT:
        spec["config"]["legend"] |= {"columns": 1, "labelLimit": room, "gradientLength": room - 20}


def _fit_y_labels(spec: Spec, screen: Screen) -> int:
    """Break the y axis's long labels in two, and return the room that the axis needs, in pixels."""
    ys = _encodings(spec.get("spec", spec), "y")
    labels = next((y["sort"] for y in ys if isinstance(y.get("sort"), list)), None)
    if not labels:
        return 4 * screen.font_size  # The axis has numbers and a title.
    line, lines = screen.label_line, _in_two_lines(screen.label_line)
    spec["config"]["axisYDiscrete"] = {
        "labelExpr": lines,
        "labelOffset": {"expr": f"(1 - length({lines})) * {screen.font_size / 2}"},
        "labelLineHeight": screen.font_size,
    }
    shortened = (str(label)[: min(2 * line, LONGEST_LABEL)] for label in labels)
    broken = (re.sub(_first_line(line), "\\1\n", label).split("\n") for label in shortened)
    return round(screen.character * max(len(part) for parts in broken for part in parts))


def _first_line(characters: int) -> str:
    """Return a regular expression for the words that fit a line, in a text that is longer."""
    return f"^(?=.{{{characters + 1}}})(.{{1,{characters}}}) "


def _in_two_lines(characters: int) -> str:
    """Return a Vega expression that breaks an axis's label after at most this many characters."""
    shortened = f"truncate(datum.label, {min(2 * characters, LONGEST_LABEL)})"
    return f"split(replace({shortened}, regexp('{_first_line(characters)}'), '$1\\n'), '\\n')"


def _repeat_x_axes(spec: Spec) -> None:
    """Give each plot its own x axis, if a shared one would be far below some of the plots.

    That is so in a single column of plots, and where the last row is not full. The axis's title is
    written once, under them all.
    """
    plots, across = len(spec["facet"]["sort"]), spec["columns"]
    if plots <= across or (plots % across == 0 and across > 1):
        return
    xs = _encodings(spec["spec"], "x")
    for x in xs:
        x["axis"] = x.get("axis", {}) | {"title": None}
    title = next(filter(None, (x.get("title") for x in xs)), None)
    spec["facet"] |= {"title": title, "header": {"titleOrient": "bottom", "titlePadding": 6}}
    spec["resolve"] = spec.get("resolve", {}) | {"axis": {"x": "independent"}}


def _encodings(plot: Spec, channel: str) -> list[Spec]:
    """Return each layer's encoding of a channel, such as "x"."""
    each = (layer.get("encoding", {}) for layer in [plot, *plot.get("layer", ())])
    return [encoding[channel] for encoding in each if channel in encoding]
