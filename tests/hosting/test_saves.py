"""The second process for saves, on a busy site."""

import asyncio
import io
from queue import SimpleQueue
from threading import Event

import pytest

from benchmarks.served import Served
from benchmarks.visitors import Rater, lost
from frameworks.hosting.server import saves
from frameworks.hosting.server.replies import Reply
from tests.faults.steps import children_now, until


def test_no_save_waits_for_the_second_process_to_start(monkeypatch):
    has_started, sent = Event(), SimpleQueue()

    def start_slowly(process, environ):
        sent.put((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        has_started.wait(10)

    monkeypatch.setattr(saves, "reply_from", start_slowly)
    monkeypatch.setattr(saves, "_answer", lambda environ: Reply(204, [], io.BytesIO()))
    save = {"REQUEST_METHOD": "POST", "PATH_INFO": "/rate/s/1/", "HTTP_X_REQUESTED_WITH": "fetch"}

    async def send_many():
        site = saves.Saves()
        each = (site.answer(save | {"wsgi.input": io.BytesIO(b"action=draft")}) for _ in range(150))
        return await asyncio.gather(*each)

    replies = asyncio.run(send_many())
    has_started.set()

    assert {reply.status for reply in replies} == {204}
    assert (sent.get(timeout=10), sent.empty()) == (("GET", "/healthz"), True)


@pytest.mark.slow
def test_a_busy_site_starts_a_second_process_and_loses_nothing(tmp_path):
    site = Served(tmp_path / "home", raters=4, conversations=60)

    async def save_at_once(server):
        raters = [Rater(site, name) for name in site.sessions]
        await asyncio.gather(*(rater.open() for rater in raters))
        before = len(await until(lambda: children_now(server)))
        for _ in range(100):
            await asyncio.gather(*(rater.save() for rater in raters))
        return raters, len(children_now(server)) - before

    with site.running() as server:
        raters, started = asyncio.run(save_at_once(server))

    assert (started, lost(site, raters)) == (1, 0)
    assert "Traceback" not in site.log.read_text()
