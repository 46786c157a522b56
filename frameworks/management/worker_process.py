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

_GRACE = 5  # seconds to finish a task, which is otherwise revived at the next start


@contextmanager
def worker_process() -> Iterator[None]:
    """It is started again if it dies, as when the system kills it for lack of memory."""
    stopping = Event()
    running = [_launch()]

    def watch() -> None:
        while not stopping.wait(3):
            if running[0].poll() is not None:
                running[0] = _launch()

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


def _launch() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [
            sys.executable,
            "-c",
            "from annotation_site.cli import main; main()",
            "worker",
            "--until-input-ends",
        ],
        stdin=subprocess.PIPE,
        cwd=Path(annotation_site.__file__).parent.parent,  # so that it runs this very copy
        env=os.environ | {"ATTUNE_HOME": str(settings.ATTUNE_HOME)},
        start_new_session=True,  # Ctrl+C is for the server, which then stops the worker.
    )
