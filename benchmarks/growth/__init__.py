"""Every admin page, command and API route, in a usual study and in one with ten times as much.

`designs.py` makes the studies, and `tour.py` times one site. Times are CPU-seconds in a process
that has loaded its libraries, with no figure cached. `growth.pairs` runs one design, and
`growth.pairs.judges` one of its sizes. Raters' pages are in the benchmark `rater_pages`.
"""

import os
from dataclasses import asdict, replace
from pathlib import Path

from benchmarks.designs import DESIGNS, Design
from benchmarks.measuring import FIRST_CONTENT, IS_TINY, Times, show_ratio
from benchmarks.studies import Home

_MOST_GROWTH, _MOST_SUMMARIES = 12, 5


def run(scratch: Path, topics: tuple[str, ...] = ()) -> None:
    if not (reference := os.environ.get("ATTUNE_REFERENCE_DIR")):
        print("  Skipped: it needs the published study in ATTUNE_REFERENCE_DIR.")
        return
    published = str(Path(reference, "published").resolve())
    summary = Home(scratch / "growth of published").call(f"{__name__}.tour.of_summary", published)
    print(f"  The first content of Lend an Ear's Summary takes {summary:.3f} CPU-seconds")
    for name in topics[:1] or DESIGNS:
        usual, growing = DESIGNS[name]
        before = _times(scratch / f"growth of {name}", usual)
        for what in topics[1:] or (growing[:1] if IS_TINY else growing):
            count = getattr(usual, what) * (1 if IS_TINY else 10)
            larger = replace(usual, **{what: count})
            after = before if IS_TINY else _times(scratch / f"growth of {name}, {what}", larger)
            print(f"  {name}, with {count:,} {what}")
            _compare(before, after, summary)


def _times(folder: Path, design: Design) -> Times:
    return Home(folder).call(f"{__name__}.tour.of", asdict(design))


def _compare(before: Times, after: Times, summary: float) -> None:
    first = {key: spent for key, spent in after.items() if key.startswith(FIRST_CONTENT)}
    whole = {key: spent for key, spent in after.items() if key in before and key not in first}
    pages = {key: spent for key, spent in whole.items() if FIRST_CONTENT + key in first}
    others = {key: spent for key, spent in whole.items() if key not in pages}
    slowest = sorted(others, key=others.__getitem__, reverse=True)[:2]
    named = ", ".join(f"{key} ({others[key]:.1f} s)" for key in slowest)
    print(f"  {len(pages)} pages and {len(others)} others, of which the slowest are {named}")
    _show_worst(pages, before, "/ the usual size", _MOST_GROWTH)
    _show_worst(others, before, "/ the usual size", _MOST_GROWTH)
    _show_worst(first, dict.fromkeys(first, summary), "/ that Summary", _MOST_SUMMARIES)


def _show_worst(times: Times, against: Times, words: str, most: float) -> None:
    """Show the highest ratio, and any others that miss the target."""
    ordered = sorted(times, key=lambda key: times[key] / against[key], reverse=True)
    for key in ordered:
        if key == ordered[0] or times[key] / against[key] > most:
            show_ratio(f"{key} {words}", times[key], against[key], most=most)
