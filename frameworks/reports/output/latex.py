"""Writes a report table as LaTeX that fits the page of a plain article."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from frameworks.reports.agreement.heatmap import without_hidden
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import Display, Entry, statement
from frameworks.reports.output.shapes import laid_out
from frameworks.reports.table import Table

# In points, at the table's font size: a character's width, and the width of an article's text.
_CHARACTER = 4.2
_PAGE = 345
_MOST_MEASURES = 7  # columns of figures in each part of a table that is split

_NAMED = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
    "−": "minus",
}
_SIGNS = str.maketrans({"≥": r"$\geq$", "≤": r"$\leq$", "≠": r"$\neq$", "≈": r"$\approx$"})
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"\\text{name}{{}}" for character, name in _NAMED.items()}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
    | dict.fromkeys([*map(chr, (*range(32), *range(127, 160))), *"\u2028\u2029\u202f"], " ")
)
# Matches the characters that pdfLaTeX cannot typeset without a package. The first set matches
# anything outside the range that it supports. The second lists the exceptions inside that range.
_BEYOND_PDFLATEX = re.compile("[^\0-žȘșȚț—‘’“”†‡•…€™←→]|[«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų]")


def latex_lines(table: Table, analyses: Sequence[Analysis]) -> list[str]:
    """Return the table as the lines of a LaTeX `longtable`, in landscape if it is wide.

    Raters who are hidden on the web pages are left out here too, if the table asks for that.
    """
    shown = map(without_hidden, analyses) if table.hides_raters_in_latex else analyses
    found = laid_out(table, list(table.rows(shown)), analyses)
    caption = escaped(" ".join([f"{table.title}.", *map(statement, analyses)]))
    lines: list[str] = []
    widest = 0.0
    for part in _parts(found):
        own, width = _longtable(part, "" if lines else caption)
        lines, widest = [*lines, *own], max(widest, width)
    lines += [rf"\noindent {n}. {escaped(note)}.\par" for n, note in enumerate(found.notes, 1)]
    lines += [
        rf"{{\raggedright\noindent {escaped(one)}\par}}"
        for one in (found.legend, *found.signatures)
        if one
    ]
    lines = [r"{\scriptsize\setlength{\tabcolsep}{2.5pt}", *engine_check(lines), *lines, "}"]
    if widest > _PAGE:
        lines = [r"\begin{landscape}", *lines, r"\end{landscape}"]
    return [r"% Needs \usepackage{array,booktabs,longtable,pdflscape}", *lines]


def _parts(found: Display) -> Iterator[Display]:
    """Split a table that is too wide for the page into parts with about equally many columns.

    Each part repeats the leading label columns. A table with no `labels` is never split.
    """
    labels, width = found.labels, len(found.headings)
    if not labels or width - labels <= _MOST_MEASURES:
        yield found
        return
    size = math.ceil((width - labels) / math.ceil((width - labels) / _MOST_MEASURES))
    for start in range(labels, width, size):
        kept = itemgetter(*range(labels), *range(start, min(start + size, width)))
        lines = [(row, list(kept(entries)), marks) for row, entries, marks in found.lines]
        yield replace(found, headings=list(kept(found.headings)), lines=lines)


def _longtable(found: Display, caption: str) -> tuple[list[str], float]:
    """Return the lines of one `longtable`, and its width in points."""
    headings, body = list(found.headings), [entries for _, entries, _ in found.lines]
    if any(marks for *_, marks in found.lines):
        headings.append(("Notes", False))
        body = [[*entries, Entry(", ".join(marks), "", False)] for _, entries, marks in found.lines]
    widths = [_width(text, [line[at] for line in body]) for at, (text, _) in enumerate(headings)]
    kinds = [
        "r" if is_number else rf">{{\raggedright\arraybackslash}}p{{{width:.0f}pt}}"
        for (_, is_number), width in zip(headings, widths, strict=True)
    ]
    head = [r"\toprule", _line(_heading(*heading) for heading in headings), r"\midrule"]
    lines = [
        rf"\begin{{longtable}}{{{''.join(kinds)}}}",
        *([rf"\caption{{{caption}}} \\"] if caption else []),
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
        *(_line(map(_cell, entries)) for entries in body),
        r"\bottomrule",
        r"\end{longtable}",
        # LaTeX numbers every longtable, but the later parts of a split table must not count.
        *([] if caption else [r"\addtocounter{table}{-1}"]),
    ]
    return lines, sum(width + 5 for width in widths)


def _width(heading: str, entries: list[Entry]) -> float:
    """Estimate a column's width in points. Long text is wrapped, though never within a word."""
    texts = [heading, *(entry.text for entry in entries)]
    word = max(len(word) for text in texts for word in [*text.split(), ""])
    whole = max((max(len(e.text), len(e.interval) * 0.8) for e in entries), default=0)
    return _CHARACTER * max(word, min(whole, 30 if whole > 40 else 14))


def _heading(text: str, is_number: bool) -> str:
    words = escaped(text).replace(" ", r"\\")
    return rf"\shortstack[{'r' if is_number else 'l'}]{{{words}}}"


def _cell(entry: Entry) -> str:
    text = escaped(entry.text)
    text += rf"\textsuperscript{{{escaped(entry.marks)}}}" if entry.marks else ""
    if entry.interval:
        text = (
            rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\{{\tiny {entry.interval}}}\end{{tabular}}"
        )
    return text.replace("-", r"\textminus{}") if entry.is_number else text


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(_ESCAPES)
    # Write signs such as ≥ in math mode, except in right-to-left text. There a sign must be
    # mirrored, and math mode would not mirror it.
    return text if has_right_to_left(text) else text.translate(_SIGNS)


def has_right_to_left(characters: Iterable[str]) -> bool:
    return any(unicodedata.bidirectional(one) in ("R", "AL") for one in set(characters))


def engine_check(lines: list[str]) -> list[str]:
    """Return LaTeX that stops with advice, if the engine cannot typeset these lines."""
    if not (found := _BEYOND_PDFLATEX.findall("".join(lines))):
        return []
    example = f"U+{ord(found[0]):04X} {unicodedata.name(found[0], '')}".strip()
    advice = (
        "This table needs XeLaTeX or LuaLaTeX, with fontspec and a font that has its characters, "
        f"such as {example}"
    )
    needed = ["Umathcode"]
    if has_right_to_left(found):
        # XeLaTeX, or LuaLaTeX with fontspec alone, would set these words backwards.
        needed = ["directlua", "babelprovide"]
        advice = (
            "This table has right-to-left text. It needs LuaLaTeX, babel with bidi=basic, "
            f"and a font that has its characters, such as {example}"
        )
    return [
        *(rf"\ifdefined\{one}\else\PackageError{{attune}}{{{advice}}}{{}}\fi" for one in needed),
        # Global, because LuaLaTeX looks for missing characters only when it writes the page.
        r"\global\tracinglostchars=3 % Stop where a font would silently leave a character out.",
    ]
