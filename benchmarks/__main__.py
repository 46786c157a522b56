"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import NAMES

os.environ.pop("DATABASE_URL", None)  # The made-up studies must not reach a real site.
chosen = sys.argv[1:] or NAMES
if not {name.partition(".")[0] for name in chosen} <= set(NAMES):
    sys.exit(f"The benchmarks are {', '.join(NAMES)}.")
with tempfile.TemporaryDirectory() as scratch:
    for name in chosen:
        print(f"\n{name}")
        module, *topics = name.split(".")  # such as claims.groups
        import_module(f"benchmarks.{module}").run(Path(scratch), *filter(None, [tuple(topics)]))
