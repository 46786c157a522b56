"""The server-sent events by which a page follows a reply.

A view sends one event and ends, and the browser soon asks again. That works under any web server.
`attune start` instead keeps the response open, and sends the further events itself.
"""

import json
from collections.abc import Collection
from typing import NamedTuple

from frameworks.models import ChatReply

CAN_FOLLOW = "attune.can_follow"  # in the WSGI environment, if the server can
FOLLOW = "Attune-Follow"  # the header that then names the reply


class Progress(NamedTuple):
    """By default, that of a reply which has ended or is gone."""

    is_busy: bool = False
    text: str = ""


def progress_of(pks: Collection[int]) -> dict[int, Progress]:
    busy = ChatReply.objects.filter(pk__in=pks, state__in=ChatReply.BUSY).order_by()
    found = {pk: Progress(True, text) for pk, text in busy.values_list("pk", "text")}
    return {pk: found.get(pk, Progress()) for pk in pks}


def event(now: Progress, before: Progress | None = None) -> bytes:
    """Send only the words to `add`, if the page has those before them."""
    grows = before and now.text.startswith(before.text)
    words = {"add": now.text[len(before.text) :]} if before and grows else {"text": now.text}
    data = {"isBusy": now.is_busy, **words}
    return f"retry: 400\ndata: {json.dumps(data)}\n\n".encode()
