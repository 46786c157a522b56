"""Attune and Potato as real servers on loopback, each with the same study, and a rater of each."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil

from benchmarks.served import free_port
from benchmarks.studies import KEYS, ROOT, Home

POST = "My manager gave the project that I had built for a year to someone else. " * 3
REPLY = "That sounds painful, after all that you put into it. What has been hardest? " * 3
_PASSWORD = "tulip-harbour-9"


@dataclass
class Server:
    port: int
    process: psutil.Process
    start_seconds: float

    @property
    def mebibytes(self) -> float:
        """Resident memory with that of all its children, so what they share counts twice."""
        family = [self.process, *self.process.children(recursive=True)]
        return sum(one.memory_info().rss for one in family) / 2**20


class Visitor:
    """A browser's requests, without a browser: cookies, redirects and a kept connection."""

    def __init__(self, port: int) -> None:
        self.port, self.path, self.page = port, "", ""
        self.cookies: dict[str, str] = {}
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def visit(self, path: str, body: str | None = None, **headers: str) -> None:
        sent = {name.replace("_", "-"): value for name, value in headers.items()}
        sent["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        sent.setdefault("Content-Type", "application/x-www-form-urlencoded")
        self._connection.request(
            "GET" if body is None else "POST", path, body and body.encode(), sent
        )
        response = self._connection.getresponse()
        self.page, self.path = (
            response.read().decode(),
            response.getheader("Content-Location", path),
        )
        for cookie in response.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        if response.status == 302:
            self.visit(urlsplit(response.headers["Location"]).path, None, **headers)
        elif response.status >= 300:
            sys.exit(f"{path} answered {response.status}.")


class AttuneRater(Visitor):
    def join(self, link: str, name: str) -> None:
        self.visit(urlsplit(link).path)
        self._send({"username": name, "password1": _PASSWORD, "password2": _PASSWORD})
        self._send({})

    def step(self) -> None:
        """What the page's script does on Enter."""
        before = self.path
        fields = dict(re.findall(r'name="(sheet|version|seconds)" value="([^"]*)"', self.page))
        fields |= {f"q-{key}": "3" for key in KEYS} | {"action": "submit"}
        self._send(fields, X_Requested_With="fetch")
        assert self.path != before
        assert 'id="sheet"' in self.page

    def _send(self, fields: dict[str, str], **headers: str) -> None:
        self.visit(self.path, urlencode(fields), X_CSRFToken=self.cookies["attune_csrf"], **headers)


class PotatoRater(Visitor):
    def join(self, name: str) -> None:
        self.visit("/register", urlencode({"action": "signup", "email": name, "pass": _PASSWORD}))
        self.visit("/annotate")

    def step(self) -> None:
        """Its page saves, asks for the next conversation, and then loads it."""
        before = self._instance
        saved = {"instance_id": before, "annotations": {f"{key}:3": "3" for key in KEYS}}
        self.visit("/updateinstance", json.dumps(saved), Content_Type="application/json")
        assert '"success"' in self.page
        onward = {"instance_id": before, "action": "next_instance"}
        self.visit("/annotate", json.dumps(onward), Content_Type="application/json")
        self.visit("/annotate")
        assert self._instance != before

    @property
    def _instance(self) -> str:
        return re.findall(r'name="instance_id"[^>]* value="([^"]*)"', self.page)[0]


def attune_home(folder: Path, conversations: int) -> Home:
    folder.mkdir()
    rows = (f'c{n},"{POST}","{REPLY}"\n' for n in range(conversations))
    (folder / "conversations.csv").write_text("".join(["id,post,reply\n", *rows]))
    home = Home(folder)
    home.attune("create_study", "s", "--framework", "lend_an_ear")
    home.attune("import_conversations", folder / "conversations.csv", "--study", "s")
    return home


def potato_home(folder: Path) -> Path:
    folder.mkdir()
    turns = [{"speaker": "Seeker", "text": POST}, {"speaker": "Supporter", "text": REPLY}]
    items = (json.dumps({"id": f"c{n}", "text": POST, "turns": turns}) for n in range(50))
    (folder / "data.jsonl").write_text("\n".join(items))
    scale = {"annotation_type": "likert", "size": 5, "min_label": "No", "max_label": "Very much"}
    config = {
        "annotation_task_name": "Lend an Ear",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": ["data.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "user_config": {"allow_all_users": True},
        "instance_display": {"fields": [{"key": "turns", "type": "dialogue"}]},
        "annotation_schemes": [scale | {"name": key, "description": key} for key in KEYS],
    }
    (folder / "config.yaml").write_text(json.dumps(config))  # JSON is YAML too.
    return folder


@contextmanager
def attune(home: Home) -> Iterator[Server]:
    command = [sys.executable, str(ROOT / "manage.py"), "start", "--no-browser", "--port"]
    with _serving(command, home.folder, "/sign-in/") as server:
        yield server


@contextmanager
def potato(program: str, folder: Path) -> Iterator[Server]:
    with _serving(
        [program, "start", "config.yaml", "--host", "127.0.0.1", "-p"], folder, "/"
    ) as server:
        yield server


@contextmanager
def _serving(command: Sequence[str], folder: Path, first_page: str) -> Iterator[Server]:
    """A start lasts until the first page has arrived."""
    port = free_port()
    environment = os.environ | {"ATTUNE_HOME": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    began = time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, str(port)], cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        while process.poll() is None:
            with suppress(ConnectionError):
                Visitor(port).visit(first_page)
                break
            time.sleep(0.02)
        else:
            sys.exit((folder / "log").read_text())
        yield Server(port, psutil.Process(process.pid), time.perf_counter() - began)
    finally:
        process.terminate()
        process.wait()
