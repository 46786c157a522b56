"""200 raters who save during an import into their study.

Five browsers show the study's Agreement page meanwhile. `trial.py` says what the raters do.
"""

import statistics
from importlib import import_module
from pathlib import Path

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.served import Served
from benchmarks.trial import CONVERSATIONS, Trial

RATERS, SECONDS = sized((200, 40), tiny=(3, 2))


def run(scratch: Path) -> None:
    _trial("SQLite", scratch)
    with import_module("tests.postgres").serving(durable=True) as server:
        _trial("PostgreSQL", scratch, server.new_database("load"))


def _trial(database: str, scratch: Path, url: str = "") -> None:
    site = Served(scratch / f"load-{database}.home", RATERS, CONVERSATIONS, url)
    with site.running():
        trial = Trial(site, SECONDS, pages=[""] * 5, imports=True).run()
    print(f"  {database}: {trial}", flush=True)
    show(f"{database}: errors, and anything lost or doubled", trial.faults, most=0)
    idle = statistics.median(trial.idle)
    show_ratio(f"{database}: 95th percentile of a save / idle median", trial.p95, idle, most=10)
