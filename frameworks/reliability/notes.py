"""Notes: the short remarks that say why a figure is undefined, or how far to trust it."""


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


class JoinedNotes(str):
    """Several notes as the one string that a notebook reads. `each` still has them apart."""

    each: tuple[str, ...]

    def __new__(cls, *each: str) -> "JoinedNotes":
        joined = super().__new__(cls, "; ".join(each))
        joined.each = each
        return joined


class WithNotes:
    """A result whose public field `note` is one string, and whose notes a report needs apart."""

    note: JoinedNotes

    @property
    def notes(self) -> tuple[str, ...]:
        return self.note.each
