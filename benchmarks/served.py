"""A real `attune start` on loopback with signed-in raters, for the load and the fault checks."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.studies import KEYS, ROOT

SLUG = "busy"
Sheets = dict[tuple[str, int], str]  # six digits, by rater and their number for the conversation


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


class Served:
    """One study, in which three experts, who are gold, have rated every conversation."""

    def __init__(self, home: Path, raters: int, conversations: int, database_url: str = "") -> None:
        self.home, self.database_url = home, database_url
        self.log = home.with_suffix(".log")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ATTUNE_")}
        self._environment = inherited | {
            "ATTUNE_HOME": str(home),
            "DATABASE_URL": database_url,
            "DJANGO_SETTINGS_MODULE": "annotation_site.settings",
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        }
        self.port = free_port()
        command = [sys.executable, "-m", __name__, str(raters), str(conversations)]
        self.sessions: dict[str, str] = json.loads(
            subprocess.check_output(command, cwd=ROOT, env=self._environment)
        )
        self.manager, self.token = self.sessions.pop("manager"), self.sessions.pop("token")

    def add_study(self, slug: str, raters: int, conversations: int) -> None:
        """Add a study that this many raters have rated whole. The first three are its gold."""
        call = f"_make_study({slug!r}, {raters}, {conversations})"
        script = f"import django; django.setup(); from {__name__} import _make_study; {call}"
        subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=self._environment, check=True)

    def launch(self, *arguments: str) -> subprocess.Popen[bytes]:
        return self.python("manage.py", *arguments)

    def python(self, *arguments: str, **environment: str) -> subprocess.Popen[bytes]:
        with self.log.open("a") as log:
            return subprocess.Popen(
                [sys.executable, *arguments],
                cwd=ROOT,
                env=self._environment | environment,
                stdout=log,
                stderr=log,
            )

    @contextmanager
    def running(self, **environment: str) -> Iterator[subprocess.Popen[bytes]]:
        """Run `attune start`, always on the same port, so that open pages find it again."""
        self.log.write_text("")
        process = self.python(
            "manage.py", "start", "--port", str(self.port), "--no-browser", **environment
        )
        try:
            deadline = time.monotonic() + 90
            while "Ctrl+C" not in self.log.read_text("utf-8"):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"It did not start: {self.log.read_text('utf-8')}")
                time.sleep(0.02)
            yield process
        finally:
            process.terminate()
            process.wait(60)

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def connect(self) -> Any:
        if not self.database_url:
            return sqlite3.connect(self.home / "attune.sqlite3", timeout=60)
        import psycopg

        return psycopg.connect(self.database_url)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with closing(self.connect()) as database:
            return list(database.execute(sql))

    def submitted(self) -> Sheets:
        """What the browsers' submits have stored. A doubled rating makes a seventh digit."""
        sheets: Sheets = {}
        for name, number, value in self.query(
            "SELECT p.name, s.number, r.value FROM frameworks_rating r "
            "JOIN frameworks_submission s ON s.id = r.submission_id "
            "JOIN frameworks_rater p ON p.id = s.rater_id "
            "WHERE s.origin = 'browser' ORDER BY r.dimension_id"
        ):
            sheets[name, number] = sheets.get((name, number), "") + f"{value:g}"
        return sheets

    def drafts(self) -> Sheets:
        drafts = {}
        for name, number, draft in self.query(
            "SELECT p.name, s.number, CAST(s.draft AS text) FROM frameworks_submission s "
            "JOIN frameworks_rater p ON p.id = s.rater_id WHERE s.draft IS NOT NULL"
        ):
            answers = json.loads(draft)["answers"]
            drafts[name, number] = "".join(f"{answers[k]:g}" for k in KEYS if k in answers)
        return drafts

    def counted_twice(self) -> int:
        """Count submits that took effect twice. The simulated raters never correct an answer."""
        return len(self.query("SELECT 1 FROM frameworks_submission WHERE version > 1"))

    def imported(self) -> int:
        """How many ratings have come from files since the study was set up."""
        sql = (
            "SELECT count(*) FROM frameworks_rating r JOIN frameworks_importrun i "
            "ON i.id = r.run_id WHERE i.user_id IS NOT NULL"
        )
        return int(self.query(sql)[0][0])


def ratings_file(raters: list[str], conversations: int) -> bytes:
    """Return a CSV file with a row for each rating, in which the raters mostly agree."""
    rows = (
        f"c{n},{rater},{key},{(n * 7 + k + (n * k % (at + 3) == 1)) % 5 + 1}\n"
        for at, rater in enumerate(raters)
        for n in range(conversations)
        for k, key in enumerate(KEYS)
    )
    return f"conversation_id,rater,dimension,value\n{''.join(rows)}".encode()


def _make_study(slug: str, raters: int, conversations: int) -> None:
    from django.conf import settings
    from django.core.management import call_command

    def attune(*arguments: object) -> None:
        with Path(os.devnull).open("w") as nowhere:
            call_command(*map(str, arguments), stdout=nowhere, stderr=nowhere)

    attune("create_study", slug, "--framework", "lend_an_ear")
    file = settings.ATTUNE_HOME / "file.csv"
    post, reply = "I have not slept well since I lost my job. " * 6, "That sounds hard. " * 12
    file.write_text(
        "id,post,reply\n" + "".join(f"c{n},{post},{reply}\n" for n in range(conversations))
    )
    attune("import_conversations", file, "--study", slug)
    file.write_bytes(ratings_file([f"e{n}" for n in range(raters)], conversations))
    attune("import_ratings", file, "--study", slug, "--kind", "expert")
    attune("set_gold", "--study", slug, "--raters", "e0,e1,e2")


def _set_up(raters: int, conversations: int) -> dict[str, str]:
    import django

    django.setup()
    from django.contrib.auth.models import User
    from django.utils import timezone

    from frameworks.accounts import api_tokens
    from frameworks.models import Kind, Study

    _make_study(SLUG, 3, conversations)
    study, users = Study.objects.get(slug=SLUG), [User.objects.create_superuser("manager")]
    for name in (f"rater{n}" for n in range(raters)):
        users.append(User.objects.create_user(name))
        study.raters.create(name=name, kind=Kind.CROWD, user=users[-1], started_at=timezone.now())
    sessions = {user.username: signed_in(user) for user in users}
    return sessions | {"token": api_tokens.issue(users[0], "benchmarks")}


def signed_in(user: Any) -> str:
    """Return the cookie of a new session."""
    from django.conf import settings
    from django.test import Client

    client = Client()
    client.force_login(user, "frameworks.accounts.sessions.Backend")
    return client.cookies[settings.SESSION_COOKIE_NAME].value


if __name__ == "__main__":
    print(json.dumps(_set_up(*map(int, sys.argv[1:]))))
