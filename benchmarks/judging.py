"""A judge's and an assistant's runs against a stand-in endpoint that answers in 200 ms.

The stand-in is served by the benchmark's own process, and Attune runs in others.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.studies import KEYS, ROOT, Home, loaded

_DELAY, _CONCURRENCY, _QUESTIONS = 0.2, 32, len(KEYS)
_USUAL, _LARGE = sized((500, 5000), tiny=(60, 60))
# The conversations that are rated. A worker's run is long enough to need a second turn.
_BY_COMMAND, _BY_WORKER = sized((300, 900), tiny=(2, 2))
_REPLIES = sized(500, tiny=2)
_MODEL = ("--study", "big", "--endpoint", "local", "--model", "m")
_JUDGE = ("judge", *_MODEL, "--rater", "j")
_QUEUE_AND_WORK = f"""
from django.contrib.auth.models import User
from django.core.management import call_command
from frameworks.judges import creation, runs
from frameworks.models import Study
judge = creation.draft(Study.objects.named("big"), "w", creation.Recipe("local", "m"))
creation.store(judge)
runs.plan(judge, limit={_BY_WORKER}).begin(User.objects.create_superuser("judging"))
call_command("worker")
"""


def run(scratch: Path) -> None:
    # Other benchmarks share the studies that `loaded` makes, so these are made apart.
    (folder := scratch / "judging").mkdir()
    usual, large = loaded(folder, _USUAL), loaded(folder, _LARGE)
    with (stand_in := StandIn()).serving(usual, large):
        estimates = [home.attune(*_JUDGE, "--dry-run").seconds for home in (large, usual)]
        show_ratio("a judge's estimate: 5,000 conversations / 500", *estimates, most=10)
        large.attune(*_JUDGE, "--limit", _BY_COMMAND)
        show("a judge's requests a second, of 160: by command", *stand_in.take_rate(), least=130)
        _judge_by_worker(large, stand_in)
        show("a judge's requests a second, of 160: by the worker", *stand_in.take_rate(), least=130)
        large.attune("assistant", "a", *_MODEL)
        large.attune("generate", "--study", "big", "--assistant", "a", "--limit", _REPLIES)
        show("generated replies a second, of 160", *stand_in.take_rate(), least=130)


def _judge_by_worker(home: Home, stand_in: "StandIn") -> None:
    command = [sys.executable, "manage.py", "shell", "-v0", "-c", _QUEUE_AND_WORK]
    environment = os.environ | {"ATTUNE_HOME": str(home.folder)}
    deadline = time.monotonic() + 300
    with subprocess.Popen(command, cwd=ROOT, env=environment) as worker:
        try:
            while len(stand_in.answered_at) < _BY_WORKER * _QUESTIONS:
                if worker.poll() is not None or time.monotonic() > deadline:
                    sys.exit("The worker did not finish the judge's run.")
                time.sleep(0.2)
        finally:
            worker.terminate()


class StandIn:
    """An endpoint that gives each question its first valid answer, and notes when it answered."""

    def __init__(self) -> None:
        self.answered_at: list[float] = []

    def take_rate(self) -> tuple[float, str]:
        """Return the requests a second since the last call, from first request to last reply."""
        times, self.answered_at = self.answered_at, []
        seconds = times[-1] - times[0] + _DELAY
        return len(times) / seconds, f"{len(times):,} in {seconds:.1f} s"

    @contextmanager
    def serving(self, *homes: Home) -> Iterator[None]:
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._answer, "127.0.0.1", 0))
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        for home in homes:
            table = f'[local]\nbase_url = "{url}"\nconcurrency = {_CONCURRENCY}\n'
            (home.folder / "endpoints.toml").write_text(table)
        Thread(target=loop.run_forever, daemon=True).start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(server.close)

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).decode().lower():
                length = int(re.findall(r"content-length: (\d+)", head)[0])
                form = json.loads(await reader.readexactly(length)).get("response_format")
                text = json.dumps(_valid(form["json_schema"]["schema"])) if form else "Go on."
                choice = {"message": {"content": text}, "finish_reason": "stop"}
                body = json.dumps({"model": "m", "choices": [choice]}).encode()
                await asyncio.sleep(_DELAY)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
                self.answered_at.append(time.perf_counter())
        writer.close()


def _valid(schema: dict[str, Any]) -> Any:
    schema = schema.get("anyOf", [schema])[0]
    if "properties" in schema:
        return {name: _valid(one) for name, one in schema["properties"].items()}
    return [_valid(schema["items"])] if "items" in schema else schema.get("enum", ["Because."])[0]
