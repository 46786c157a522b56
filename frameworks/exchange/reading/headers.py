"""Telling the header from the titles above it and the data below it."""

from frameworks.exchange.reading.file import Line
from frameworks.exchange.reading.numbers import LIKE_A_NUMBER

Score = tuple[int, bool]  # how many familiar names a row has, and whether it has several cells


def header_place(head: list[Line], scores: list[Score]) -> int:
    """Return the index of the header among the first lines."""
    rows = [cells for _, cells in head]
    scores = [(0, False) if _is_data(rows, at) else score for at, score in enumerate(scores)]
    if max(scores)[0] > 1:
        return scores.index(max(scores))
    # No row has more than one known column name, and that could be a title or data. So use the
    # first row with several filled cells. If the next row is fuller and has the known name, use
    # that: the first row then only labels groups of columns.
    filled = [sum(map(bool, cells)) for cells in rows]
    first = next((at for at, count in enumerate(filled) if count > 1), 0)
    best = scores.index(max(scores))
    is_under_groups = best == first + 1 and scores[best][0] and filled[best] > filled[first]
    return best if is_under_groups else first


def _is_data(rows: list[list[str]], at: int) -> bool:
    """Tell whether row `at` is data, even if its cells (`client`, `question`) look like headers.

    It is data if an earlier row could be its header, and it holds either a number or a value that
    appears again lower in the same column.
    """
    row = rows[at]
    if not any(len(above) - len(row) in (0, -1) and _could_be_header(above) for above in rows[:at]):
        return False
    below = (other for other in rows[at + 1 :] if other != row)
    comes_again = any(a == b != "" for other in below for a, b in zip(row, other, strict=False))
    return comes_again or any(map(_is_number, row))


def _could_be_header(row: list[str]) -> bool:
    """Tell whether a row's cells are distinct words. Only the first and the last may be empty."""
    names = list(filter(None, row))
    is_full = all(row[1:-1]) and len(names) > max(1, len(row) - len(names))
    return is_full and len(set(names)) == len(names) and not any(map(_is_number, names))


def _is_number(cell: str) -> bool:
    return bool(LIKE_A_NUMBER.fullmatch(cell.strip()))


def has_row_names(header: list[str], below: list[Line]) -> bool:
    """Tell whether the rows are numbered in a column that the header lacks, as R writes them."""
    rows = [cells for _, cells in below]
    is_numbered = all(len(cells) == len(header) + 1 and cells[0].isdigit() for cells in rows)
    starts_at_one = [cells[0] for cells in rows[:2]] == ["1", "2"][: len(rows)]
    return is_numbered and starts_at_one and any(cells[-1] for cells in rows)


def has_unnamed_last_column(header: list[str], below: list[Line]) -> bool:
    """Tell whether the rows have a real last column that the header does not name.

    Many rows must have one more cell than the header. A stray separator inside a cell also causes
    that, but it pushes a value into the header's last column. So that column must be empty in
    nearly every row.
    """
    width = len(header)
    longer = sum(len(cells) == width + 1 and bool(cells[-1].strip()) for _, cells in below)
    filled = sum(any(cells[width - 1 : width]) for _, cells in below)
    return longer >= max(2, len(below) / 4) and filled <= len(below) / 10
