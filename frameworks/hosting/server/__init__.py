"""The web server that `attune start` runs: uvicorn, through its documented options alone.

docs/measurements.md compares it with other servers, and says what this package adds.
"""

import signal
import sys

import uvicorn
from django.conf import settings

from frameworks.hosting.server.listener import Listener
from frameworks.hosting.server.requests import WAITING_REQUESTS, Requests

_GRACE = 20  # seconds for the requests under way
_KEEP_ALIVE = 130  # seconds: more than Caddy's two minutes, so that the proxy closes first


class Server:
    def __init__(self, host: str, port: int) -> None:
        self._listener = Listener(host, port)
        self.port = self._listener.getsockname()[1]
        settings.ATTUNE_WAITING_REQUESTS = WAITING_REQUESTS
        config = uvicorn.Config(
            Requests(is_stopping=lambda: self._server.should_exit),
            # Windows' default loop stops accepting for good after one reset connection:
            # https://github.com/python/cpython/issues/93821
            loop="asyncio:SelectorEventLoop",
            http="h11",  # httptools would take headers of any length.
            ws="none",
            lifespan="off",
            proxy_headers=False,  # `accounts/proxy.py` decides which to believe.
            server_header=False,
            access_log=False,
            log_config=None,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=_GRACE,
        )
        self._server: uvicorn.Server = uvicorn.Server(config)

    def stop_on_signals(self) -> None:
        """Stop at Ctrl+C or SIGTERM, after the requests under way. A second Ctrl+C stops now."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._server.handle_exit)

    def run(self) -> None:
        # A save gives up the interpreter at each query, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.001)
        self._server.run([self._listener])
