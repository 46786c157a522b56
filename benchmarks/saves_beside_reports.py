"""A save with every report tab open and downloads under way, and with none.

`trial.py` says what the raters do. Their saves change the study, so no report can be reused.
"""

from pathlib import Path

from benchmarks.measuring import show, show_ratio, sized
from benchmarks.served import Served
from benchmarks.trial import CONVERSATIONS, Trial

TOPICS = ("alt_test", "pairs", "groups", "distributions", "variants")
PAGES = ["", *(f"details/?open={name}" for name in TOPICS), "report/compare-groups/"]
DOWNLOADS = ("tables/pairs.csv", "tables/verdicts.xlsx", "report.html")


def run(scratch: Path) -> None:
    for raters in sized((10, 50), tiny=(3,)):
        alone, beside = (_trial(scratch, raters, busy) for busy in (False, True))
        what = f"{raters} raters: 95th percentile of a save, beside reports / alone"
        show_ratio(what, beside.p95, alone.p95, most=2)
        show(f"{raters} raters: errors, and saves lost or doubled", beside.faults, most=0)


def _trial(scratch: Path, raters: int, has_reports: bool) -> Trial:
    title = f"{raters} raters, {'beside reports' if has_reports else 'alone'}"
    site = Served(scratch / f"{title}.home", raters, CONVERSATIONS)
    trial = Trial(site, seconds=sized(max(20, 400 / raters), tiny=4))  # at least 200 saves
    if has_reports:
        trial.pages, trial.downloads = PAGES, DOWNLOADS
    with site.running():
        print(f"  {title}: {trial.run()}", flush=True)
    return trial
