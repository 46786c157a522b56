"""The socket that the server listens on."""

import socket
import sys
from typing import Any
from weakref import WeakSet

_FILES = 4096


class Listener(socket.socket):
    """It refuses a port that is taken, and more connections than the process can watch."""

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
        self.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # to notice a vanished laptop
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
            raise ConnectionAbortedError  # asyncio then waits for the next one.
        self._connections.add(connection)
        return connection, address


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
