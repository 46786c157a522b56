"""Which of the server's threads take a request, so that saves wait for nothing but other saves."""

import math
import time
from collections import deque

from django.db import connection
from django.urls import Resolver404, resolve
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ThreadedTaskDispatcher

_BUSY_SAVES, _BUSY_SECONDS = 100, 10


class Lanes:
    """Stands in for waitress's one pool of threads."""

    def __init__(self) -> None:
        # SQLite has one writer, and any other sleeps and tries again in no order. One thread
        # makes that a fair queue, and leaves the rest free to read while an import holds the lock.
        self._saves = _pool(1 if connection.vendor == "sqlite" else 8)
        self._reports = _pool(1)
        self._others = _pool(8)
        self._saved_at = deque([-math.inf], _BUSY_SAVES)

    def add_task(self, channel: HTTPChannel) -> None:
        request, pool = channel.requests[0], self._others
        if not request.error:
            if request.command == "POST" and request.path.startswith("/rate/"):
                self._saved_at.append(time.monotonic())
                pool = self._saves
            elif self._saved_at[0] > time.monotonic() - _BUSY_SECONDS and _is_report(request):
                request.is_aside, pool = True, self._reports
        pool.add_task(channel)


def _pool(threads: int) -> ThreadedTaskDispatcher:
    pool = ThreadedTaskDispatcher()
    pool.set_thread_count(threads)
    return pool


def _is_report(request: HTTPRequestParser) -> bool:
    """Whether it is a live report that refreshes itself."""
    if request.command != "GET" or "HX_REQUEST" not in request.headers:
        return False
    try:
        return resolve(request.path).func.__module__.startswith("frameworks.reports.")
    except Resolver404:
        return False
