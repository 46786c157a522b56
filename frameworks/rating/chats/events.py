"""The server-sent events by which a page follows a reply while it is being written.

The view sends one event and ends its response, and the browser soon asks again. That works under
any web server. The server of `attune start` instead keeps the response open, and sends the further
events itself.
"""

import json
from collections.abc import Collection
from typing import NamedTuple

from frameworks.models import ChatReply

# set in the WSGI environment by a server that can send further events
CAN_FOLLOW = "attune.can_follow"
FOLLOW = "Attune-Follow"  # the response header that tells such a server which reply to follow


class Progress(NamedTuple):
    """A reply's text so far. The default values describe a reply that has ended or was deleted."""

    is_busy: bool = False
    text: str = ""


def progress_of(pks: Collection[int]) -> dict[int, Progress]:
    busy = ChatReply.objects.filter(pk__in=pks, state__in=ChatReply.BUSY).order_by()
    found = {pk: Progress(True, text) for pk, text in busy.values_list("pk", "text")}
    return {pk: found.get(pk, Progress()) for pk in pks}


def event(now: Progress, before: Progress | None = None) -> bytes:
    """Encode a reply's progress as a server-sent event.

    If the text continues what was sent `before`, the event holds only the new part, under `add`.
    Otherwise it holds the whole `text`.
    """
    grows = before and now.text.startswith(before.text)
    words = {"add": now.text[len(before.text) :]} if before and grows else {"text": now.text}
    data = {"isBusy": now.is_busy, **words}
    return f"retry: 400\ndata: {json.dumps(data)}\n\n".encode()
