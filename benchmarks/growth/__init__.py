"""Every admin page, command and API route, in a usual study and in one with ten times as much.

`studies.py` makes the studies, and `visit.py` times one site. Times are CPU-seconds in a process
that has loaded its libraries, with no figure cached. `growth.pairs` runs one design, and
`growth.pairs.judges` one of its sizes. Raters' pages are in the benchmark `rating`.
"""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.growth.studies import DESIGNS, Design
from benchmarks.measuring import IS_TINY, show_ratio
from benchmarks.studies import Home

Times = dict[str, float]

FIRST_CONTENT = "first content of "
_MOST_GROWTH, _MOST_SUMMARIES = 12, 5
_WORST_SHOWN = 3  # Any others that miss the target are shown too.


def run(scratch: Path, topics: tuple[str, ...] = ()) -> None:
    if not (reference := os.environ.get("ATTUNE_REFERENCE_DIR")):
        print("  Skipped: it needs the published study in ATTUNE_REFERENCE_DIR.")
        return
    published = Path(reference, "published").resolve()
    summary = _visit(scratch / "growth of published", "--published", published)["Summary"]
    print(f"  The first content of Lend an Ear's Summary takes {summary:.3f} CPU-seconds")
    for name in topics[:1] or DESIGNS:
        usual, growing = DESIGNS[name]
        before = _times(scratch / f"growth of {name}", usual)
        for what in topics[1:] or (growing[:1] if IS_TINY else growing):
            count = getattr(usual, what) * (1 if IS_TINY else 10)
            larger = replace(usual, **{what: count})
            after = before if IS_TINY else _times(scratch / f"growth of {name}, {what}", larger)
            pages = {key: spent for key, spent in after.items() if key.startswith(FIRST_CONTENT)}
            whole = {key: after[key] for key in after if key in before and key not in pages}
            print(f"  {name}, with {count:,} {what}: {len(whole)} things timed")
            _show_worst(whole, before, "/ the usual size", _MOST_GROWTH)
            _show_worst(pages, dict.fromkeys(pages, summary), "/ that Summary", _MOST_SUMMARIES)


def _times(folder: Path, design: Design) -> Times:
    return _visit(folder, "--design", json.dumps(asdict(design)))


def _visit(folder: Path, *arguments: object) -> Times:
    folder.mkdir()
    return json.loads(Home(folder).python("-m", "benchmarks.growth.visit", *arguments).output)


def _show_worst(times: Times, against: Times, words: str, most: float) -> None:
    ordered = sorted(times, key=lambda key: times[key] / against[key], reverse=True)
    for place, key in enumerate(ordered):
        if place < _WORST_SHOWN or times[key] / against[key] > most:
            show_ratio(f"{key} {words}", times[key], against[key], most=most)
