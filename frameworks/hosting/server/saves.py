"""Handling the requests that save raters' answers, in threads that no other request uses.

One Python process handles about a hundred saves a second, so a busy site starts a second process.
Without that process, 200 raters waited for seconds during an import: see docs/measurements.md.
"""

import asyncio
import io
import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from frameworks.hosting.report_processes.process import ChildProcess
from frameworks.hosting.server.replies import Environ, Reply, reply_from, reply_to

# The site counts as busy when it gets 100 saves within 10 seconds.
_BUSY_SAVES, _BUSY_SECONDS = 100, 10
_BEHIND = 3  # With more queued saves than this, live admin pages wait to refresh.
_MOST_DELAY = 5  # seconds
_HEALTH_CHECK = {"REQUEST_METHOD": "GET", "PATH_INFO": "/healthz", "CONTENT_LENGTH": "0"}


class _Thread:
    def __init__(self, answer: Callable[[Environ], Reply]) -> None:
        self._executor, self._answer = ThreadPoolExecutor(1), answer
        self.unanswered = 0

    def answer(self, environ: Environ) -> asyncio.Future[Reply]:
        self.unanswered += 1
        reply = asyncio.wrap_future(self._executor.submit(self._answer, environ))
        reply.add_done_callback(self._count_answer)
        return reply

    def _count_answer(self, _: object) -> None:
        self.unanswered -= 1


class Saves:
    def __init__(self) -> None:
        # SQLite allows one writer, and waiting writers retry in no order. A single thread
        # makes a fair queue, and leaves other threads free to read while an import holds the lock.
        self._in_this_process = _Thread(_answer)
        # On PostgreSQL, an import blocks submitted ratings but not drafts. Submissions get a
        # separate thread there, so that drafts do not queue behind them.
        self._for_submissions = _Thread(_answer) if connection.vendor == "postgresql" else None
        self._in_second_process = _Thread(self._answer_in_second_process)
        self._second_process = ChildProcess(niceness=0)
        self._saved_at = deque([-math.inf], _BUSY_SAVES)

    async def answer(self, environ: Environ) -> Reply:
        self._saved_at.append(time.monotonic())
        if self._for_submissions and not _is_draft(environ):
            return await self._for_submissions.answer(environ)
        is_busy = self._saved_at[0] > time.monotonic() - _BUSY_SECONDS
        # The second process may die and lose a save. So it only gets saves sent by the page's
        # script, which retries a failed save.
        would_be_resent = environ.get("HTTP_X_REQUESTED_WITH") == "fetch"
        first, second = self._in_this_process, self._in_second_process
        if is_busy and not (self._second_process.has_answered or second.unanswered):
            # Start it with a request that nobody waits for, since that takes as long as 50 saves.
            second.answer(environ | _HEALTH_CHECK | {"wsgi.input": io.BytesIO()})
        has_room = self._second_process.has_answered and second.unanswered < first.unanswered
        if is_busy and would_be_resent and has_room:
            return await second.answer(environ)
        return await first.answer(environ)

    async def give_way(self) -> None:
        """Wait until few saves are queued, or for a few seconds at most.

        This is called before a live admin page refreshes, so that saves go first. The page's report
        is made in a low-priority process, but its database queries would still slow the saves.
        """
        deadline = time.monotonic() + _MOST_DELAY
        queues = self._in_this_process, self._in_second_process
        while sum(one.unanswered for one in queues) > _BEHIND and time.monotonic() < deadline:
            await asyncio.sleep(0.25)

    def _answer_in_second_process(self, environ: Environ) -> Reply:
        return reply_from(self._second_process, environ) or Reply(503, [], io.BytesIO())


def _is_draft(environ: Environ) -> bool:
    fields = environ["wsgi.input"].read().split(b"&")
    environ["wsgi.input"].seek(0)
    return b"action=draft" in fields


def _answer(environ: Environ) -> Reply:
    return reply_to(environ, io.BytesIO())
