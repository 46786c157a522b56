"""A throw-away PostgreSQL server on loopback. `python -m tests.postgres COMMAND` starts one."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psycopg


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH. None without them."""
    found = [
        shutil.which("pg_ctl"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))[::-1],
    ]
    return next((Path(path).resolve().parent for path in found if path), None)


@dataclass
class Server:
    folder: Path
    port: int

    def url(self, name="postgres"):
        return f"postgresql://attune@127.0.0.1:{self.port}/{name}"

    def new_database(self, name):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return self.url(name)

    def control(self, *arguments):
        """As in `control("restart", "-m", "immediate")`."""
        self.run("pg_ctl", "-w", "-D", "data", "-l", "log", *arguments)

    def run(self, program, *arguments):
        owner = "postgres" if os.geteuid() == 0 else None  # The server refuses root.
        command = [programs() / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=owner, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def empty_database(server_url, options=""):
    """The URL of a new database on that server, which is dropped afterwards."""
    name = f"attune_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} {options}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def serving(durable=False):
    if programs() is None:
        sys.exit("PostgreSQL's server is not installed.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="attune-postgres-") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        server = Server(Path(folder), port)
        server.run("initdb", "-D", "data", "-U", "attune", "-A", "trust", "-E", "UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder}"
        if not durable:
            # Tests commit nothing, so autovacuum would have the planner take full tables for empty.
            options += " -c fsync=off -c autovacuum=off"
        server.control("-o", options, "start")
        try:
            yield server
        finally:
            server.control("stop", "-m", "immediate")


if __name__ == "__main__":
    with serving() as server:
        environment = os.environ | {"ATTUNE_TEST_DATABASE_URL": server.url()}
        sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
