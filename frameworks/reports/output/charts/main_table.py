"""Draws the main table as an image, with its caption and notes, and with its figures shaded."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from frameworks.reports.agreement.main_table import summary
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.charts.grids import shading
from frameworks.reports.output.charts.style import NothingToDraw, Palette, Spec, chart, mark
from frameworks.reports.output.main_table.layout import Part, Printed, lay_out, width_of
from frameworks.reports.table import Row
from frameworks.wording import with_minus

# Sizes in pixels, for the font size below.
_FONT, _CHARACTER, _ROW, _LINE, _NARROWEST = 12, 6.6, 22, 15, 440


@chart(summary, across_studies=True)
def summary_chart(analyses: Sequence[Analysis], palette: Palette) -> Spec:
    table = lay_out(analyses)
    if not table.parts:
        raise NothingToDraw
    page = _Page(table, palette)
    page.paragraph(table.caption, palette.ink)
    for part in table.parts:
        page.headings(part)
        page.rows(part)
    for note in table.notes:
        page.paragraph(note, palette.quiet)
    return page.spec()


class _Page:
    """Places texts and boxes down the image. `y` is the top of the space that is still free."""

    def __init__(self, table: Printed, palette: Palette) -> None:
        self.palette, self.y = palette, 0
        self.texts: list[Row] = []
        self.cells: list[Row] = []
        self.rules: list[Row] = []
        self.frames: list[Row] = []
        labels = (row.short_label for part in table.parts for row in part.rows)
        widths = [max(map(width_of, ["Dimension", *labels]))] + [5] * table.column_count
        for part in table.parts:
            for at, heading in enumerate(part.headings, 1):
                texts = [*heading.lines, *(r.entries[at - 1].text for r in part.rows if r.entries)]
                widths[at] = max(widths[at], *map(width_of, texts))
            for title, first, last in part.groups:
                widths[last + 1] += max(len(title) - sum(widths[first + 1 : last + 2]), 0)
        pixels = [width * _CHARACTER + 16 for width in widths]
        stretch = max(_NARROWEST / sum(pixels), 1)
        # The left edge of each heading's column, and then the right edge of the last.
        self.edges = [round(edge * stretch) for edge in accumulate(pixels)]
        self.width = self.edges[-1]

    def text(self, text: str, x: float, y: float, **style: Any) -> None:
        usual = {"align": "center", "weight": "normal", "ink": self.palette.ink}
        self.texts.append({"text": text, "x": x, "y": y} | usual | style)

    def rule(self, left: float, right: float) -> None:
        self.rules.append({"x": left, "x2": right, "y": self.y})

    def paragraph(self, text: str, ink: str) -> None:
        for line in textwrap.wrap(text, int(self.width / 5.7), break_on_hyphens=False):
            # The mark makes a line read from the left, even if it starts with an Arabic name.
            self.text(f"\u200e{line}", 0, self.y + _LINE / 2, align="left", ink=ink)
            self.y += _LINE

    def headings(self, part: Part) -> None:
        self.y += 8
        self.rule(0, self.edges[len(part.headings)])
        self.y += _ROW if part.groups else 0
        for title, first, last in part.groups:
            left, right = self.edges[first], self.edges[last + 1]
            self.text(title, (left + right) / 2, self.y - _ROW / 2, ink=self.palette.quiet)
            self.rule(left + 4, right - 4)
        top = self.y + 3
        self.y += _LINE * max(len(one.lines) for one in part.headings) + 10
        self.text("Dimension", 0, self.y - 12, align="left")
        for at, heading in enumerate(part.headings):
            left, right = self.edges[at : at + 2]
            weight = "bold" if heading.is_picked else "normal"
            for above, line in enumerate(reversed(heading.lines)):
                self.text(line, (left + right) / 2, self.y - 12 - above * _LINE, weight=weight)
            if heading.is_picked:
                bottom = self.y + 2 + _ROW * len(part.rows)
                self.frames.append({"x": left, "x2": right, "y": top, "y2": bottom})
        self.rule(0, self.edges[len(part.headings)])

    def rows(self, part: Part) -> None:
        self.y += 2
        for row in part.rows:
            middle, weight = self.y + _ROW / 2, "normal" if row.kind == "dimension" else "bold"
            self.text(row.short_label, 0, middle, align="left", weight=weight)
            for at, entry in enumerate(row.entries):
                left, right = self.edges[at : at + 2]
                style = {"weight": "bold" if part.headings[at].is_picked else weight}
                is_figure = at > 0 and row.kind == "dimension" and not entry.is_early
                if is_figure and entry.value is not None:
                    box = {"x": left + 1, "x2": right - 1, "y": self.y + 1, "y2": self.y + _ROW - 1}
                    self.cells.append(box | {"shade": entry.value})
                if entry.text:
                    self.text(with_minus(entry.text), (left + right) / 2, middle, **style)
            self.y += _ROW
        self.y += 2
        self.rule(0, self.edges[len(part.headings)])
        self.y += 8

    def spec(self) -> Spec:
        def layer(shape: str, rows: list[Row], encoding: Spec, **style: Any) -> Spec:
            # Without a scale, a position is in pixels.
            place = {c: {"field": c, "type": "quantitative", "scale": None} for c in "xy"}
            ends = {c: {"field": c} for c in ("x2", "y2") if rows and c in rows[0]}
            return mark(shape, place | ends | encoding, **style) | {"data": {"values": rows}}

        scale = shading(self.palette, 0, 1)
        shade = {"field": "shade", "type": "quantitative", "scale": scale, "legend": None}
        own = {"align": "align", "fontWeight": "weight", "fill": "ink"}
        font = {name: {"expr": f"datum.{key}"} for name, key in own.items()}
        words = {"text": {"field": "text"}, "description": {"field": "text"}}
        frame = {"filled": False, "stroke": self.palette.warm, "strokeWidth": 2, "cornerRadius": 4}
        layers = [
            layer("rect", self.cells, {"color": shade}, cornerRadius=3, aria=False),
            layer("rule", self.rules, {}, color=self.palette.grey, aria=False),
            layer("rect", self.frames, {}, aria=False, **frame),
            layer("text", self.texts, words, fontSize=_FONT, baseline="middle", **font),
        ]
        drawn = [one for one in layers if one["data"]["values"]]
        return {"layer": drawn, "width": self.width, "height": self.y, "padding": 12}
