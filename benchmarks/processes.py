"""A small study's Summary beside a large study's reports, and the memory of all the processes.

A rater submits before each Summary, so that no kept result can serve. Memory is the sum of the
processes' resident sizes, in which each counts the libraries that they share.
"""

import asyncio
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.saves_beside_reports import PAGES
from benchmarks.served import SLUG, Served
from benchmarks.visitors import Manager, Rater

_RATERS, _CONVERSATIONS = sized((10, 2000), tiny=(4, 30))  # of the large study
_SUMMARIES, _IDLE_SECONDS = sized((9, 10), tiny=(1, 1))
_READING_SECONDS = sized(2, tiny=0)  # How long a manager looks at one page before the next.
_PAGES, _DOWNLOADS = sized((PAGES, ["report.html"]), tiny=([""], ["tables/gold.csv"]))
_numbers = count()


def run(scratch: Path) -> None:
    site = Served(scratch / "processes.home", raters=1, conversations=200)
    site.add_study("large", _RATERS, _CONVERSATIONS)
    with site.running(ATTUNE_IDLE_SECONDS=str(_IDLE_SECONDS)) as server:
        asyncio.run(_measure(site, psutil.Process(server.pid)))


async def _measure(site: Served, server: psutil.Process) -> None:
    manager, rater = Manager(site), Rater(site, "rater0")

    async def summary() -> float:
        submitted = len(rater.submitted)
        while len(rater.submitted) == submitted:
            await rater.save()
        await asyncio.sleep(sized(0.7, tiny=0))  # Quicker saves would start a process of their own.
        began = time.perf_counter()
        await manager.connection.ask(f"/admin/studies/{SLUG}/")
        return time.perf_counter() - began

    await rater.open()
    await asyncio.sleep(_READING_SECONDS)
    at_rest = _megabytes(server)
    show("Memory with only raters, MiB", at_rest, most=155)

    await manager.connection.ask(f"/admin/studies/{SLUG}/settings/", "Accept: text/html")
    await asyncio.sleep(_READING_SECONDS)
    first = await summary()
    alone = statistics.median([await summary() for _ in range(_SUMMARIES)])
    show_ratio("The first Summary, after another page / a later one", first, alone, most=3)

    for what, readers in (
        ("pages", [_PAGES]),
        ("downloads", [_DOWNLOADS]),
        ("pages and downloads", [_PAGES, _DOWNLOADS]),
    ):
        is_over = asyncio.Event()
        reading = asyncio.gather(*(_read(site, paths, is_over) for paths in readers))
        await asyncio.sleep(_READING_SECONDS / 2)
        beside = [await summary() for _ in range(_SUMMARIES)]
        is_over.set()
        await reading
        median = statistics.median(beside)
        detail = f"{median:.3g} s / {alone:.3g} s; longest {max(beside):.3g} s"
        show(f"Summary beside another study's {what} / alone", median / alone, detail, most=3)

    await asyncio.sleep(_READING_SECONDS)  # A process that was replaced is still starting.
    show("Memory after those reports, MiB", _megabytes(server), most=425)
    address = (await manager.open_report())[0]
    for _ in range(_IDLE_SECONDS + 2):
        await asyncio.sleep(1)
        await manager.poll(address)
    idle = _megabytes(server)
    what = "Memory when idle again, with a live tab open / with only raters"
    show(what, idle / at_rest, f"{idle:.0f} MiB", most=1.2)


async def _read(site: Served, paths: Sequence[str], is_over: asyncio.Event) -> None:
    """Read all these reports of the large study with their charts, again and again."""
    manager = Manager(site)
    while not is_over.is_set():
        for path in paths:  # No address comes twice, so that no kept result can serve.
            fresh = f"{path}{'&' if '?' in path else '?'}n={next(_numbers)}"
            await manager.open_report(fresh, study="large")


def _megabytes(server: psutil.Process) -> float:
    total = 0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20
