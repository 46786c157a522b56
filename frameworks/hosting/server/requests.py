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

from frameworks.hosting.report_processes.responses import HAS_LEFT
from frameworks.hosting.server.following import Follower
from frameworks.hosting.server.replies import Reply, reply_to, site
from frameworks.hosting.server.saves import Saves
from frameworks.rating.chats.events import CAN_FOLLOW, FOLLOW
from frameworks.web import request_size

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

WAITING_REQUESTS = 24  # Of the threads below, so many may wait for a report process.
_THREADS = WAITING_REQUESTS + 8
_CHAT = re.compile(r"/rate/[^/]+/chats/\d+/(\d+/events)?$")
# Deleting a chat waits for every import, since one may be storing a copy of it.
_WITHDRAWAL = re.compile(r"/rate/[^/]+/(chats/\d+/review|withdraw)/$")
_IN_MEMORY = 1 << 19  # A longer body goes to a temporary file.
_CHUNK = 1 << 16
_SILENT_SECONDS = 120
_REFUSALS = {408: b"This request is incomplete.", 503: b"Attune is stopping."}


class Requests:
    """An ASGI application. Only its event loop waits for clients, so a slow one holds no thread."""

    def __init__(self, is_stopping: Callable[[], bool] = lambda: False) -> None:
        site()
        self._follower = Follower(is_stopping)
        self._saves = Saves()
        self._threads = ThreadPoolExecutor(_THREADS)
        # With more threads, a burst of messages would crowd the saves' one thread out.
        self._for_chats = ThreadPoolExecutor(1)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        # In WSGI, X_Forwarded_For would pass for X-Forwarded-For.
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
        """Write the request's body to a file. Return a refusal if it may not or does not arrive."""
        announced = int(dict(scope["headers"]).get(b"content-length", 0))
        most, has_more = request_size.most_from_anyone(), True
        while True:
            if (length := max(announced, body.tell())) > most:
                if (answer := await self._ask_about(scope, length)).status != request_size.GO_ON:
                    return answer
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

    async def _ask_about(self, scope: Any, length: int) -> Reply:
        """Ask Django whether a request with these headers may have so long a body."""
        no_body: Any = io.BytesIO()
        environ = {**build_environ(scope, no_body), "CONTENT_LENGTH": str(length)}
        environ[request_size.ONLY_ASKING] = True
        return await asyncio.wrap_future(self._threads.submit(reply_to, environ, io.BytesIO()))

    async def _follow(
        self, send: Send, reply: Reply, pk: int, has_left: Callable[[], bool]
    ) -> None:
        """Send Django's first event, and then the others until the assistant's reply ends."""
        headers = [one for one in reply.headers if one[0] not in (FOLLOW, "Content-Length")]
        await _send(send, reply._replace(headers=headers), stays_open=True)
        async with aclosing(self._follower.events(pk, has_left)) as events:
            async for event in events:
                await _send_body(send, event, has_more=True)
        await _send_body(send, b"", has_more=False)

    async def _reply(self, scope: Any, receive: Receive, body: Any) -> Reply:
        environ = {**build_environ(scope, body), "CONTENT_LENGTH": str(body.tell())}
        body.seek(0)
        is_chat = _CHAT.match(scope["path"])
        is_save = scope["method"] == "POST" and scope["path"].startswith("/rate/")
        if is_save and not (is_chat or _WITHDRAWAL.match(scope["path"])):
            return await self._saves.answer(environ)
        if scope["path"].startswith("/admin/") and "HTTP_HX_REQUEST" in environ:
            await self._saves.give_way()  # It is a live page's poll.
        # The only message still to come is a disconnection.
        environ[HAS_LEFT] = scope[HAS_LEFT] = asyncio.ensure_future(receive()).done
        environ[CAN_FOLLOW] = True
        output = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed once it is sent)
        threads = self._for_chats if is_chat else self._threads
        return await asyncio.wrap_future(threads.submit(reply_to, environ, output))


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
