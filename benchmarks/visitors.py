"""Simulated raters and managers. They use plain sockets, to leave the CPU to the server."""

import asyncio
import gzip
import html
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from benchmarks.served import SLUG, Served, Sheets
from benchmarks.studies import KEYS

_CSRF = "a" * 32  # Django only checks that the cookie and the header agree.
_HTMX = "HX-Request: true"
FETCH = "X-Requested-With: fetch"
FORM = "Content-Type: application/x-www-form-urlencoded"


class Unanswered(Exception):
    """The connection failed, or the server sent an error."""


@dataclass
class Reply:
    status: int
    path: str
    text: str


class Connection:
    """An HTTP connection that is kept alive, and opened again when the server has closed it."""

    def __init__(self, port: int, session: str) -> None:
        self._port = port
        self.is_waiting = False  # for the reply to a request that it has sent
        self.on_chunk: Callable[[bytes], None] = lambda chunk: None
        self._headers = (
            f"Host: 127.0.0.1:{port}",
            f"Cookie: attune_session={session}; attune_csrf={_CSRF}",
            f"X-CSRFToken: {_CSRF}",
            "Accept-Encoding: gzip",
        )
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ask(self, path: str, *headers: str, body: bytes | None = None) -> Reply:
        """Send a GET, or a POST if there is a body, and follow any redirects."""
        lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.1", *self._headers, *headers]
        if body is not None:
            lines.append(f"Content-Length: {len(body)}")
        request = "\r\n".join([*lines, "", ""]).encode()
        try:
            status, said, content = await asyncio.wait_for(self._send(request + (body or b"")), 90)
        except (OSError, EOFError) as error:
            self.close()
            raise Unanswered(f"{path}: {error!r}") from error
        if status >= 400:
            raise Unanswered(f"{path}: {status}")
        if "location" in said:
            return await self.ask(said["location"], *(h for h in headers if h == FETCH))
        if said.get("content-encoding") == "gzip":
            content = gzip.decompress(content)
        return Reply(status, urlsplit(said.get("content-location", path)).path, content.decode())

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def _send(self, request: bytes) -> tuple[int, dict[str, str], bytes]:
        if not self._streams or self._streams[0].at_eof():
            self.close()
            self._streams = await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        writer.write(request)
        self.is_waiting = True
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        said = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        content = await reader.readexactly(int(said.get("content-length", 0)))
        if said.get("transfer-encoding") == "chunked":
            chunks = []
            while size := int(await reader.readline(), 16):
                chunks.append((await reader.readexactly(size + 2))[:-2])
                self.on_chunk(chunks[-1])
            content = b"".join(chunks)
            await reader.readline()
        self.is_waiting = False
        if said.get("connection") == "close":
            self.close()
        return int(first.split()[1]), said, content


class Rater:
    """Saves a draft after each of six answers, then submits. A failed save is sent again."""

    def __init__(self, site: Served, name: str) -> None:
        self.name, self.connection = name, Connection(site.port, site.sessions[name])
        self.submitted: Sheets = {}  # as acknowledged
        self._random = random.Random(name)
        self._path = self._saved = self._chosen = ""

    @property
    def is_due_to_submit(self) -> bool:
        return len(self._saved) == len(KEYS)

    async def open(self) -> None:
        self._turn_to(await self.connection.ask(f"/rate/{SLUG}/"))

    async def save(self) -> None:
        is_submit = self.is_due_to_submit
        digits = self._chosen[: len(self._saved) + 1]
        answers = {f"q-{key}": digit for key, digit in zip(KEYS, digits, strict=False)}
        form = self._hidden | answers | {"comment": "", "touched": " ".join(answers)}
        form["action"] = "submit" if is_submit else "draft"
        reply = await self.connection.ask(self._path, FETCH, FORM, body=urlencode(form).encode())
        if reply.status != (200 if is_submit else 204):
            raise Unanswered(f"{self._path}: {reply.status}")
        self._saved = digits
        if is_submit:
            self.submitted[self._sheet] = digits
            self._turn_to(reply)

    def lost(self, submitted: Sheets, drafts: Sheets) -> int:
        """How many acknowledged saves are not stored exactly as they were sent."""
        wrong = sum(submitted.get(sheet) != digits for sheet, digits in self.submitted.items())
        held = submitted.get(self._sheet) or drafts.get(self._sheet, "")
        return wrong + (not (held.startswith(self._saved) and self._chosen.startswith(held)))

    @property
    def _sheet(self) -> tuple[str, int]:
        return self.name, int(self._path.split("/")[-2])

    def _turn_to(self, page: Reply) -> None:
        self._hidden = dict(re.findall(r'name="(sheet|version|seconds)" value="(.*?)"', page.text))
        if not self._hidden or page.path == self._path:
            raise RuntimeError(f"{self.name} got no new conversation at {page.path}.")
        self._path, self._saved = page.path, ""
        self._chosen = "".join(self._random.choices("12345", k=len(KEYS)))


