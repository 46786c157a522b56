"""Answering imports, erasures and other changes to many rows in child processes.

In the web process, such a request would slow the raters' saves, and its memory would stay taken.
The child gets the whole request, so it checks rights and reports errors as the web process would.
Unlike a report, a change is never dropped: it goes on to its end even if its client has left.
"""

import asyncio
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from queue import LifoQueue

from frameworks.hosting.report_processes.calls import runs_here
from frameworks.hosting.report_processes.process import ChildProcess
from frameworks.hosting.server.replies import Environ, Reply, reply_from
from frameworks.hosting.worker_process import WRITERS_NICENESS

_STUDY = "/admin/studies/[^/]+"
# Matches a method and a path. A page that asks whether to erase something first searches for it.
_HEAVY = re.compile(
    r"POST /api/v1/(packages|studies(/[^/]+/(conversations|ratings|pairs|imports/\d+/undo))?)"
    r"|POST /admin/(published|sense7|load-package(/\d+)?|new-study|remove-demo)/"
    rf"|POST {_STUDY}/(data(/.+)?|set-up/conversations|generate)/"
    rf"|POST {_STUDY}/(pairs|samples/.+|next-round|delete)/"
    rf"|(GET|POST) {_STUDY}/(conversations|raters)/\d+/erase/"
)
_MOST_AT_ONCE = 3
_DIED = (
    "The work stopped unexpectedly. The server may lack the memory for it. "
    "Check whether the change was made, and if not, try again."
)


def is_heavy(method: str, path: str) -> bool:
    """Tell whether this request is for a child process."""
    return bool(_HEAVY.fullmatch(f"{method} {path}")) and not runs_here()


class HeavyChanges:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE)
        # The process that was used last is used next, so a second one starts only if it is needed.
        self._free: LifoQueue[ChildProcess] = LifoQueue()
        for _ in range(_MOST_AT_ONCE):
            self._free.put(ChildProcess(WRITERS_NICENESS))

    async def answer(self, environ: Environ) -> Reply:
        return await asyncio.wrap_future(self._threads.submit(self._answer, environ))

    def _answer(self, environ: Environ) -> Reply:
        process = self._free.get()
        try:
            return reply_from(process, environ) or _failure(environ["PATH_INFO"])
        finally:
            self._free.put(process)


def _failure(path: str) -> Reply:
    kind, text = "text/plain", _DIED
    if path.startswith("/api/"):
        error = {"detail": _DIED, "problems": [], "problem_count": 0}
        kind, text = "application/json", json.dumps(error)
    return Reply(503, [("Content-Type", kind), ("Retry-After", "5")], io.BytesIO(text.encode()))
