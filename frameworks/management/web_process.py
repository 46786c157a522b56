"""A further process for the server to hand requests to, since one Python uses only one core."""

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


class WebProcess:
    """A WSGI application for one thread. Its process starts at the first request."""

    def __init__(self, niceness: int) -> None:
        self._arguments = "-m", __name__, str(niceness)
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> list[bytes]:
        plain: Environ = {name: value for name, value in environ.items() if isinstance(value, str)}
        plain["wsgi.input"] = io.BytesIO(environ["wsgi.input"].read())
        try:
            status, headers, body = self._ask(plain)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()  # The page's script asks again, and gets a new process.
            status, headers, body = "503 Service Unavailable", [], b""
        start_response(status, headers)
        return [body]

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _ask(self, environ: Environ) -> Reply:
        process = self._process = self._process or launch(*self._arguments, stdout=subprocess.PIPE)
        assert process.stdin
        assert process.stdout
        pickle.dump((environ, settings.ALLOWED_HOSTS), process.stdin)
        process.stdin.flush()
        reply: Reply = pickle.load(process.stdout)
        return reply


def _serve(niceness: int) -> None:
    """Answer requests from the server's pipe until it closes."""
    # Ignore the stop signals that a service manager sends to every process. The server stops this
    # process itself, after the open requests are answered.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(niceness)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    application: Any = get_wsgi_application()
    head: list[Any] = []
    with suppress(EOFError, BrokenPipeError):
        while True:
            environ, settings.ALLOWED_HOSTS = pickle.load(sys.stdin.buffer)
            response = application(environ, lambda *said: head.extend(said))
            pickle.dump((*head, b"".join(response)), replies)
            replies.flush()
            response.close()
            head.clear()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
