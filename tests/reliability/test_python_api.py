"""Tests the public functions as a notebook calls them."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest

from frameworks import reliability
from tests.sites import ROOT


@pytest.mark.slow
def test_the_documented_example_runs_without_django():
    example = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/statistics.md").read_text("utf-8"), re.S
    )[1]
    script = f"{example}\nimport sys; assert 'django' not in sys.modules"
    environment = {
        name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"
    }
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert (result.stderr, result.stdout.split()) == ("", re.findall(r"print.*# (\S+)", example))


def test_pandas_gaps_are_gaps_and_misaligned_rows_are_refused():
    frame = pd.DataFrame({"a": [1, 2, 5, 5, None], "b": [2, 1, 5, 2, 3]}).convert_dtypes()
    assert (
        reliability.group_reliability(frame, scale=(1, 5)).n
        == reliability.quadratic_kappa(frame.a, frame.b).n
        == 4
    )
    with pytest.raises(ValueError, match="indexes differ"):
        reliability.quadratic_kappa(frame.a, frame.b[::-1])


def test_a_result_keeps_its_fields_as_a_data_frames_columns():
    row = pd.DataFrame([reliability.quadratic_kappa([1], [2])]).iloc[0]
    assert list(row.index) == ["n", "value", "low", "high", "se", "p", "note"]
    assert row["note"] == "One shared rating is too few"
