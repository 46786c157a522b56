"""The package's README, which explains every file and column in it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from frameworks import __version__
from frameworks.exchange.package.format import MANIFEST
from frameworks.exchange.package.glossary import SHARED


class Described(NamedTuple):
    about: str
    columns: Mapping[str, str]  # each column's meaning


def readme(name: str, notes: list[str], files: Mapping[str, Described]) -> str:
    return "\n".join(_lines(name, notes, files)) + "\n"


def _lines(name: str, notes: list[str], files: Mapping[str, Described]) -> Iterator[str]:
    yield f"""# {_one_line(name)}

This is the replication package of a study of empathy ratings, made with Attune {__version__}.

- `methods.txt` says what the study did, and `tables/summary.csv` is its main table.
- `ratings.csv` has the ratings that count, with gold. Start there for an analysis of your own.
- `frameworks/` has the questions and their scales or options, as TOML.
- `data/` is the whole record, from which Attune calculated everything in `tables/`.

To get the same figures, choose **Load** in Attune's list of studies, or run
`attune load_study FILE.zip`. That refuses a changed file in `data/` or `frameworks/`, whose SHA-256
checksums are in `{MANIFEST}`.

The CSV files are UTF-8. Read ids as text, so that `007` does not become 7. Times are in UTC. A cell
that holds a list or a table is JSON. Text that a spreadsheet would run as a formula has an
apostrophe in front.

## What it leaves out
"""
    yield from (f"- {_one_line(note)}" for note in notes)
    yield "\n## Columns that the tables share"
    yield from _table(SHARED)
    for path, (about, columns) in files.items():
        yield f"\n## {path}\n\n{about}"
        is_table = path.startswith("tables/")
        yield from _table({c: own for c, own in columns.items() if not (is_table and c in SHARED)})


def _table(columns: Mapping[str, str]) -> Iterator[str]:
    yield "\n| Column | Meaning |\n| --- | --- |"
    yield from (f"| `{_one_line(name)}` | {_one_line(own)} |" for name, own in columns.items())


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|").replace("<", r"\<")
