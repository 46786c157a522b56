"""Sending a file from the API. Notes about it, such as what was left out, go in a header."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from django.http import HttpResponseBase

from frameworks.web.downloads import download, file_name

NOTES = "Attune-Notes"
# The limit for the notes' header. By default, nginx rejects a response with over 4 kB of headers.
_MOST_NOTE_BYTES = 3000


def send(chunks: Iterator[bytes], stem: str, format: str, notes: Sequence[str]) -> HttpResponseBase:
    response = download(chunks, file_name(f"attune-{stem}", format))
    kept = list(notes)
    while len(json.dumps(kept)) > _MOST_NOTE_BYTES:
        kept = [*notes[: len(kept) - 2], "There are more notes. Ask for fewer studies."]
    if kept:
        response[NOTES] = json.dumps(kept)
    return response


def response_schema(formats: Sequence[str]) -> dict[str, Any]:
    """Describe the response of `send` for the OpenAPI schema."""
    rows = {"type": "array", "items": {"type": "object"}}
    content = {
        download(iter([]), file_name("", format))["Content-Type"].partition(";")[0]: (
            {"schema": rows} if format == "json" else {}
        )
        for format in formats
    }
    notes = {"description": "What was left out, as a JSON list.", "schema": {"type": "string"}}
    return {"responses": {200: {"content": content, "headers": {NOTES: notes}}}}
