import asyncio

from benchmarks.visitors import Manager, Rater, lost
from tests.faults.steps import (
    LONG_FILE,
    LONG_RATINGS,
    children_of,
    have_ended,
    health,
    is_storing,
    saving,
    submit_one,
    until,
)


def test_the_site_and_its_worker_outlive_a_crash_and_a_restart(on_postgresql, postgresql):
    site, manager = on_postgresql, Manager(on_postgresql)
    raters = [Rater(site, name) for name in site.sessions]

    async def go(server):
        for rater in raters:
            await rater.open()
        preview = await manager.upload(LONG_FILE)
        workers = await children_of(server)
        async with saving(raters) as outcomes:
            page = await manager.confirm(preview)
            await until(lambda: is_storing(site))
            await asyncio.to_thread(postgresql.control, "stop", "-m", "immediate")
            try:
                assert health(site) == (503, "The database does not answer.")
                await until(lambda: "failed" in outcomes)
            finally:
                await asyncio.to_thread(postgresql.control, "restart")
            assert site.imported() == 0
            outcomes.clear()
            await until(lambda: outcomes.count("saved") > 20)
            await asyncio.to_thread(postgresql.control, "restart", "-m", "fast")
        assert lost(site, raters) == 0
        for rater in raters:
            await submit_one(rater)
        assert "60,000 new" in (await manager.wait(page)).text
        assert health(site) == (200, "ok")
        assert not have_ended(workers)

    with site.running() as server:
        asyncio.run(asyncio.wait_for(go(server), 150))
    assert site.submitted() == {k: v for rater in raters for k, v in rater.submitted.items()}
    assert (site.counted_twice(), site.imported()) == (0, LONG_RATINGS)
