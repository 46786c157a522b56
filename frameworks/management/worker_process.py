"""The worker that `start` keeps beside the server, so that long work does not slow the raters."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from django.conf import settings

import annotation_site

_WORKER = "-c", "from annotation_site.cli import main; main()", "worker", "--until-input-ends"
_GRACE = 5  # seconds to finish a task, which is otherwise restarted at the next start


@contextmanager
def worker_process() -> Iterator[None]:
    """Keep a worker running, and replace it if it dies, as it may for lack of memory."""
    stopping = Event()
    running = [launch(*_WORKER)]

    def watch() -> None:
        while not stopping.wait(3):
            if running[0].poll() is not None:
                running[0] = launch(*_WORKER)

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        running[0].terminate()
        with suppress(subprocess.TimeoutExpired):
            running[0].wait(_GRACE)
        running[0].kill()
        running[0].wait()


def launch(*arguments: str, stdout: int | None = None) -> subprocess.Popen[bytes]:
    """Start Python with these arguments. Its input ends when this process does."""
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stdout=stdout,
        # The child must import the same copy of Attune as this process.
        cwd=Path(annotation_site.__file__).parent.parent,
        env=os.environ | {"ATTUNE_HOME": str(settings.ATTUNE_HOME)},
        process_group=0,  # Ctrl+C is for the server, which then stops the others.
    )
