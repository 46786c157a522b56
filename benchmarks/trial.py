"""Raters who each save every two seconds, while managers watch reports, download and import.

Of seven saves, six are drafts and one is a submit, timed until the next conversation has arrived.
A save is timed from when it was due, so a slow server cannot thin out its own load.
"""

import asyncio
import random
import statistics
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, field
from time import perf_counter as now
from typing import Any

from benchmarks.measuring import sized
from benchmarks.served import SLUG, Served, ratings_file
from benchmarks.studies import KEYS
from benchmarks.visitors import Manager, Rater, Unanswered, lost

CONVERSATIONS, IMPORTED_RATERS = sized(1667, tiny=100), 10  # 100,020 ratings
_PAUSE = 2


@dataclass
class Trial:
    site: Served
    seconds: float
    pages: Sequence[str] = ()  # live pages under the study's address, each open in one browser
    downloads: Sequence[str] = ()  # each asked for again as soon as it has arrived
    imports: bool = False  # as from the browser: upload, preview, confirm
    through_api: bool = False  # whether the import is one request to the API instead
    raters: list[Rater] = field(default_factory=list)
    idle: list[float] = field(default_factory=list)
    saves: list[float] = field(default_factory=list)
    refreshes: list[float] = field(default_factory=list)  # the time between two, on one page
    downloaded: int = 0
    errors: list[Unanswered] = field(default_factory=list)
    import_seconds: float | None = None

    def run(self) -> "Trial":
        """Run the trial against the site, which must be running."""
        asyncio.run(self._run())
        return self

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.saves, n=20, method="inclusive")[-1]

    @property
    def faults(self) -> int:
        """Errors, and acknowledged saves or imported ratings that are lost or doubled."""
        imported = CONVERSATIONS * IMPORTED_RATERS * len(KEYS) if self.imports else 0
        astray = abs(self.site.imported() - imported)
        return len(self.errors) + lost(self.site, self.raters) + astray

    def __str__(self) -> str:
        times = {"idle median": statistics.median(self.idle)}
        times |= {"median": statistics.median(self.saves), "95th": self.p95}
        times |= {"longest": max(self.saves)}
        said = [f"{name} {seconds * 1000:,.1f} ms" for name, seconds in times.items()]
        if self.refreshes:
            said.append(f"a page refreshed every {statistics.median(self.refreshes):.1f} s")
        if self.downloads:
            said.append(f"{self.downloaded} downloads")
        if self.import_seconds:
            said.append(f"import {self.import_seconds:.0f} s")
        if self.errors:
            said.append(f"{len(self.errors)} errors, first {self.errors[0]}")
        return "; ".join(said)

    async def _run(self) -> None:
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
        polled = [one for page in self.pages for one in await Manager(self.site).open_report(page)]

        self._began = now()
        offsets = random.Random(0)
        await asyncio.gather(
            self._beside(),
            *([self._noting_errors(self._import(ratings))] if self.imports else []),
            *(self._rate(rater, offsets.uniform(0, _PAUSE)) for rater in self.raters),
            *(self._until_the_end(self._watch(one, offsets.random())) for one in polled),
            *(self._until_the_end(self._download(name)) for name in self.downloads),
        )

    async def _beside(self) -> None:
        """Do the work that a subclass runs beside the raters, such as chats."""

    def _goes_on(self, moment: float) -> bool:
        is_importing = self.imports and not (self.import_seconds or self.errors)
        return is_importing or moment < self._began + self.seconds

    async def _rate(self, rater: Rater, offset: float) -> None:
        due = self._began + offset
        while self._goes_on(due):
            await asyncio.sleep(due - now())
            await self._noting_errors(rater.save())
            self.saves.append(now() - due)
            due += _PAUSE

    async def _watch(self, address: str, offset: float) -> None:
        manager, refreshed = Manager(self.site), now()
        try:
            await asyncio.sleep(offset)
            while True:
                if address != (address := await manager.poll(address)):
                    self.refreshes.append(now() - refreshed)
                    refreshed = now()
                await asyncio.sleep(1)
        finally:
            self.refreshes.append(now() - refreshed)  # A page that never refreshes must count too.
            manager.connection.close()

    async def _download(self, name: str) -> None:
        connection = Manager(self.site).connection
        try:
            while True:
                await connection.ask(f"/admin/studies/{SLUG}/{name}")
                self.downloaded += 1
                await asyncio.sleep(0.5)
        finally:
            connection.close()

    async def _import(self, ratings: bytes) -> None:
        await asyncio.sleep(self.seconds / 10)
        manager, began = Manager(self.site), now()
        if self.through_api:
            await manager.post_to_api(ratings)
        else:
            await manager.wait(await manager.confirm(await manager.upload(ratings)))
        self.import_seconds = now() - began

    async def _until_the_end(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.ensure_future(self._noting_errors(work))
        while self._goes_on(now()):
            await asyncio.sleep(0.5)
        task.cancel()

    async def _noting_errors(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Unanswered as error:
            self.errors.append(error)
