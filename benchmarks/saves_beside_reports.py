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
# What goes on meanwhile: its options for a trial, and how many times as long a save may then take.
_MEANWHILE: dict[str, tuple[dict[str, Any], int]] = {
    "beside reports": ({"pages": PAGES, "downloads": DOWNLOADS}, 2),
    "during an import": ({"imports": True}, 6),
    "during an API import": ({"imports": True, "through_api": True}, 6),
}


def run(scratch: Path) -> None:
    for raters in sized((10, 50), tiny=(3,)):
        alone = _trial(scratch, raters, "alone", seconds=max(20, 400 / raters))  # 200 saves or more
        faults = alone.faults
        for name, (options, most) in _MEANWHILE.items():
            # Few saves should come after the import, but each rater must save at least once.
            seconds = 2 if "imports" in options else alone.seconds
            trial = _trial(scratch, raters, name, seconds, **options)
            what = f"{raters} raters: a save's 95th percentile, {name} / alone"
            show_ratio(what, trial.p95, alone.p95, most=most)
            faults += trial.faults
        show(f"{raters} raters: errors, and saves lost or doubled", faults, most=0)


def _trial(scratch: Path, raters: int, name: str, seconds: float, **options: Any) -> Trial:
    title = f"{raters} raters, {name}"
    site = Served(scratch / f"{title}.home", raters, CONVERSATIONS)
    trial = Trial(site, sized(seconds, tiny=2), **options)
    with site.running():
        print(f"  {title}: {trial.run()}", flush=True)
    return trial
