"""200 raters who each save every two seconds, with five live reports open and an import under way.

Of seven saves, six are drafts and one is a submit, timed until the next conversation has arrived.
A save is timed from when it was due, so a slow server cannot thin out its own load. Each report is
the Agreement page of the raters' study, and polls for its heat map and its verdicts every second.
The import goes into that study too, as from the browser: upload, preview, confirm.

`python -m benchmarks.load --help` lists the options.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
from collections.abc import Coroutine
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from time import perf_counter as now
from typing import Any

from benchmarks.measuring import show
from benchmarks.served import Served, ratings_file
from benchmarks.studies import KEYS
from benchmarks.visitors import Manager, Rater, Unanswered, lost

RATERS, PAUSE, REPORTS = 200, 2, 5
CONVERSATIONS, IMPORTED_RATERS = 1667, 10  # 100,020 ratings
DATABASES = ("sqlite", "postgresql")


@dataclass
class Trial:
    site: Served
    seconds: float
    raters: list[Rater] = field(default_factory=list)
    idle: list[float] = field(default_factory=list)
    saves: list[tuple[float, float]] = field(default_factory=list)  # when due, and how long
    refreshes: list[float] = field(default_factory=list)  # the time between two, on one page
    errors: list[Unanswered] = field(default_factory=list)
    importing: tuple[float, float] | None = None

    async def go(self) -> None:
        self.raters = [Rater(self.site, name) for name in self.site.sessions]
        ratings = ratings_file([f"w{n}" for n in range(IMPORTED_RATERS)], CONVERSATIONS)
        for place, rater in enumerate(self.raters):
            await rater.open()
            for _ in range(place % 7):  # so that they do not all submit at once
                await rater.save()
        for rater in self.raters[:20] * 7:
            await asyncio.sleep(0.01)
            began = now()
            await rater.save()
            self.idle.append(now() - began)
        polled = [address for _ in range(REPORTS) for address in await self._open_report()]

        self._began = now()
        offsets = random.Random(0)
        await asyncio.gather(
            self._noting_errors(self._import(ratings)),
            *(self._watch(address, offsets.random()) for address in polled),
            *(self._rate(rater, offsets.uniform(0, PAUSE)) for rater in self.raters),
        )

    def _goes_on(self, moment: float) -> bool:
        is_importing = moment < self.importing[1] if self.importing else not self.errors
        return is_importing or moment < self._began + self.seconds

    async def _rate(self, rater: Rater, offset: float) -> None:
        due = self._began + offset
        while self._goes_on(due):
            await asyncio.sleep(due - now())
            await self._noting_errors(rater.save())
            self.saves.append((due, now() - due))
            due += PAUSE

    async def _open_report(self) -> list[str]:
        return await Manager(self.site).open_report()

    async def _watch(self, address: str, offset: float) -> None:
        manager, refreshed = Manager(self.site), now()
        await asyncio.sleep(offset)
        while self._goes_on(now()):
            try:
                if address != (address := await manager.poll(address)):
                    self.refreshes.append(now() - refreshed)
                    refreshed = now()
            except Unanswered as error:
                self.errors.append(error)
            await asyncio.sleep(1)
        self.refreshes.append(now() - refreshed)  # A report that never refreshes must count too.

    async def _import(self, ratings: bytes) -> None:
        await asyncio.sleep(self.seconds / 10)
        manager, began = Manager(self.site), now()
        await manager.wait(await manager.confirm(await manager.upload(ratings)))
        self.importing = began, now()

    async def _noting_errors(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Unanswered as error:
            self.errors.append(error)

    def report(self, name: str) -> None:
        idle, times = statistics.median(self.idle), [time for _, time in self.saves]
        detail = f"in {len(times):,} saves" + (f"; first {self.errors[0]}" if self.errors else "")
        show(f"{name}: errors", len(self.errors), detail, most=0)
        detail = (
            f"{_ms(_p95(times))} / {_ms(idle)}; "
            f"median {_ms(statistics.median(times))}, longest {_ms(max(times))}"
        )
        show(
            f"{name}: 95th percentile of a save / idle median", _p95(times) / idle, detail, most=10
        )
        show(f"{name}: acknowledged saves lost or doubled", lost(self.site, self.raters), most=0)
        astray = abs(self.site.imported() - CONVERSATIONS * IMPORTED_RATERS * len(KEYS))
        show(f"{name}: imported ratings lost or doubled", astray, most=0)
        if self.importing:
            began, ended = self.importing
            during = _p95([time for due, time in self.saves if began <= due <= ended])
            print(
                f"  The import took {ended - began:.0f} s, with a 95th percentile of {_ms(during)}."
            )
        print(
            f"  A report refreshed every {statistics.median(self.refreshes):.1f} s, "
            f"and after {max(self.refreshes):.1f} s at worst."
        )


def run(scratch: Path, seconds: float = 60, databases: tuple[str, ...] = DATABASES) -> None:
    if "sqlite" in databases:
        _measure("SQLite", Served(scratch / "load-sqlite", RATERS, CONVERSATIONS), seconds)
    if "postgresql" in databases:
        with import_module("tests.postgres").serving(durable=True) as server:
            url = server.new_database("load")
            _measure("PostgreSQL", Served(scratch / "load-pg", RATERS, CONVERSATIONS, url), seconds)


def _measure(name: str, site: Served, seconds: float) -> None:
    trial = Trial(site, seconds)
    with site.running():
        asyncio.run(trial.go())
    trial.report(name)


def _p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="longer if the import needs it")
    parser.add_argument("--database", choices=DATABASES, help="default: both")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), options.seconds, (options.database,) if options.database else DATABASES)
