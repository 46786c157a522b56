"""Reading MTurk's `Answer.taskAnswers` column, in which newer forms put all answers as JSON."""

import json
from collections.abc import Iterator
from dataclasses import replace

from frameworks.exchange.reading.file import Grid, Line
from frameworks.exchange.reading.json_records import flattened

_COLUMN = "Answer.taskAnswers"


def with_answer_columns(grid: Grid, header: list[str]) -> Grid:
    """Add an `Answer.name` column for each answer in the JSON, as older forms have."""
    if _COLUMN not in header:
        return grid
    at = header.index(_COLUMN)

    def answers(cells: list[str]) -> dict[str, str] | None:
        try:
            (record,) = json.loads(cells[at])
            return dict(flattened(record, "Answer."))
        except (ValueError, TypeError, AttributeError, IndexError, RecursionError):
            return None

    names = list({name: None for _, cells in grid.lines() for name in answers(cells) or ()})

    def lines() -> Iterator[Line]:
        for number, cells in grid.lines():
            found = answers(cells)
            if cells == header:
                extra = names
            else:  # Damaged JSON goes in every answer's place, where it is refused with its line.
                extra = [
                    found.get(n, "") if found is not None else "".join(cells[at : at + 1])
                    for n in names
                ]
            yield number, [*cells[:at], *extra, *cells[at:]]

    return replace(grid, lines=lines)
