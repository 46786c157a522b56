"""Exports. Start at `export`, which finds a layout in `LAYOUTS` and hands its rows to a writer.

A layout yields its header and then its rows. It must raise any refusal and add its notes before
the header, because the rows are read only while the file is being sent.
"""

from collections.abc import Iterator

from frameworks.exchange.exports import activity, analysis, chat, codebook, paper, ratings, records
from frameworks.exchange.exports.selection import Selection
from frameworks.refusal import Refusal
from frameworks.web import spreadsheets

LAYOUTS = {
    "long": ratings.long_layout,
    "wide": ratings.wide_layout,
    "paper": paper.paper_layout,
    "conversations": records.conversations_layout,
    "quotes": records.quotes_layout,
    "comments": records.comments_layout,
    "history": records.history_layout,
    "replies": records.replies_layout,
    "codebook": codebook.codebook_layout,
    "analysis": analysis.analysis_layout,
    "answers": records.answers_layout,
    "measurements": records.measurements_layout,
    "chat": chat.chat_layout,
    "messages": records.messages_layout,
    "activity": activity.activity_layout,
}
PACKAGE = "study"  # This layout is a zip of many files, so it is not in `LAYOUTS`.
LAYOUT_NAMES = (*LAYOUTS, PACKAGE)
FORMATS = (*spreadsheets.WRITERS, "zip")
# Only managers may read all that participants wrote, or what their colleagues did.
FOR_MANAGERS = ("messages", "activity")
_WITHOUT_RATINGS = ("conversations", "measurements", "chat", "messages", "activity")

__all__ = [
    "FORMATS",
    "FOR_MANAGERS",
    "LAYOUTS",
    "LAYOUT_NAMES",
    "PACKAGE",
    "Selection",
    "export",
    "formats_of",
]


def formats_of(layout: str) -> tuple[str, ...]:
    """List a layout's formats, the usual one first."""
    return {"chat": ("jsonl",), PACKAGE: ("zip",)}.get(layout, tuple(spreadsheets.WRITERS))


def export(selection: Selection, layout: str, format: str) -> Iterator[bytes]:
    if format not in formats_of(layout):
        names = [{"jsonl": "JSON Lines"}.get(one, one.upper()) for one in formats_of(layout)]
        raise Refusal(f"The {layout} layout is written only as {' or '.join(names)}.")
    if layout == PACKAGE:
        from frameworks.exchange.exports.package import package_file

        return iter([package_file(selection)])
    if selection.without_texts:
        raise Refusal(f"Only the layout {PACKAGE}, the replication package, can leave out texts.")
    rows = LAYOUTS[layout](selection)
    header = next(rows)
    if format == "jsonl" and len(set(header)) < len(header):
        raise Refusal(
            "The paper layout repeats column names, which JSON cannot. Choose CSV or XLSX."
        )
    if layout not in _WITHOUT_RATINGS:
        selection.notes += selection.omissions()
    return spreadsheets.WRITERS[format](header, rows)
