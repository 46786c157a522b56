"""Each benchmark runs at a tiny size, so that none goes stale. Its times are not judged."""

import os
import re
import subprocess
import sys

import pytest

from benchmarks import NAMES
from benchmarks.studies import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", NAMES)
def test_it_runs_and_shows_a_figure_beside_its_target(name, reference):
    environment = os.environ | {"ATTUNE_BENCH_TINY": "1"}
    command = [sys.executable, "-m", "benchmarks", name]

    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert " met " in run.stdout or " MISSED " in run.stdout
    assert not re.search(r"at most 0 +MISSED", run.stdout)  # a count of errors or lost saves
