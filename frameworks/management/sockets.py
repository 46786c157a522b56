"""waitress's sockets, watched at a cost that does not grow with the idle ones.

Its own loop asks every connection what it waits for, twice a request. With 200 raters, that is a
third of the time of a draft.
"""

import time
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from typing import Any

from waitress import wasyncore

_SWEEP = 0.25  # seconds between looks at them all, for those that waitress has timed out


class Sockets(dict[int, Any]):
    """The map, by file descriptor, that waitress adds its sockets to and removes them from."""

    def __init__(self) -> None:
        self._selector = DefaultSelector()
        self._watched: dict[int, int] = {}
        self._active: set[int] = set()  # all but those that only wait to read
        self._swept = 0.0

    def __setitem__(self, descriptor: int, socket: Any) -> None:
        super().__setitem__(descriptor, socket)
        self._active.add(descriptor)

    def __delitem__(self, descriptor: int) -> None:
        super().__delitem__(descriptor)
        self._watch(descriptor, 0)

    def of(self, kind: type) -> list[Any]:
        return [socket for socket in list(self.values()) if isinstance(socket, kind)]

    def poll(self) -> None:
        """Wait briefly, and do the reading and writing that is due."""
        due, self._active = list(self._active), set()
        if time.monotonic() > self._swept + _SWEEP:
            due, self._swept = list(self), time.monotonic()
        for descriptor in due:
            if (socket := self.get(descriptor)) is not None:
                events = EVENT_READ * bool(socket.readable()) | EVENT_WRITE * bool(
                    socket.writable()
                )
                self._watch(descriptor, events)
                if events != EVENT_READ:
                    self._active.add(descriptor)
        for key, events in self._selector.select(_SWEEP):
            self._active.add(key.fd)
            for event, handle in ((EVENT_READ, wasyncore.read), (EVENT_WRITE, wasyncore.write)):
                if events & event and (socket := self.get(key.fd)) is not None:
                    handle(socket)

    def _watch(self, descriptor: int, events: int) -> None:
        if events != self._watched.get(descriptor, 0):
            if self._watched.pop(descriptor, 0):
                self._selector.unregister(descriptor)
            if events:
                self._selector.register(descriptor, events)
                self._watched[descriptor] = events
