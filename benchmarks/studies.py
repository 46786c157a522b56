"""Large made-up studies, each in a data folder of its own, and commands run against them."""

import csv
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import sized

KEYS = (
    "validating_emotions",
    "encouraging_elaboration",
    "demonstrating_understanding",
    "advice_giving",
    "self_oriented",
    "dismissing_emotions",
)
# Conversations with 30 ratings each: 1,020,000 ratings, and a tenth as many.
LARGE, SMALL = sized((34_000, 3_400), tiny=(60, 60))
ROOT = Path(__file__).parent.parent
_CALL = """
import json, os, sys, django
from django.utils.module_loading import import_string
os.environ["ATTUNE_REPORT_PROCESSES"] = "0"
django.setup()
print(json.dumps(import_string(sys.argv[1])(*json.loads(sys.argv[2]))))
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: str


@dataclass
class Home:
    folder: Path
    imported: Cost | None = None

    @property
    def database(self) -> Path:
        return self.folder / "attune.sqlite3"

    @property
    def file(self) -> Path:
        return self.folder / "ratings.csv"

    def attune(self, *arguments: object) -> Cost:
        return self.python("manage.py", *arguments)

    def call(self, function: str, *arguments: object) -> Any:
        """Call the function with this dotted path in a new process, which makes reports itself.

        The arguments and the result pass as JSON.
        """
        self.folder.mkdir(exist_ok=True)
        return json.loads(self.python("-c", _CALL, function, json.dumps(arguments)).output)

    def python(self, *arguments: object) -> Cost:
        """Run Python on this data folder, and return the process's time, memory and output."""
        environment = os.environ | {
            "ATTUNE_HOME": str(self.folder),
            "DJANGO_SETTINGS_MODULE": "annotation_site.settings",
            "PYTHONDONTWRITEBYTECODE": "",
        }
        # A child inherits its parent's peak memory, so a small launcher is made the parent.
        launcher = (
            "import resource, subprocess, sys, time; start = time.perf_counter();"
            "subprocess.run([sys.executable, *sys.argv[1:]], check=True);"
            "print(time.perf_counter() - start, "
            "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [sys.executable, "-c", launcher, *map(str, arguments)]
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)
        *output, spent, peak = result.stdout.split()
        return Cost(
            float(spent),
            int(peak) / (2**20 if sys.platform == "darwin" else 2**10),
            " ".join(output),
        )


_loaded: dict[Path, Home] = {}


def prepared(folder: Path, conversations: int, layout: str = "wide", workers: int = 0) -> Home:
    """Make a study with its conversations, and write a file of ratings for it.

    Five raters rate everything. With `workers`, three raters rate 2,000 conversations instead, and
    each worker rates 50.
    """
    folder.mkdir()
    with (folder / "conversations.csv").open("w") as file:
        file.write("id,post,reply\n")
        file.writelines(f"c{n},I am tired.,Tell me more.\n" for n in range(conversations))
    home = Home(folder)
    with home.file.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["conversation_id", "rater", *(KEYS if layout == "wide" else ("dimension", "value"))]
        )
        for key, rater, values in _sheets(conversations, workers):
            long = ([key, rater, *pair] for pair in zip(KEYS, values, strict=True))
            writer.writerows([[key, rater, *values]] if layout == "wide" else long)
    home.attune("create_study", "big", "--framework", "lend_an_ear")
    home.attune("import_conversations", folder / "conversations.csv", "--study", "big")
    return home


def loaded(scratch: Path, conversations: int, layout: str = "wide", workers: int = 0) -> Home:
    """Return such a study with its ratings and gold. The benchmarks of one run share it."""
    folder = scratch / f"{conversations}-{layout}-{workers}"
    if folder not in _loaded:
        home = _loaded[folder] = prepared(folder, conversations, layout, workers)
        home.imported = home.attune("import_ratings", home.file, "--study", "big")
        home.attune("set_gold", "--study", "big", "--raters", "r0,r1,r2")
    return _loaded[folder]


def _sheets(conversations: int, workers: int) -> Iterator[tuple[str, str, list[int]]]:
    generator = np.random.default_rng(0)
    truth = generator.normal(3, 1, (conversations, len(KEYS)))
    shares = {
        f"r{n}": np.arange(min(2000, conversations) if workers else conversations)
        for n in range(3 if workers else 5)
    }
    shares |= {f"w{n}": generator.choice(conversations, 50, replace=False) for n in range(workers)}
    for rater, own in shares.items():
        values = generator.normal(truth[own], 0.8).round().clip(1, 5).astype(int).tolist()
        yield from ((f"c{n}", rater, row) for n, row in zip(own.tolist(), values, strict=True))
