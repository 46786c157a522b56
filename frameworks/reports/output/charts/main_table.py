"""Draws the main table as an image, with its caption and notes, and with its figures shaded.

It is written as SVG, and not through Vega-Lite. Every position is known here, and Vega would spend
nearly all its time measuring the texts, of which a table of many studies has thousands.
"""

import re
import textwrap
from collections.abc import Sequence
from html import escape
from itertools import accumulate

from frameworks.reports.agreement.main_table import summary
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.charts.style import FONT_FAMILY, NothingToDraw, Palette, chart
from frameworks.reports.output.main_table.layout import Part, Printed, lay_out, width_of
from frameworks.wording import with_minus

# Sizes in pixels, for the font size below.
_FONT, _CHARACTER, _ROW, _LINE, _NARROWEST, _PADDING = 12, 6.6, 22, 15, 440, 12
_SMALL_CHARACTER, _SMALL_IN_FALLBACK, _LARGE_CHARACTER = 5.6, 7.2, 8.5
_SMALL = re.compile(r"[a-ln-vx-z .,:;()'’“”-]")
_NEEDS_FALLBACK = re.compile("[^\x00-\u017f\u2000-\u206f−]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@chart(summary, across_studies=True)
def summary_chart(analyses: Sequence[Analysis], palette: Palette) -> str:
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
    return page.svg()


class _Page:
    """Places texts and boxes down the image. `y` is the top of the space that is still free."""

    def __init__(self, table: Printed, palette: Palette) -> None:
        self.palette, self.y = palette, 0
        self.shapes: list[str] = []
        self.texts: list[str] = []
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
        self.width = self.right = self.edges[-1]  # A line of text may reach further to the right.

    def text(self, text: str, x: float, y: float, is_bold: bool = False, ink: str = "") -> None:
        """Centre a text on a point. At the left edge, where `x` is 0, the text starts there."""
        style = ' text-anchor="middle"' * bool(x) + ' font-weight="bold"' * is_bold
        style += ink and f' fill="{ink}"'
        words = escape(_NOT_IN_XML.sub("", text), quote=False)
        self.texts.append(f'<text x="{x}" y="{y + _FONT // 3}"{style}>{words}</text>')

    def box(self, left: int, right: int, top: int, bottom: int, style: str) -> None:
        size = f'width="{right - left}" height="{bottom - top}"'
        self.shapes.append(f'<rect x="{left}" y="{top}" {size} {style}/>')

    def rule(self, left: int, right: int) -> None:
        self.shapes.append(f'<path d="M{left} {self.y}H{right}" stroke="{self.palette.grey}"/>')

    def paragraph(self, text: str, ink: str) -> None:
        characters = self.width * len(text) // max(_pixels_for(text), 1)
        for line in textwrap.wrap(text, max(characters, 1), break_on_hyphens=False):
            # The mark makes a line read from the left, even if it starts with an Arabic name.
            self.text(f"\u200e{line}", 0, self.y + _LINE / 2, ink=ink)
            self.right = max(self.right, _pixels_for(line))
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
        self.text("Dimension", 0, self.y - 12)
        for at, heading in enumerate(part.headings):
            left, right = self.edges[at : at + 2]
            for above, line in enumerate(reversed(heading.lines)):
                self.text(line, (left + right) / 2, self.y - 12 - above * _LINE, heading.is_picked)
            if heading.is_picked:
                bottom = self.y + 2 + _ROW * len(part.rows)
                frame = f'rx="4" fill="none" stroke="{self.palette.warm}" stroke-width="2"'
                self.box(left, right, top, bottom, frame)
        self.rule(0, self.edges[len(part.headings)])

    def rows(self, part: Part) -> None:
        self.y += 2
        for row in part.rows:
            middle, is_bold = self.y + _ROW // 2, row.kind != "dimension"
            self.text(row.short_label, 0, middle, is_bold)
            for at, entry in enumerate(row.entries):
                left, right = self.edges[at : at + 2]
                is_figure = at > 0 and row.kind == "dimension" and not entry.is_early
                if is_figure and entry.value is not None:
                    shade = f'rx="3" fill="{_shade(entry.value, self.palette)}"'
                    self.box(left + 1, right - 1, self.y + 1, self.y + _ROW - 1, shade)
                if entry.text:
                    stands_out = is_bold or part.headings[at].is_picked
                    self.text(with_minus(entry.text), (left + right) / 2, middle, stands_out)
            self.y += _ROW
        self.y += 2
        self.rule(0, self.edges[len(part.headings)])
        self.y += 8

    def svg(self) -> str:
        width, height = self.right + 2 * _PADDING, self.y + 2 * _PADDING
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}">'
            f'<rect width="{width}" height="{height}" fill="{self.palette.paper}"/>'
            f'<g transform="translate({_PADDING},{_PADDING})" font-family="{FONT_FAMILY}" '
            f'font-size="{_FONT}" fill="{self.palette.ink}">'
            f"{''.join(self.shapes)}{''.join(self.texts)}</g></svg>"
        )


def _pixels_for(line: str) -> int:
    """Estimate a line's width generously, so that capitals and other scripts are not cut off.

    In a PNG or PDF, one letter that the font lacks puts the whole line in a wider fallback font.
    """
    large, small = _SMALL.subn("", line)
    each = _SMALL_IN_FALLBACK if _NEEDS_FALLBACK.search(line) else _SMALL_CHARACTER
    return round(small * each + width_of(large) * _LARGE_CHARACTER)


def _shade(value: float, palette: Palette) -> str:
    """Return the colour that `grids.shading` gives a figure on the scale from 0 to 1."""
    place = 2 * min(max(value, 0), 1)
    step = min(int(place), 1)
    ends = (bytes.fromhex(shade[1:]) for shade in palette.shades[step : step + 2])
    mixed = (round(a + (b - a) * (place - step)) for a, b in zip(*ends, strict=True))
    return f"#{bytes(mixed).hex()}"
