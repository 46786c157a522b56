"""Receiving each request, handing it to Django in a thread, and sending the reply."""

import asyncio
import io
import re
import tempfile
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from typing import Any

from a2wsgi.wsgi import build_environ

from frameworks.hosting import request_size
from frameworks.hosting.report_processes.calls import HAS_LEFT
from frameworks.hosting.server.chat_replies import Follower
from frameworks.hosting.server.heavy_changes import HeavyChanges, is_heavy
from frameworks.hosting.server.replies import Environ, Reply, django_application, reply_to
from frameworks.hosting.server.saves import Saves
from frameworks.rating.chats.events import CAN_FOLLOW, FOLLOW

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

WAITING_REQUESTS = 24  # How many of the general threads may be waiting for a report process.
_GENERAL_THREADS = WAITING_REQUESTS + 8
_CHAT = re.compile(r"/rate/[^/]+/chats/\d+/(\d+/events)?$")
# The forms that may delete a chat. Deleting waits for all running imports, since one may be copying
# that chat. So these forms are not handled in the threads for raters' saves, where they would hold
# the saves up.
_WITHDRAWAL = re.compile(r"/rate/[^/]+/(chats/\d+/review|withdraw)/$")
_IN_MEMORY = 1 << 19  # A body with more bytes goes to a temporary file.
_CHUNK = 1 << 16
_SILENT_SECONDS = 120  # A client that neither sends nor reads for this long is dropped.
_REFUSALS = {408: b"This request is incomplete.", 503: b"Attune is stopping."}


class Requests:
    """The ASGI application. Only its event loop waits for clients, and Django runs in threads."""

    def __init__(self, is_stopping: Callable[[], bool]) -> None:
        django_application()  # Loaded now, so that the first request does not wait for it.
        self._follower = Follower(is_stopping)
        self._general_threads = ThreadPoolExecutor(_GENERAL_THREADS)
        self._saves = Saves()
        self._heavy_changes = HeavyChanges()
        # With more than one thread, a burst of chat messages would slow the saves down.
        self._chats_thread = ThreadPoolExecutor(1)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        # Headers with underscores are dropped: in WSGI, X_Forwarded_For passes for X-Forwarded-For.
        scope["headers"] = [header for header in scope["headers"] if b"_" not in header[0]]
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as body:
            try:
                refusal = await self._receive_body(scope, receive, body)
                reply = refusal or await self._reply(scope, receive, body)
            except asyncio.CancelledError:  # The server has stopped waiting for its requests.
                reply = _refusal(503)
        with reply.body, suppress(TimeoutError, asyncio.CancelledError):
            if followed := dict(reply.headers).get(FOLLOW):
                await self._follow(send, reply, int(followed), scope[HAS_LEFT])
            else:
                await _send(send, reply)

    async def _receive_body(self, scope: Message, receive: Receive, body: Any) -> Reply | None:
        """Write the request's body to `body`. Return a refusal if it is too large or incomplete."""
        announced = int(dict(scope["headers"]).get(b"content-length", 0))
        most, has_more = request_size.most_from_anyone(), True
        while True:
            if (length := max(announced, body.tell())) > most:
                if (
                    answer := await self._ask_if_allowed(scope, length)
                ).status != request_size.GO_ON:
                    return answer
                answer.body.close()
                most = request_size.most_from_a_manager(scope["path"])
            if not has_more:
                return None
            try:
                async with asyncio.timeout(_SILENT_SECONDS):
                    message = await receive()
            except TimeoutError:
                return _refusal(408)
            if message["type"] == "http.disconnect":
                return _refusal(408)
            body.write(message["body"])
            has_more = message["more_body"]

    async def _ask_if_allowed(self, scope: Any, length: int) -> Reply:
        """Ask Django whether a request with these headers may send a body of `length` bytes."""
        no_body: Any = io.BytesIO()
        environ = {**build_environ(scope, no_body), "CONTENT_LENGTH": str(length)}
        environ[request_size.ONLY_ASKING] = True
        return await asyncio.wrap_future(self._general_threads.submit(_call_django, environ))

    async def _follow(
        self, send: Send, reply: Reply, pk: int, has_left: Callable[[], bool]
    ) -> None:
        """Send the first event of a chat's reply, which Django made, and then stream the rest."""
        headers = [one for one in reply.headers if one[0] not in (FOLLOW, "Content-Length")]
        await _send(send, reply._replace(headers=headers), stays_open=True)
        async with aclosing(self._follower.events(pk, has_left)) as events:
            async for event in events:
                await _send_body(send, event, has_more=True)
        await _send_body(send, b"", has_more=False)

    async def _reply(self, scope: Any, receive: Receive, body: Any) -> Reply:
        environ = {**build_environ(scope, body), "CONTENT_LENGTH": str(body.tell())}
        body.seek(0)
        path, is_chat = scope["path"], _CHAT.match(scope["path"])
        is_raters_form = scope["method"] == "POST" and path.startswith("/rate/")
        if is_raters_form and not (is_chat or _WITHDRAWAL.match(path)):
            return await self._saves.answer(environ)
        if is_heavy(scope["method"], path):
            return await self._heavy_changes.answer(environ)
        if path.startswith("/admin/") and "HTTP_HX_REQUEST" in environ:  # a live page's poll
            await self._saves.give_way()
        # The whole body has arrived, so the only message still to come is a disconnection.
        environ[HAS_LEFT] = scope[HAS_LEFT] = asyncio.ensure_future(receive()).done
        environ[CAN_FOLLOW] = True
        threads = self._chats_thread if is_chat else self._general_threads
        return await asyncio.wrap_future(threads.submit(_call_django, environ))


def _call_django(environ: Environ) -> Reply:
    return reply_to(environ, tempfile.SpooledTemporaryFile(_IN_MEMORY))


def _refusal(status: int) -> Reply:
    return Reply(status, [("Content-Type", "text/plain")], io.BytesIO(_REFUSALS[status]))


async def _send(send: Send, reply: Reply, stays_open: bool = False) -> None:
    headers = [(n.encode("latin-1"), value.strip().encode("latin-1")) for n, value in reply.headers]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    reply.body.seek(0)
    has_more = True
    while has_more:
        has_more = len(chunk := reply.body.read(_CHUNK)) == _CHUNK
        await _send_body(send, chunk, has_more or stays_open)


async def _send_body(send: Send, chunk: bytes, has_more: bool) -> None:
    async with asyncio.timeout(_SILENT_SECONDS):
        await send({"type": "http.response.body", "body": chunk, "more_body": has_more})
