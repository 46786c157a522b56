"""A second process for live reports while many people rate, so that no save waits for statistics.

Within one process, Python would give a report the same share of time as a rater.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from frameworks.management.worker_process import launch

Environ = dict[str, Any]
Reply = tuple[str, list[tuple[str, str]], bytes]  # status, headers, body


class ReportProcess:
    """A WSGI application for GET requests, from one thread. The process starts at the first."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> list[bytes]:
        plain = {name: value for name, value in environ.items() if isinstance(value, str)}
        try:
            status, headers, body = self._ask(plain)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()  # The page asks again in a second, and gets a new process.
            status, headers, body = "503 Service Unavailable", [], b""
        start_response(status, headers)
        return [body]

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _ask(self, environ: Environ) -> Reply:
        process = self._process = self._process or launch("-m", __name__, stdout=subprocess.PIPE)
        assert process.stdin
        assert process.stdout
        pickle.dump((environ, settings.ALLOWED_HOSTS), process.stdin)
        process.stdin.flush()
        reply: Reply = pickle.load(process.stdout)
        return reply


def _serve() -> None:
    """Until the pipe from the server closes, however that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    application, head = get_wsgi_application(), []
    with suppress(EOFError, BrokenPipeError):
        while True:
            environ, settings.ALLOWED_HOSTS = pickle.load(sys.stdin.buffer)
            environ["wsgi.input"] = io.BytesIO()
            response = application(environ, lambda *said: head.extend(said))  # type: ignore[arg-type]
            pickle.dump((*head, b"".join(response)), replies)  # type: ignore[call-overload]
            replies.flush()
            response.close()
            head.clear()


if __name__ == "__main__":
    _serve()
