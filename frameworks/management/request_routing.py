"""Choosing the threads and process for each request, so that saves wait only for other saves.

A quiet site has one web process. The others start only once many people rate at the same time.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import Resolver404, resolve
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ThreadedTaskDispatcher

from frameworks.management.web_process import Environ, WebProcess

_BUSY_SAVES, _BUSY_SECONDS = 100, 10


class _Lane(ThreadedTaskDispatcher):
    def __init__(self, application: Any, threads: int) -> None:
        super().__init__()
        self.application = application
        self.set_thread_count(threads)

    @property
    def load(self) -> int:
        return int(len(self.queue) + self.active_count)


class Lanes:
    """Several pools of threads, each for one kind of request, in place of waitress's one."""

    def __init__(self) -> None:
        site = get_wsgi_application()
        # SQLite has one writer, and any other sleeps and tries again in no order. One thread
        # makes that a fair queue, and leaves the rest free to read while an import holds the lock.
        # On PostgreSQL a second one goes on while the first waits for a row.
        self._saves = _Lane(site, 1 if connection.vendor == "sqlite" else 2)
        self._more_saves = _Lane(WebProcess(niceness=0), 1)
        self._reports = _Lane(WebProcess(niceness=10), 1)
        self._others = _Lane(site, 8)
        self._saved_at = deque([-math.inf], _BUSY_SAVES)

    def add_task(self, channel: HTTPChannel) -> None:
        request = channel.requests[0]
        request.lane = self._others if request.error else self._choose(request)
        request.lane.add_task(channel)

    def answer(self, environ: Environ, start_response: Callable[..., Any]) -> Any:
        return environ["attune.lane"].application(environ, start_response)

    def stop(self) -> None:
        self._more_saves.application.stop()
        self._reports.application.stop()

    def _choose(self, request: HTTPRequestParser) -> _Lane:
        is_busy = self._saved_at[0] > time.monotonic() - _BUSY_SECONDS
        if request.command != "POST" or not request.path.startswith("/rate/"):
            return self._reports if is_busy and _is_report(request) else self._others
        self._saved_at.append(time.monotonic())
        is_behind = is_busy and self._saves.load > self._more_saves.load + 1
        return self._more_saves if is_behind and _can_be_handed_on(request) else self._saves


def _can_be_handed_on(request: HTTPRequestParser) -> bool:
    """Whether another process may take this save.

    Only the page's script retries if that process dies, and the body must fit in memory.
    """
    is_fetch = request.headers.get("X_REQUESTED_WITH") == "fetch"
    return bool(is_fetch and request.body_bytes_received <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def _is_report(request: HTTPRequestParser) -> bool:
    """Whether it is a live report that refreshes itself."""
    if request.command != "GET" or "HX_REQUEST" not in request.headers or request.body_rcv:
        return False
    try:
        return resolve(request.path).func.__module__.startswith("frameworks.reports.")
    except Resolver404:
        return False
