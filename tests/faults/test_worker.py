import asyncio
import signal
from contextlib import closing

import pytest

from benchmarks.visitors import Manager
from tests.faults.steps import LONG_FILE, LONG_RATINGS, children_of, is_storing, until


def test_an_import_whose_worker_is_killed_finishes_by_itself_once(on_sqlite):
    site, manager = on_sqlite, Manager(on_sqlite)

    async def go(server):
        [worker] = await children_of(server)
        preview = await manager.upload(LONG_FILE)
        confirming = asyncio.create_task(manager.confirm(preview))  # Storing is soon over.
        await until(lambda: is_storing(site))
        worker.kill()
        assert site.imported() == 0
        assert "60,000 new" in (await manager.wait(await confirming)).text

    with site.running() as server:
        asyncio.run(asyncio.wait_for(go(server), 120))
    assert site.imported() == LONG_RATINGS
    assert len(site.query("SELECT 1 FROM frameworks_importrun WHERE user_id IS NOT NULL")) == 1


def test_a_long_write_is_not_restarted_and_sigterm_lets_it_finish(on_postgresql):
    site, manager = on_postgresql, Manager(on_postgresql)

    async def go(server):
        [own] = await children_of(server)
        preview = await manager.upload(LONG_FILE)
        own.suspend()  # so that the other worker takes the import
        other = site.launch("worker")
        try:
            with closing(site.connect()) as lock:
                lock.execute("LOCK frameworks_rating IN SHARE MODE")
                await manager.confirm(preview)
                await until(lambda: is_storing(site))
                own.resume()
                await asyncio.sleep(14)  # longer than a job may go without a heartbeat
                other.send_signal(signal.SIGTERM)
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(until(lambda: other.poll() is not None), 0.5)
            assert other.wait(60) == 0
        finally:
            own.resume()
            other.kill()

    with site.running() as server:
        asyncio.run(go(server))
    assert site.imported() == LONG_RATINGS
    assert site.query("SELECT state, attempt FROM frameworks_job") == [("done", 2)]
