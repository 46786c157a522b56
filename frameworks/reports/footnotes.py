"""Turns the notes on a table's rows into numbered footnotes, each of which is printed once."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from frameworks.reliability.notes import DetailedNote
from frameworks.reports.labels import note_label


def footnotes(notes_by_row: Sequence[Sequence[str]]) -> tuple[list[str], list[list[str]]]:
    """Return the footnotes, and for each row the marks that refer to them, such as "2 (54%)"."""
    wordings = defaultdict(set)
    for note in chain.from_iterable(notes_by_row):
        if isinstance(note, DetailedNote):
            wordings[note.footnote].add(note)
    numbers: dict[str, int] = {}

    def mark(note: str) -> str:
        if isinstance(note, DetailedNote) and len(wordings[note.footnote]) > 1:
            return f"{numbers.setdefault(note.footnote, len(numbers) + 1)} ({note.detail})"
        return str(numbers.setdefault(note_label(note), len(numbers) + 1))

    marks = [[mark(note) for note in notes] for notes in notes_by_row]
    return list(numbers), marks
