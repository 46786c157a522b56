"""Timing, and printing a figure beside its target."""

import os
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
Times = dict[str, float]  # CPU-seconds, by the name of what was timed

FIRST_CONTENT = "first content of "  # This begins the name of a page's first response.

# The tests set this to check that every benchmark still runs. Its figures then mean nothing.
IS_TINY = bool(os.environ.get("ATTUNE_BENCH_TINY"))


def sized(full: T, *, tiny: T) -> T:
    return tiny if IS_TINY else full


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Return the median time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def show(
    what: str, figure: float, detail: str = "", *, most: float | None = None, least: float = 0
) -> None:
    target = f"at least {least:g}" if most is None else f"at most {most:g}"
    met = least <= figure and (most is None or figure <= most)
    print(
        f"  {what:66}{figure:9.2f}  {target:14}{'met' if met else 'MISSED':7}{detail}", flush=True
    )


def show_ratio(
    what: str, a: float, b: float, *, most: float | None = None, least: float = 0
) -> None:
    show(what, a / b, f"{a:.3g} s / {b:.3g} s", most=most, least=least)
