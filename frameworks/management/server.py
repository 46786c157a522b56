"""The web server: waitress, set up for some hundreds of raters and for a clean stop."""

import copy
import signal
import sys
import time
from typing import Any

from waitress import create_server, wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer
from waitress.task import WSGITask

from frameworks.accounts import proxy
from frameworks.forms import size
from frameworks.management.request_routing import Lanes
from frameworks.management.sockets import Sockets
from frameworks.management.web_process import Environ

_GRACE = 20  # seconds for the requests under way
_FILES = 4096


class _Task(WSGITask):
    def get_environment(self) -> Environ:
        environ: Environ = super().get_environment()
        environ["attune.lane"] = self.request.lane
        return environ

    def set_close_on_finish(self) -> None:
        """Keep the connection open after a draft's 204, where waitress would close it."""
        is_asked = (
            self.version != "1.1" or "close" in self.request.headers.get("CONNECTION", "").lower()
        )
        if self.has_body or is_asked:
            super().set_close_on_finish()


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        """Apply the size limit of this request's path.

        waitress has one limit for all paths, and receives a whole body before Django sees it.
        """
        super().parse_header(header_plus)
        self.adj: Any = copy.copy(self.adj)
        self.adj.max_request_body_size = size.most_bytes(self.path)


class _Channel(HTTPChannel):
    parser_class = _Parser
    task_class = _Task


class Server:
    def __init__(self, host: str, port: int) -> None:
        self._sockets = Sockets()
        self._signals = 0
        self._lanes = Lanes()
        create_server(
            self._lanes.answer,
            _dispatcher=self._lanes,
            map=self._sockets,
            host=host,
            port=port,
            ident="Attune",
            connection_limit=_most_connections(),
            **proxy.server_options(),
        )
        self._listeners = self._sockets.of(BaseWSGIServer)
        for listener in self._listeners:
            listener.channel_class = _Channel
        self.port = self._listeners[0].effective_port

    def stop_on_signals(self) -> None:
        """Stop at Ctrl+C or SIGTERM, after the requests under way. A second signal stops now."""

        def count(*_: object) -> None:
            self._signals += 1

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, count)

    def run(self) -> None:
        # A save gives up the interpreter at each query, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.001)
        try:
            while not self._signals:
                self._sockets.poll()
            self._finish()
        finally:
            self._lanes.stop()

    def _finish(self) -> None:
        """Answer the open requests before stopping, which waitress's own `run` would not do."""
        for listener in self._listeners:
            # `listener.close()` would also close the pipe by which the threads wake this loop.
            wasyncore.dispatcher.close(listener)
        deadline = time.monotonic() + _GRACE
        while self._sockets.of(HTTPChannel) and self._signals == 1 and time.monotonic() < deadline:
            self._sockets.poll()
            for channel in self._sockets.of(HTTPChannel):
                if not (channel.request or channel.requests or channel.total_outbufs_len):
                    channel.handle_close()


def _most_connections() -> int:
    """Allow half as many connections as the process may open files.

    macOS allows only 256 files unless the process asks for more.
    """
    if sys.platform == "win32":
        return 500  # Its `select` takes 512 sockets.
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES if most == resource.RLIM_INFINITY else min(_FILES, most)
    if 0 < allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    return wanted // 2
