"""Each tab with its charts in five large shapes of study, against the published study's Summary.

Every page is opened with no figure cached, in a server that has its libraries and templates loaded.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring import show, sized
from benchmarks.studies import ROOT
from benchmarks.tab_studies import Command, study

SHAPES: dict[str, Callable[[Path], list[Command]]] = {
    "5,000 conversations": lambda folder: study(folder, conversations=sized(5000, tiny=50)),
    "1,000 workers": lambda folder: study(
        folder, conversations=sized(2000, tiny=50), workers=sized(1000, tiny=5)
    ),
    "700 chats of 20 turns": lambda folder: study(
        folder, "big", "sense7", sized(700, tiny=20), turns=20
    ),
    "16 systems": lambda folder: study(
        folder, "big", "aeconvs", sized(1600, tiny=64), turns=2, systems=sized(16, tiny=2)
    ),
    "40 studies": lambda folder: [
        command
        for slug in ("big", *(f"other_{n}" for n in range(sized(39, tiny=1))))
        for command in study(folder, slug)
    ],
}
_RUN_COMMANDS = """
import json, sys, django
from django.core.management import call_command
django.setup()
for command in json.loads(sys.argv[1]):
    call_command(*command)
"""
_SERVER = Path(__file__).with_name("tab_server.py")


def run(scratch: Path) -> None:
    if not (reference := os.environ.get("ATTUNE_REFERENCE_DIR")):
        print("  Skipped: it needs the published study in ATTUNE_REFERENCE_DIR.")
        return
    published: list[Command] = [["load_published", str(Path(reference, "published").resolve())]]
    homes = [
        _home(scratch / f"tabs-{number}", commands)
        for number, commands in enumerate([lambda folder: published, *SHAPES.values()])
    ]
    databases = [home / "attune.sqlite3" for home in homes]
    summary, times = json.loads(_python(homes[0], "-P", _SERVER, *databases))
    print(f"  Lend an Ear's Summary takes {summary:.2f} CPU-seconds")
    for shape, own in zip(SHAPES, times, strict=True):
        for page in sorted(own, key=own.__getitem__, reverse=True):
            show(
                f"{page}, {shape} / that Summary", own[page] / summary, f"{own[page]:.2f} s", most=3
            )


def _home(folder: Path, commands: Callable[[Path], list[Command]]) -> Path:
    folder.mkdir()
    _python(folder, "-c", _RUN_COMMANDS, json.dumps(commands(folder)))
    return folder


def _python(home: Path, *arguments: object) -> str:
    environment = os.environ | {
        "ATTUNE_HOME": str(home),
        "ATTUNE_REPORT_PROCESSES": "0",  # so that one process does all the work
        "DJANGO_SETTINGS_MODULE": "annotation_site.settings",
        "PYTHONPATH": str(ROOT),
    }
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout
