"""Streaming assistants' replies to chat participants, without a thread for each participant."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor

from django.db import Error, connection

from frameworks.rating.chats.events import Progress, event, progress_of

_READ_SECONDS = 0.1
_QUIET_SECONDS = 5  # After a longer silence, the page would assume that the connection is lost.


class Follower:
    """Streams the chat replies that are being written. One query reads them all, every 0.1 s."""

    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        self._is_stopping = is_stopping
        self._followed: Counter[int] = Counter()
        self._thread = ThreadPoolExecutor(1)
        self._reading: asyncio.Task[dict[int, Progress] | None] | None = None

    async def events(self, pk: int, has_left: Callable[[], bool]) -> AsyncGenerator[bytes, None]:
        """Yield events until the reply is complete. The page reopens a stream that ends early."""
        shown, sent_at = None, 0.0
        self._followed[pk] += 1
        try:
            while not (has_left() or self._is_stopping() or (shown and not shown.is_busy)):
                if self._reading is None or self._reading.done():
                    self._reading = asyncio.ensure_future(self._read_soon())
                if (found := await asyncio.shield(self._reading)) is None:
                    return
                now = found.get(pk)
                if now and (now != shown or time.monotonic() > sent_at + _QUIET_SECONDS):
                    yield event(now, shown)
                    shown, sent_at = now, time.monotonic()
        finally:
            self._followed -= Counter([pk])

    async def _read_soon(self) -> dict[int, Progress] | None:
        await asyncio.sleep(_READ_SECONDS)
        return await asyncio.wrap_future(self._thread.submit(_read, list(self._followed)))


def _read(pks: list[int]) -> dict[int, Progress] | None:
    """Return the progress of these chat replies, or None if the database does not answer."""
    try:
        return progress_of(pks)
    except Error:
        connection.close()
        return None
