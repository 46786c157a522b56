"""Notes: the short remarks that say why a figure is undefined, or how far to trust it."""

from collections.abc import Sequence


class DetailedNote(str):
    """A note whose text holds a number or a name, and so differs from row to row.

    Under a table, all such notes with the same `footnote` are printed once, and each row shows
    only its own `detail`, in brackets. Everywhere else the note is an ordinary string.
    """

    footnote: str
    detail: str

    def __new__(cls, text: str, footnote: str = "", detail: str = "") -> "DetailedNote":
        note = super().__new__(cls, text)
        note.footnote, note.detail = footnote, detail
        return note


class WithNotes:
    """A result that has a list of notes, which a notebook can also read as one string."""

    notes: Sequence[str]

    @property
    def note(self) -> str:
        return "; ".join(self.notes)
