"""Times pages, API routes and commands in this process, each with no figure cached."""

import gc
import html
import io
import pkgutil
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any

from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.test import Client

import frameworks
from benchmarks.measuring import FIRST_CONTENT, Times
from frameworks.accounts import api_tokens
from frameworks.admin.reports import summary
from frameworks.hosting import upgrade
from frameworks.reports.data import snapshot

_LIBRARIES = ("pandas", "scipy.stats", "sklearn.metrics", "sacrebleu", "xlsxwriter")
_PARTS_IN_VIEW = 2  # A tall window shows the start of the study list's second dozen of cards.


class Stopwatch:
    """A manager of a site, who keeps the time of all that works.

    Whatever a study refuses, as a study of pairs does the page Turns, has no time.
    """

    def __init__(self) -> None:
        import vl_convert

        upgrade.prepare()
        for module in pkgutil.walk_packages(frameworks.__path__, "frameworks."):
            if not module.name.startswith(("frameworks.metrics", "frameworks.migrations")):
                import_module(module.name)
        for library in _LIBRARIES:
            import_module(library)
        vl_convert.vegalite_to_svg({"mark": "text", "encoding": {"text": {"value": "ready"}}})
        gc.freeze()
        self.times: Times = {}
        self.user, _ = User.objects.get_or_create(username="m", is_staff=True, is_superuser=True)
        self._browser = Client(SERVER_NAME="localhost")
        self._browser.force_login(self.user)
        token = f"Bearer {api_tokens.issue(self.user, 'benchmark')}"
        self._script = Client(SERVER_NAME="localhost", headers={"Authorization": token})

    def page(self, name: str, address: str) -> None:
        """Time a page's first response, and the page with all that a browser then asks for."""
        with self._timing(name):
            start = time.process_time()
            page = self._fetch(address)
            if page.lstrip().lower().startswith("<!doctype") and ".html" not in address:
                self.times[FIRST_CONTENT + name] = time.process_time() - start
            for chart in re.findall(r'<img [^>]*src="([^"]*/charts/[^"]*)"', page):
                self._fetch(chart)
            waiting = _asked_for(page)[:_PARTS_IN_VIEW]
            while waiting:
                waiting += _asked_for(self._fetch(waiting.pop(), {"HX-Request": "true"}))

    def form(self, name: str, address: str, /, **fields: object) -> None:
        """Time a form that stores something, without the page that it leads to."""
        with self._timing(f"{name}, sent"):
            if self._browser.post(address, fields).status_code != 302:
                raise CommandError("The form was refused.")

    def api(self, name: str, path: str, body: bytes | None = None) -> Any:
        """Time a GET, or a POST if there is a body, and return the response."""
        with self._timing(f"API {name}"):
            method = "GET" if body is None else "POST"
            response = self._script.generic(method, f"/api/v1/{path}", body or b"")
            _body_of(response)
            return response

    def command(self, name: str, *arguments: object) -> None:
        output = io.TextIOWrapper(io.BytesIO(), "utf-8")
        with self._timing(f"attune {name}"), redirect_stdout(output), redirect_stderr(output):
            call_command(*name.split(), *map(str, arguments))

    def _fetch(self, address: str, headers: dict[str, str] | None = None) -> str:
        return _body_of(self._browser.get(html.unescape(address), headers=headers, follow=True))

    @contextmanager
    def _timing(self, name: str) -> Iterator[None]:
        _forget_figures()
        start = time.process_time()  # It counts the thread that draws charts too.
        try:
            yield
        except CommandError as refusal:
            print(f"{name}: {refusal}", file=sys.stderr)
        else:
            self.times[name] = time.process_time() - start


def first_opening(address: str) -> float:
    """Return the least time of three openings of a page, with all that it asks for."""
    watch, times = Stopwatch(), []
    for _ in range(3):
        watch.page("page", address)
        times.append(watch.times["page"])
    return min(times)


def _asked_for(page: str) -> list[str]:
    """List the addresses of the parts that a page fetches once it is shown."""
    tags = re.findall(r'<[^>]* hx-trigger="(?:load|intersect)[^>]*>', page)
    return [re.findall(r'hx-get="([^"]*)"', tag)[0] for tag in tags]


def _body_of(response: Any) -> str:
    body = response.getvalue().decode(errors="replace")
    if response.status_code >= 400:
        raise CommandError(f"status {response.status_code}")
    return body


def _forget_figures() -> None:
    cache.clear()
    snapshot._latest.clear()
    summary._standings.clear()
    for name, module in list(sys.modules.items()):
        if name.startswith(("frameworks.reports", "frameworks.reliability")):
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()
    gc.collect()
