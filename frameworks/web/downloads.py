"""Sending a file to the browser."""

from collections.abc import Iterator
from contextvars import Context, copy_context

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from frameworks.web import spreadsheets

_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "pdf": "application/pdf",
    "png": "image/png",
    "svg": "image/svg+xml",
    "json": "application/json",
    "jsonl": "application/jsonl; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}
_SUFFIXES = {"latex": "tex", "text": "txt"}  # Every other format's name is also its suffix.


def file_name(stem: str, format: str) -> str:
    return f"{stem}.{_SUFFIXES.get(format, format)}"


def download(chunks: Iterator[bytes], name: str) -> StreamingHttpResponse:
    """Send the chunks as a file. They are made with the rights of whoever is acting now."""
    suffix = name.rpartition(".")[2]
    pieces = iter(spreadsheets.as_file(chunks, suffix))
    return StreamingHttpResponse(
        _in_context(copy_context(), pieces),
        _CONTENT_TYPES.get(suffix, "text/plain; charset=utf-8"),
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _in_context(context: Context, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Make each piece in the view's context, which has ended by the time that they are sent."""
    while (piece := context.run(next, pieces, None)) is not None:
        yield piece
