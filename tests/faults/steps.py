"""Steps that the tests of faults share: saving under load, and watching processes."""

import asyncio
import sqlite3
import time
from contextlib import asynccontextmanager, closing, suppress
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil

from benchmarks.served import ratings_file
from benchmarks.visitors import Unanswered

LONG_FILE, LONG_RATINGS = ratings_file([f"w{n}" for n in range(20)], 500), 60_000


async def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        await asyncio.sleep(0.01)
    return found


@asynccontextmanager
async def saving(raters):
    """The raters save as fast as they can, and retry as their page would. Yields the outcomes."""
    outcomes, is_over = [], False

    async def keep_saving(rater):
        while not is_over:
            try:
                await rater.save()
                outcomes.append("saved")
            except Unanswered:
                outcomes.append("failed")
                await asyncio.sleep(0.05)

    tasks = [asyncio.create_task(keep_saving(rater)) for rater in raters]
    try:
        yield outcomes
    finally:
        is_over = True
        await asyncio.gather(*tasks)


async def submit_one(rater):
    before = len(rater.submitted)
    while len(rater.submitted) == before:
        await rater.save()


def children_now(process):
    """List a process's live children, without multiprocessing's resource tracker."""
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "resource_tracker" not in " ".join(child.cmdline()):
                found.append(child)
    return found


async def children_of(process):
    return await until(lambda: children_now(process))


def have_ended(processes):
    """Count a zombie as ended, since in a container nothing may ever reap an orphan."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def health(site):
    try:
        with urlopen(f"http://127.0.0.1:{site.port}/healthz") as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def is_storing(site):
    """Whether the import has opened its transaction, and not yet ended it."""
    if not site.query("SELECT 1 FROM frameworks_job WHERE state = 'running' AND stage = 'Storing'"):
        return False
    if site.database_url:
        return site.query(
            "SELECT 1 FROM pg_locks WHERE relation = 'frameworks_rating'::regclass "
            "AND mode = 'RowExclusiveLock'"
        )
    with closing(sqlite3.connect(site.home / "attune.sqlite3", timeout=0)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False