class Manager:
    def __init__(self, site: Served) -> None:
        self.connection = Connection(site.port, site.manager)
        self._token = site.token
        self._charts: set[str] = set()  # A browser does not ask again for one that it shows.

    async def open_report(self, page: str = "", study: str = SLUG) -> list[str]:
        """The addresses that a live page polls. By default it is the Agreement page."""
        return _polled(await self._with_charts(f"/admin/studies/{study}/{page}"))

    async def poll(self, address: str) -> str:
        """Poll once. Return the next poll's address, which differs if the report has changed."""
        reply = await self._with_charts(address, _HTMX)
        return address if reply.status == 204 else _polled(reply)[0]

    async def _with_charts(self, address: str, *headers: str) -> Reply:
        reply = await self.connection.ask(address, *headers)
        for chart in re.findall(r'<img [^>]*?src="(/admin/.*?)"', reply.text):
            if chart not in self._charts:
                await self.connection.ask(html.unescape(chart))
                self._charts.add(chart)
        return reply

    async def post_to_api(self, ratings: bytes) -> None:
        headers = f"Authorization: Bearer {self._token}", "Content-Type: text/csv"
        await self.connection.ask(f"/api/v1/studies/{SLUG}/ratings", *headers, body=ratings)

    async def upload(self, ratings: bytes) -> Reply:
        """Returns the preview, once that is ready."""
        body = (
            b'--cut\r\nContent-Disposition: form-data; name="what"\r\n\r\nratings\r\n'
            b'--cut\r\nContent-Disposition: form-data; name="file"; filename="r.csv"\r\n\r\n'
            b"%s\r\n--cut--\r\n" % ratings
        )
        kind = "Content-Type: multipart/form-data; boundary=cut"
        page = await self.connection.ask(f"/admin/studies/{SLUG}/data/", kind, body=body)
        return await self.wait(page)

    async def confirm(self, preview: Reply) -> Reply:
        """Returns the page that shows the import's progress."""
        form = dict(re.findall(r'<input type="hidden" name="(.*?)" value="(.*?)"', preview.text))
        for name, options in re.findall(r'(?s)<select name="(.*?)"(.*?)</select>', preview.text):
            form[name] = "".join(re.findall(r'value="([^"]*)" selected', options))
        body = urlencode({k: html.unescape(v) for k, v in form.items()} | {"confirm": ""})
        return await self.connection.ask(preview.path, FORM, body=body.encode())

    async def wait(self, page: Reply) -> Reply:
        """Watch a job's page until it is done, and return the page that follows."""
        if "<progress" not in page.text:
            return page
        while "<progress" in (await self.connection.ask(page.path, _HTMX)).text:
            await asyncio.sleep(1)
        return await self.connection.ask(page.path)


def lost(site: Served, raters: list[Rater]) -> int:
    """How many acknowledged saves are missing, changed or doubled."""
    submitted, drafts = site.submitted(), site.drafts()
    return sum(rater.lost(submitted, drafts) for rater in raters) + site.counted_twice()


def _polled(page: Reply) -> list[str]:
    found = map(html.unescape, re.findall(r'hx-get="(.*?)"', page.text))
    return [page.path + one if one.startswith("?") else one for one in found]
