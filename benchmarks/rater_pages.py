"""Every page of a rater or participant, at a usual size and with ten times as much of one thing."""

from pathlib import Path

from benchmarks.measuring import show
from benchmarks.studies import Home

# A page must grow with the questions and turns that it shows, but rating need not with the rest.
_SHOWN = ("dimensions", "turns")
_ALL_DAY = ("all rate all: draft", "all rate all: submit", "three raters each: submit")


def run(scratch: Path) -> None:
    found = Home(scratch / "rater_pages").call("benchmarks.rater_visits.least_times")
    for grown in [name for name in found["scales"] if name != "usual"]:
        ratios = [
            (times[grown][page] / usual, page, kind, usual)
            for kind, times in found.items()
            for page, usual in times["usual"].items()
        ]
        what = f"ten times the {grown.replace('_', ' ')}"
        _show_worst(f"{what}: any page", ratios, most=12)
        if grown not in _SHOWN:
            _show_worst(f"{what}: a save", [one for one in ratios if one[1] in _ALL_DAY], most=1.5)


def _show_worst(what: str, ratios: list[tuple[float, str, str, float]], most: float) -> None:
    ratio, page, kind, usual = max(ratios)
    detail = f"{page}, with {kind}: {ratio * usual * 1000:.1f} ms / {usual * 1000:.1f} ms"
    show(what, ratio, detail, most=most)
