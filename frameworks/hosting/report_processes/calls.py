"""Running one function in a report process, for a form that needs a figure."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from django.conf import settings

from frameworks.hosting.report_processes.queues import Busy, Calculation, NoResult, queue_for
from frameworks.hosting.report_processes.waiting import wait
from frameworks.refusal import Refusal

T = TypeVar("T")

_MOST_SECONDS = 60


def calculate(function: Callable[..., T], *arguments: Any, is_file: bool = False) -> T:
    """Return `function(*arguments)`, or raise what it raises.

    The function sees only what is committed. It, its arguments and its result are pickled.
    Raise `Refusal` if the report process is too busy, or dies.
    """
    if not settings.ATTUNE_REPORT_PROCESSES:
        return function(*arguments)
    try:
        queue = queue_for(is_file)
        calculation = queue.add(Calculation(partial(_call, function, arguments)))
        if not wait(queue, calculation, seconds=_MOST_SECONDS):
            raise Busy
        result: T = calculation.result()
    except NoResult as error:
        raise Refusal(error.reason) from None
    return result


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Iterator[Any]:
    yield function(*arguments)
