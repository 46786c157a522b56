"""A save with every report tab open and downloads under way, during an import, and alone.

`trial.py` says what the raters do. Their saves change the study, so no report can be reused.
"""

from pathlib import Path
from typing import Any

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.served import Served
from benchmarks.trial import CONVERSATIONS, Trial

TOPICS = ("alt_test", "pairs", "groups", "distributions", "variants")
PAGES = ["", *(f"details/?open={name}" for name in TOPICS), "report/compare-groups/"]
DOWNLOADS = ("tables/pairs.csv", "tables/verdicts.xlsx", "report.html")
_RATERS = sized(50, tiny=3)  # Fewer would save too seldom, during an import, for a percentile.
# What goes on meanwhile: its options for a trial, and how many times as long a save may then take.
_MEANWHILE: dict[str, tuple[dict[str, Any], int]] = {
    "beside reports": ({"pages": PAGES, "downloads": DOWNLOADS}, 2),
    "during an import": ({"imports": True}, 6),
    "during an API import": ({"imports": True, "through_api": True}, 6),
}


def run(scratch: Path) -> None:
    alone = _trial(scratch, "alone", seconds=20)
    faults = alone.faults
    for name, (options, most) in _MEANWHILE.items():
        # Few saves should come after the import, but each rater must save at least once.
        trial = _trial(scratch, name, 2 if "imports" in options else alone.seconds, **options)
        show_ratio(f"a save's 95th percentile, {name} / alone", trial.p95, alone.p95, most=most)
        faults += trial.faults
    show("errors, and saves lost or doubled", faults, most=0)


def _trial(scratch: Path, name: str, seconds: float, **options: Any) -> Trial:
    title = f"{_RATERS} raters, {name}"
    site = Served(scratch / f"{title}.home", _RATERS, CONVERSATIONS)
    trial = Trial(site, sized(seconds, tiny=2), **options)
    with site.running():
        print(f"  {title}: {trial.run()}", flush=True)
    return trial
