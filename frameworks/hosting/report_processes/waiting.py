"""A request's wait for a calculation.

A waiting request holds one of the server's threads, so there are only a few places to wait in.
"""

import math
import threading
import time
from collections.abc import Callable
from functools import cache

from django.conf import settings

from frameworks.hosting.report_processes.queues import Calculation, Queue

_WITHOUT_A_PLACE = 1  # seconds


def wait(
    queue: Queue,
    calculation: Calculation,
    *,
    seconds: float = math.inf,
    can_return: bool = False,
    has_left: Callable[[], bool] = lambda: False,
) -> bool:
    """Wait up to `seconds`, or until the client has left, and say whether the calculation is done.

    Without a place, a client that `can_return` does not wait at all, and any other only briefly.
    """
    now = time.monotonic()
    if has_place := _places().acquire(blocking=False):
        deadline = now + seconds
    else:
        deadline = now if can_return else max(now, queue.ready_at) + _WITHOUT_A_PLACE
    try:
        return calculation.wait(lambda: time.monotonic() < deadline and not has_left())
    finally:
        if has_place:
            _places().release()


@cache
def _places() -> threading.Semaphore:
    return threading.Semaphore(settings.ATTUNE_WAITING_REQUESTS)
