"""How often each 95% interval holds the true value, on even and on skewed ratings."""

from importlib import import_module
from pathlib import Path

from benchmarks.simulated import open_site

TOPICS = ("agreement", "categories", "rounds", "groups", "results")


def run(scratch: Path, topics: tuple[str, ...] = TOPICS) -> None:
    open_site(scratch)
    for topic in topics:
        import_module(f"{__name__}.{topic}").run()
