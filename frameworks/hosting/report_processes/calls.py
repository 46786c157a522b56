"""Sending a function to a report process, and waiting for its result.

A form that needs a figure calls `calculate`. A page, a download or the API calls `for_request`,
which adds what a client needs: progress, sharing, and giving up when the client has left.

The function, its arguments and its result are pickled. It sees only committed data, and acts as
the same account as its caller.
"""

import math
import secrets
import threading
import time
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from frameworks.accounts.rights import Rights, acting_rights, fixed_at, rights_of
from frameworks.hosting.report_processes.process import Progress, is_child_process
from frameworks.hosting.report_processes.queues import Busy, Calculation, NoResult, pool
from frameworks.models.activity import acting_as, acting_user
from frameworks.refusal import Refusal

T = TypeVar("T")

TICKET = "ticket"  # The query parameter with which a client comes back for its result.
# Under this key of the WSGI environment, `attune start` gives a function that tells whether the
# client has closed its connection. Other servers cannot tell.
HAS_LEFT = "attune.has_left"

_MOST_SECONDS_FOR_A_FORM = 60
_MOST_SECONDS_WHEN_CROWDED = 1


class Unfinished(NamedTuple):
    """How far a calculation is, for a client that will come back for its result."""

    address: str  # The request's own address, with a ticket added.
    progress: Progress
    ahead: int  # How many calculations came before this one, if it still waits.
    is_done: bool


def runs_here() -> bool:
    """Tell whether reports are calculated in this process, instead of being sent to another."""
    return is_child_process() or not settings.ATTUNE_REPORT_PROCESSES


def get_ready() -> None:
    """Start a report process for someone who may soon ask for a report. This does not wait."""
    if not runs_here():
        pool.get_ready()


def calculate(function: Callable[..., T], *arguments: Any, queue: Hashable = None) -> T:
    """Call `function(*arguments)` in a report process, and return or raise what the function does.

    `queue` is the uid of the study that it is about, or `DOWNLOADS` if it makes a file.
    Raise `Refusal` if the report process is too busy, or dies.
    """
    if runs_here():
        return function(*arguments)
    try:
        work = partial(function, *arguments)
        if user := acting_user():
            work = partial(_run_as, user, acting_rights(), work)
        calculation = pool.add(Calculation(work, queue=queue))
        if not _wait(calculation, _MOST_SECONDS_FOR_A_FORM):
            raise Busy
        result: T = calculation.result()
    except NoResult as error:
        raise Refusal(error.reason) from None
    return result


def for_request(
    request: HttpRequest,
    work: Callable[[], Any],
    *,
    user: User,
    rights: Rights,
    revision: Hashable,
    queue: Hashable,
    patience: float | None,
    ticket: str = "",
    progress_only: bool = False,
) -> Any:
    """Run `work` in a report process and return its response, or `Unfinished` if it is not ready.

    `rights` are those with which the request was admitted. Users with equal rights share one result
    for the same address and `revision`. With no `revision`, the result is for this user alone. A
    ticket finds its result only while the rights stay the same.

    After `patience` seconds the client gets a ticket to come back with. With no `patience`, the
    request waits until the result is ready. Raise `Busy` if it cannot wait, or `ProcessDied`, or
    `PermissionDenied` if the user lost a role meanwhile.
    """
    query = request.GET.copy()
    ticket = query.pop(TICKET, [ticket])[-1] or secrets.token_urlsafe(12)
    # Leave `seen` and `at` out of the key for sharing results. They only say when the requesting
    # page was rendered, and do not change the result.
    lasting = tuple((name, *values) for name, values in query.lists() if name not in ("seen", "at"))
    audience = (rights, user.pk if revision is None else None)
    work = partial(_run_as, user, rights, work)
    key = request.path, lasting, audience
    calculation = pool.add(Calculation(work, key, revision, queue), ticket)
    has_left = request.META.get(HAS_LEFT, lambda: False)
    is_done = _wait(calculation, patience or math.inf, has_left, can_return=bool(patience))
    if is_done and not progress_only:
        calculation.forget(ticket)
        now = User.objects.filter(pk=user.pk).first()
        if not (now and rights_of(now).covers(rights)):
            raise PermissionDenied
        return calculation.result()
    if patience is None or has_left():
        raise Busy
    calculation.expect_return(ticket)
    query[TICKET] = ticket
    address, ahead = f"{request.path}?{query.urlencode()}", pool.ahead_of(calculation)
    return Unfinished(address, calculation.progress, ahead, calculation.done.is_set())


def _run_as(user: User, rights: Rights, work: Callable[[], T]) -> T:
    """Call `work` on a user's behalf. This runs in the report process."""
    with acting_as(user), fixed_at(rights):
        return work()


def _wait(
    calculation: Calculation,
    seconds: float,
    has_left: Callable[[], bool] = lambda: False,
    *,
    can_return: bool = False,
) -> bool:
    """Wait up to `seconds`, or until the client has left, and tell whether the calculation is done.

    A waiting request holds one of the server's threads, which raters need too. So when too many
    requests wait already, a client that `can_return` does not wait, and any other waits briefly.
    """
    now = time.monotonic()
    if may_wait := _waiting_requests().acquire(blocking=False):
        deadline = now + seconds
    else:
        deadline = now if can_return else max(now, pool.ready_at) + _MOST_SECONDS_WHEN_CROWDED
    try:
        return calculation.wait(lambda: time.monotonic() < deadline and not has_left())
    finally:
        if may_wait:
            _waiting_requests().release()


@cache
def _waiting_requests() -> threading.Semaphore:
    """Return the semaphore that limits how many requests may wait for a report.

    It is made on first use, because `attune start` raises the limit after this module is loaded.
    """
    return threading.Semaphore(settings.ATTUNE_WAITING_REQUESTS)
