import asyncio
import random
import signal
from contextlib import closing

import pytest
from django.db import ConnectionHandler

from annotation_site import database
from benchmarks.visitors import Connection, Manager, Rater, Unanswered, lost
from tests.faults.steps import (
    children_now,
    children_of,
    have_ended,
    health,
    saving,
    submit_one,
    until,
)


def test_fifty_kills_during_saves_lose_and_double_nothing(on_sqlite):
    site, moments = on_sqlite, random.Random(0)
    raters = [Rater(site, name) for name in site.sessions]

    async def go():
        with site.running():
            for rater in raters:
                await rater.open()
        workers = []
        for _ in range(50):
            with site.running() as server:
                async with saving(raters) as outcomes:
                    await until(lambda seen=outcomes: seen.count("saved") >= 3)
                    await asyncio.sleep(moments.uniform(0, 0.1))
                    workers += await children_of(server)
                    server.kill()
                assert "failed" in outcomes
            assert lost(site, raters) == 0
        with site.running():
            for rater in raters:
                await submit_one(rater)
        await until(lambda: have_ended(workers))

    asyncio.run(go())
    assert site.submitted() == {k: v for rater in raters for k, v in rater.submitted.items()}
    assert len(site.submitted()) > 20
    assert (site.counted_twice(), site.query("PRAGMA integrity_check")) == (0, [("ok",)])

    with closing(site.connect()) as tampering, tampering:  # Show that `lost` can notice a loss.
        tampering.execute("UPDATE frameworks_rating SET value = 0 WHERE run_id IS NULL")
    assert lost(site, raters) == len(site.submitted())


def test_sqlite_is_set_to_keep_a_write_through_a_power_cut(tmp_path, django_db_blocker):
    connections = ConnectionHandler({"default": database.configured("", tmp_path)})
    with django_db_blocker.unblock(), closing(connections["default"]) as own, own.cursor() as sql:
        assert sql.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert sql.execute("PRAGMA synchronous").fetchone() == (2,)  # FULL
        assert sql.execute("PRAGMA fullfsync").fetchone() == (1,)  # for macOS


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_saves_finish_and_leaves_no_process(on_sqlite, stop):
    site = on_sqlite
    raters = [Rater(site, name) for name in site.sessions]

    async def go(server):
        for rater in raters:
            await rater.open()
        children = await children_of(server)
        with closing(site.connect()) as lock:
            lock.execute("BEGIN IMMEDIATE")  # Like an import, this keeps the saves waiting.
            saves = asyncio.gather(*(rater.save() for rater in raters))
            await until(lambda: all(rater.connection.is_waiting for rater in raters))
            # The server reads its sockets in order, so it has the saves once it answers this.
            await asyncio.to_thread(health, site)
            server.send_signal(stop)
            await until(lambda: not site.is_listening())
            assert not saves.done()
        await saves
        assert server.wait(15) == 0
        assert have_ended(children)

    with site.running() as server:
        asyncio.run(go(server))
    assert (len(site.drafts()), lost(site, raters)) == (len(raters), 0)
    assert "Traceback" not in site.log.read_text()


def test_the_processes_for_saves_and_reports_are_replaced_and_stopped(on_sqlite):
    site, manager = on_sqlite, Manager(on_sqlite)
    raters = [Rater(site, name) for name in site.sessions]

    async def refreshed(address):
        while (latest := await manager.poll(address)) == address:
            await asyncio.sleep(0.1)
        return latest

    async def go(server):
        for rater in raters:
            await rater.open()
        [worker] = await children_of(server)
        heat_map = (await manager.open_report())[-1]
        [reporter] = set(children_now(server)) - {worker}
        outsider = Connection(site.port, site.sessions["rater0"])
        with pytest.raises(Unanswered, match="403"):
            await outsider.ask(heat_map, "HX-Request: true")
        async with saving(raters) as outcomes:
            [saver] = await until(lambda: set(children_now(server)) - {worker, reporter})
            heat_map = await asyncio.wait_for(refreshed(heat_map), 90)
            assert "failed" not in outcomes
            saver.kill()
            reporter.kill()
            await until(lambda: have_ended([saver, reporter]))
            await asyncio.wait_for(refreshed(heat_map), 90)
            await until(lambda: len(set(children_now(server)) - {saver, reporter}) == 3)
        assert outcomes.count("failed") <= 1  # the save that was in the killed process
        assert lost(site, raters) == 0
        return await children_of(server)

    with site.running(ATTUNE_REPORT_PROCESSES="1") as server:
        children = asyncio.run(go(server))
    assert (len(children), have_ended(children), server.returncode) == (3, True, 0)
