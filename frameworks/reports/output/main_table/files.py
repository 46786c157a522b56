"""Writes the main table as text, as LaTeX and as a workbook."""

import io
import re
import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from frameworks.reports.output.latex import engine_check, escaped, has_right_to_left
from frameworks.reports.output.main_table.caption import EARLY
from frameworks.reports.output.main_table.layout import Entry, Part, Printed, width_of
from frameworks.wording import with_minus

_TEXT_LINE = 100


def as_text(table: Printed) -> bytes:
    blocks = [textwrap.fill(table.caption, _TEXT_LINE, break_on_hyphens=False)]
    blocks += ["\n".join(_text_lines(part)) for part in table.parts]
    blocks.append("\n".join(table.notes))
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def _text_lines(part: Part) -> Iterator[str]:
    headings = [[*one.lines, *(["=" * 5] if one.is_picked else [])] for one in part.headings]
    rows = list(zip_longest(["Dimension"], *(own[::-1] for own in headings), fillvalue=""))[::-1]
    rows += [(row.short_label, *(entry.text for entry in row.entries)) for row in part.rows]
    widths = [max(map(width_of, column)) for column in zip_longest(*rows, fillvalue="")]
    top = ""
    for title, first, last in part.groups:
        widths[first + 1] += max(len(title) - sum(widths[first + 1 : last + 2]), 0)
        top = top.ljust(sum(width + 2 for width in widths[: first + 1])) + title
    if top:
        yield top
    for label, *texts in rows:
        cells = [_isolated(label) + " " * (widths[0] - width_of(label))]
        padded = zip(texts, widths[1:], strict=False)
        cells += [" " * (width - width_of(text)) + _isolated(text) for text, width in padded]
        yield "  ".join(cells).rstrip()


def _isolated(text: str) -> str:
    """Put Unicode's isolate marks around right-to-left text, so that columns keep their order."""
    return f"\u2068{text}\u2069" if has_right_to_left(text) else text


def as_latex(table: Printed) -> bytes:
    """Write a booktabs table in a float, which shrinks only if the page is too small for it."""
    body = [
        rf"\caption{{{_latex_paragraph(table.caption)}}}",
        r"\smallskip\footnotesize",
        r"\setlength{\tabcolsep}{3pt}",
        rf"\sbox0{{\begin{{tabular}}{{l{'r' * table.column_count}}}",
        *(line for part in table.parts for line in _latex_lines(part, table.column_count)),
        r"\end{tabular}}",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\sbox0{\parbox[b]{\linewidth}{\centering\usebox0\par\smallskip\raggedright\scriptsize",
        *(rf"{_latex_paragraph(note)}\par" for note in table.notes),
        "}}",
        r"\ifdim\ht0>0.8\textheight\sbox0{\resizebox{!}{0.8\textheight}{\usebox0}}\fi",
        r"\usebox0",
    ]
    lines = [r"% Needs \usepackage{booktabs,graphicx}", *engine_check(body)]
    lines += [r"\begin{table}[htbp]", r"\centering\sloppy", *body, r"\end{table}"]
    return "".join(f"{line}\n" for line in lines).encode()


def _latex_paragraph(text: str) -> str:
    """Escape a caption or a note, and keep LaTeX from hyphenating the checksums in it."""
    return re.sub(r"\b[0-9a-f]{16}\b", r"\\mbox{\g<0>}", escaped(text))


def _latex_lines(part: Part, column_count: int) -> Iterator[str]:
    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def bold(text: str, is_bold: bool) -> str:
        return rf"\textbf{{{text}}}" if text and is_bold else text

    yield r"\toprule"
    if groups := part.groups:
        spans = (rf"\multicolumn{{{z - a + 1}}}{{c}}{{{title}}}" for title, a, z in groups)
        yield line(*[""] * (groups[0][1] + 1), *spans)
        yield "".join(rf"\cmidrule(lr){{{a + 2}-{z + 2}}}" for _, a, z in groups)
    headings = []
    for one in part.headings:
        stacked = r"\\".join(bold(escaped(text), one.is_picked) for text in one.lines)
        is_tall = len(one.lines) > 1
        headings.append(
            rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}" if is_tall else stacked
        )
    yield line("Dimension", *headings)
    before = ""
    for row in part.rows:
        if not before or (row.kind == "average" and before != "average"):
            yield r"\midrule"
        elif row.kind == "study":
            yield r"\addlinespace"
        before, label = row.kind, escaped(row.short_label)
        if row.kind == "study":
            yield line(rf"\multicolumn{{{column_count + 1}}}{{l}}{{\textit{{{label}}}}}")
        else:
            cells = zip(row.entries, part.headings, strict=True)
            yield line(label, *(bold(_latex_figure(e), one.is_picked) for e, one in cells))
    yield r"\bottomrule\addlinespace"


def _latex_figure(entry: Entry) -> str:
    # The dagger takes no width, so that the decimal points stay in line.
    return escaped(with_minus(entry.text)).replace(EARLY, r"\rlap{\textsuperscript{\dag}}")


def as_xlsx(table: Printed) -> bytes:
    """Write one sheet that prints on one page. Cells hold full precision, and show two decimals."""
    import xlsxwriter

    file, last = io.BytesIO(), table.column_count
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Summary")
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 1)
        sheet.set_column(0, 0, 36)
        sheet.set_column(1, last, 12)

        def put(y: int, x: int, value: str | float, end: int = 0, /, **style: Any) -> None:
            """Write a cell, merged with those up to the column `end`. Text is never a formula."""
            format = book.add_format({"text_wrap": True, **style})
            if end > x:
                sheet.merge_range(y, x, y, end, "", format)
            if not isinstance(value, str):
                sheet.write_number(y, x, value, format)
            elif value:
                sheet.write_string(y, x, value, format)
            else:
                sheet.write_blank(y, x, None, format)

        def paragraph(y: int, text: str) -> None:
            put(y, 0, text, last, valign="top")
            # Excel does not fit a row's height to a merged cell.
            sheet.set_row(y, 15 * (len(text) // (32 + 12 * last) + 1) + 4)

        paragraph(0, table.caption)
        y = 1
        for part in table.parts:
            for title, first, end in part.groups:
                put(y, first + 1, title, end + 1, align="center", bottom=1)
            picked: dict[str, Any] = {"bold": True, "bg_color": "#fdf0d5"}
            styles = [(picked if h.is_picked else {}) | {"align": "right"} for h in part.headings]
            put(y := y + 1, 0, "Dimension", bottom=1)
            for x, (heading, style) in enumerate(zip(part.headings, styles, strict=True), 1):
                put(y, x, heading.label, bottom=1, **style)
            for row in part.rows:
                rule = {"top": 1} if row.kind == "average" else {}
                put(y := y + 1, 0, row.label, italic=row.kind == "study", **rule)
                for x, (entry, style) in enumerate(zip(row.entries, styles, strict=False), 1):
                    digits = "#,##0" if x == 1 else f'0.00"{EARLY}"' if entry.is_early else "0.00"
                    value = entry.text if entry.value is None else entry.value
                    put(y, x, value, num_format=digits, **style, **rule)
            y += 2
        for at, note in enumerate(table.notes, y):
            paragraph(at, note)
    return file.getvalue()


WRITERS = {"text": as_text, "latex": as_latex, "xlsx": as_xlsx}
