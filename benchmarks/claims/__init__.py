"""How often each kind of claim is false, in simulated studies of ordinary designs."""

from importlib import import_module
from pathlib import Path

from benchmarks.simulated import open_site

TOPICS = (
    "verdicts",
    "rounds",
    "groups",
    "sentences",
    "headline",
    "covariates",
    "categories",
    "pair_verdicts",
)


def run(scratch: Path, topics: tuple[str, ...] = TOPICS) -> None:
    open_site(scratch)
    for topic in topics:
        import_module(f"{__name__}.{topic}").run()
