"""Reading a row of preferences: its pair, which of the two is better, and which was on the left."""

import re
from functools import cache, lru_cache

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.ratings import pair_columns, verdict_columns
from frameworks.exchange.imports.ratings.names import LEFT, SCORE
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.imports.ratings.values import GAP, is_no_code, read_value
from frameworks.exchange.imports.ratings.verdicts import (
    BETTER,
    FIXED,
    NAME,
    WORSE,
    by_place,
    by_side,
)
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.option_names import folded
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension, match_key
from frameworks.models.question_types import Preference
from frameworks.studies.fields import group_key
from frameworks.studies.pairs import Found, Two
from frameworks.wording import quoted


class Preferences:
    """Reads the cells of one file. An answer says how the row's first conversation compares."""

    def __init__(self, file: RatingsFile) -> None:
        self._file, self._lookup, self._places = file, file.lookup, file.full_id
        self._left_at = columns.place_of(file.taken, LEFT, file.table)
        self._is_first_on_left = LEFT in pair_columns.ends_of(file)
        self._has_places = verdict_columns.are_places_clear(file)
        self._labels = {
            folded(re.sub(r"^([\w-]+): ?", r"\1: ", old)): new
            for old, new in file.options.labels.items()
        }
        self._scores_at = {
            one.pk: next(iter(file.places(f"{SCORE} of {one.key}", SCORE)), None)
            for one in file.dimensions.all
        }
        self._is_own = bool(file.places("study") and file.places("kind"))
        self._two = lru_cache(100_000)(self._read_two)
        self._meant = cache(self._read_label)

    def pair(self, ids: tuple[str, ...]) -> Found:
        return self._lookup.pairs.find(*self._two(ids))

    def presence(self, cell: str, dimension: Dimension) -> float | None:
        """Return GAP for no answer, None for “not applicable”, and else a stand-in for `value`."""
        text = self._meant(cell, dimension)
        if text == IGNORE:
            return GAP
        if is_no_code(text) and not self._lookup.is_system(text):
            return read_value(text, dimension, Options())
        return Preference.TIE

    def value(self, cells: list[str], at: int, dimension: Dimension, is_mean: bool) -> float:
        """Return the number to store. `is_mean` says that the rater is a model or a pool."""
        ids = self._ids(cells)
        value = self._verdict(cells[at].strip(), dimension, self._two(ids), cells)
        if value == Preference.TIE and not (dimension.allows_ties or is_mean):
            raise BadCell(
                f"{quoted(cells[at])} is a tie, but the framework rules out ties for "
                f'{dimension.key}. To leave it out, give --label="{dimension.key}: '
                f'{cells[at].strip()}={IGNORE}".',
                ("labels", f"{dimension.key}: {cells[at].strip()}"),
            )
        # A person's score in another tool's file may be their confidence.
        if (score_at := self._scores_at[dimension.pk]) is not None and (is_mean or self._is_own):
            value = _exact(value, cells[score_at].strip())
        return Preference.turned(value) if self.pair(ids).is_turned else value

    def is_swapped(self, cells: list[str]) -> bool | None:
        """Tell whether the stored pair's `second` was on the left. None means unknown."""
        is_on_left = self._is_on_left(cells)
        return None if is_on_left is None else is_on_left == self.pair(self._ids(cells)).is_turned

    def _ids(self, cells: list[str]) -> tuple[str, ...]:
        return tuple(cells[at] for at in self._places)

    def _read_two(self, ids: tuple[str, ...]) -> Two:
        if not ids[-1].strip():
            raise BadCell("the conversation that it is compared with is missing.", about="versus")
        one, other = (
            self._lookup.find(self._lookup.id_in(self._file.table, own))
            for own in (ids[:-1], (*ids[:-2], ids[-1]))
        )
        return one, other

    def _read_label(self, cell: str, dimension: Dimension) -> str:
        text = self._file.table.text(cell.strip())
        own = self._labels.get(folded(f"{dimension.key}: {text}"))
        return own or self._labels.get(folded(text)) or text

    def _is_on_left(self, cells: list[str]) -> bool | None:
        if self._left_at is None:
            return self._is_first_on_left or None
        text = self._file.table.text(cells[self._left_at].strip())
        if (named := self._by_name(text, self._two(self._ids(cells)))) is not None:
            return named == BETTER
        if is_no_code(text):
            return None
        raise BadCell(f"{quoted(text)} is on the left, but is neither of the two.", about=LEFT)

    def _by_name(self, text: str, two: Two, by_system: bool = True) -> float | None:
        """Return the answer in which the conversation with this id or system wins, if one does."""
        systems = [group_key(self._lookup.pairs.systems.get(pk, "")) for pk in two]
        fits = [self._lookup.ids[pk] == match_key(text) for pk in two]
        if by_system and text and not any(fits):
            fits = [system == group_key(text) for system in systems]
        return (BETTER if fits[0] else WORSE) if sum(fits) == 1 else None

    def _verdict(self, cell: str, dimension: Dimension, two: Two, cells: list[str]) -> float:
        text = self._meant(cell, dimension)
        if (word := plain(text)) in FIXED:
            return FIXED[word]
        if text.startswith(NAME):
            readings = {self._by_name(text.removeprefix(NAME).strip(), two)}
        else:
            readings = {self._by_name(text, two, by_system=number_in(text) is None)}
            if self._has_places:
                readings.add(by_place(word))
            side = by_side(word)
            if side is not None and (is_on_left := self._is_on_left(cells)) is not None:
                readings.add(side if is_on_left else Preference.turned(side))
        found = [one for one in readings if one is not None]
        if len(found) == 1:
            return found[0]
        first = quoted(self._file.header(self._places[-2]))
        cause = "does not say which of the two is better"
        more = f"=worse, =tie, or ={IGNORE} for no answer"
        if found:
            cause, more = "may be a place or a name", f'=worse, or "={NAME}{cell}" for the name'
        elif by_place(word) is not None:
            cause += ", since the file may not list the two as they were shown"
        elif number_in(text) is not None:
            cause = "is a number, and files differ in what their numbers mean"
        raise BadCell(
            f"{quoted(cell)} {cause}. Say how the one in the column {first} compares, with "
            f'--label="{" ".join(cell[:500].split())}=better", {more}.',
            ("labels", cell),
        )


def _exact(value: float, score: str) -> float:
    """Return the stored number that a score from 0 to 1 gives, which must round to `value`."""
    if is_no_code(score):
        return value
    number = number_in(score)
    if number is None or not 0 <= number <= 1 or Preference.nearest(2 * number) != value:
        raise BadCell(
            f"the score {quoted(score)} does not fit this answer. A score is 1 for better, 0.5 for "
            "a tie and 0 for worse. Correct it, or empty it."
        )
    return 2.0 * number
