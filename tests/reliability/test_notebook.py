import os
import re
import subprocess
import sys

from tests.sites import ROOT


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
