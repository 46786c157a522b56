"""The web server that `attune start` runs: uvicorn, through its documented options alone.

This module listens and stops. `requests.py` hands each request to Django in the right thread,
`saves.py` keeps raters' saves quick, `heavy_changes.py` keeps imports and the like away from them,
and `chat_replies.py` streams an assistant's reply.
"""

import signal
import socket
import sys
from typing import Any
from weakref import WeakSet

import uvicorn
from django.conf import settings

from frameworks.hosting.server.requests import WAITING_REQUESTS, Requests

_GRACE_SECONDS = 20  # How long the requests under way may take once the server is stopping.
_KEEP_ALIVE_SECONDS = 130  # More than Caddy's two minutes, so that the proxy closes first.
_OPEN_FILES = 4096


class Server:
    def __init__(self, host: str, port: int) -> None:
        self._listener = _Listener(host, port)
        self.port = self._listener.getsockname()[1]
        settings.ATTUNE_WAITING_REQUESTS = WAITING_REQUESTS
        config = uvicorn.Config(
            Requests(is_stopping=lambda: self._server.should_exit),
            # Windows' default loop stops accepting for good after one reset connection:
            # https://github.com/python/cpython/issues/93821
            loop="asyncio:SelectorEventLoop",
            http="h11",  # The other parser, httptools, has no limit on header length.
            ws="none",
            lifespan="off",
            proxy_headers=False,  # `accounts/proxy.py` decides whether to trust these headers.
            server_header=False,
            access_log=False,
            log_config=None,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._server: uvicorn.Server = uvicorn.Server(config)

    def stop_on_signals(self) -> None:
        """Stop at Ctrl+C or SIGTERM, after the requests under way. A second Ctrl+C stops now."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._server.handle_exit)

    def run(self) -> None:
        # Switch threads every 1 ms, to speed up raters' saves. A thread releases the GIL at each
        # query, and by default may wait 5 ms to get it back.
        sys.setswitchinterval(0.001)
        self._server.run([self._listener])


class _Listener(socket.socket):
    """A listening socket that never shares its port, and limits the number of open connections."""

    def __init__(self, host: str, port: int) -> None:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP
        )[0]
        super().__init__(family, kind, protocol)
        self._most = _most_connections()
        self._connections: WeakSet[socket.socket] = WeakSet()
        if sys.platform == "win32":  # There, SO_REUSEADDR would share the port with another server.
            self.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        else:
            self.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # Notices clients that vanish.
        if host == "::":
            self.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        try:
            self.bind(address)
            self.listen()
        except OSError:
            self.close()
            raise

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        if len(self._connections) >= self._most:
            self._connections = WeakSet(one for one in self._connections if one.fileno() != -1)
        if len(self._connections) >= self._most:
            connection.close()
            raise ConnectionAbortedError  # asyncio then waits for the next connection.
        self._connections.add(connection)
        return connection, address


def _most_connections() -> int:
    """Raise the process's limit on open files, and return half of it as the limit on connections.

    macOS allows only 256 files unless the process asks for more.
    """
    if sys.platform == "win32":
        return 500  # Windows' `select` takes at most 512 sockets.
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(_OPEN_FILES, most)
    if 0 < allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    return wanted // 2
