"""The dimensions for `attune score --type`, whose options are the codes found in the files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest

from frameworks.exchange.imports.ratings import codes, names
from frameworks.exchange.imports.ratings.dimensions import DimensionsAlike
from frameworks.exchange.imports.ratings.parsing import Parsed
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.imports.ratings.values import is_no_code, meaning_of
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell, Problem
from frameworks.exchange.reading.numbers import whole_number_in
from frameworks.exchange.reading.option_names import folded
from frameworks.exchange.reading.structure import nested
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.models.question_types import NO_OPTION, SEPARATOR
from frameworks.refusal import Refusal
from frameworks.studies.options import options_in
from frameworks.wording import counted, quoted

_MOST_CODES, _LONGEST_CODE = 50, 200
_SHORTEST_MISSPELT = 5  # Shorter codes, such as CR and SR, often differ in one letter by design.
_ABOUT_THE_TEXT = {"speaker", "role", "interlocutor", "utterance", "utterancetext", "reply", "post"}


class DimensionsOfCodes(DimensionsAlike):
    def __init__(self, given: Sequence[str], type: str) -> None:
        super().__init__(given, type=type)
        self._takes_several = self.coded[0].answers.takes_several

    def is_code(self, cell: str) -> bool:
        """Tell whether a cell could be an answer: one short text, or a list of them if allowed."""
        parts = codes.parts_of(cell)
        if not cell.startswith(("[", "{")) and is_no_code(cell):
            return False
        are_short = all(len(one) <= _LONGEST_CODE and nested(one) is None for one in parts)
        return are_short and (self._takes_several or len(parts) == 1)

    def is_answer(self, cell: str, options: Options) -> bool:
        return self.is_code(cell) or is_no_code(cell)

    def may_be_codes(self, file: RatingsFile, at: int) -> bool:
        """Tell whether a column has a few values that recur, in it or in another column.

        Any word can be a code, so this is what tells codes from ids and texts.
        """
        own, header = _words_in(file, at), file.header(at)
        if self.named(header):
            return True
        if names.is_descriptive(header) or plain(header) in _ABOUT_THE_TEXT:
            return False
        if not own or len(own) > _MOST_CODES or file.values(at).is_time:
            return False
        values, others = file.values(at), (one for one in file.free if one != at)
        if values.is_prose or values.run:
            return len(values.counts) <= values.filled / 2 or (
                bool(values.run) and values.has_groups
            )
        is_named = bool(file.names[at] & {*names.USUAL["value"].split(), "code"})
        return is_named or not values.never_repeats or any(own & _words_in(file, o) for o in others)

    def learn(self, cell: str, dimension: Dimension, file: RatingsFile) -> None:
        """Add the codes in a cell to the dimension's options, unless it has them already."""
        mapped = meaning_of(cell, dimension, file.options, self.all)
        if (
            mapped == IGNORE
            or codes.read_code(text := (mapped or cell).strip(), dimension) is not None
        ):
            return
        alone = {folded(one) for column in file.answers for one in file.values(column.at).counts}
        # A dash usually marks a gap. Beside a plus, it is a code.
        if is_no_code(text) and not (text == "-" and "+" in alone):
            return
        parts = [part for one in codes.parts_of(text) for part in self._split(one, alone)]
        if len(parts) > 1 and not self._takes_several:
            raise BadCell(f"{quoted(cell)} has several codes. To allow that, give --type choices.")
        for part in parts:
            is_none = self._takes_several and folded(part) == NO_OPTION
            if part and not (is_none or codes.names_of(dimension).one(part)):
                self._add_option(dimension, part)

    def _split(self, text: str, alone: set[str]) -> list[str]:
        """Split a text into codes. `alone` has the codes that fill a cell by themselves.

        A comma may be part of a code's name. It separates codes if any side of it occurs alone, or
        every side where an answer should have only one.
        """
        pieces, enough = re.split("[;,،]", text), any if self._takes_several else all
        if SEPARATOR in text or not enough(folded(one) in alone for one in pieces):
            pieces = text.split(SEPARATOR)
        return [" ".join(one.split()) for one in pieces]

    def _add_option(self, dimension: Dimension, code: str) -> None:
        # pandas writes the code 1 as 1.0 in a column that has gaps.
        key = code if (number := whole_number_in(code)) is None else str(number)
        keys = [*dimension.option_keys, key]
        options = [{"key": key, "label": key, "guidance": ""}]
        try:
            if len(keys) > 1:
                options = options_in(keys, dimension.key, takes_several=self._takes_several)
        except Refusal as refusal:
            raise BadCell(f"its codes cannot all be options: {refusal}") from refusal
        dimension.option_keys = keys
        dimension.options = sorted(options, key=lambda one: folded(one["key"]))


def misspelt_codes(
    dimensions: Sequence[Dimension], parsed: Parsed, options: Options
) -> Iterator[Problem]:
    """Ask about each code that is one slip of the keyboard away from a commoner code."""
    values: dict[int, Counter[float]] = {one.pk: Counter() for one in dimensions if one.options}
    for given in parsed.submissions.values() if values else ():
        for (pk, _), value in given.items():
            if pk in values and value is not None:
                values[pk][value] += 1
    confirmed = set(map(folded, options.labels.values()))
    for dimension in (one for one in dimensions if one.options):
        uses = Counter[str]()
        for value, count in values[dimension.pk].items():
            uses.update(dict.fromkeys(dimension.answers.keys_of(value), count))
        for (usual, often), (rare, seldom) in combinations(uses.most_common(), 2):
            if folded(rare) not in confirmed and _is_slip(folded(rare), folded(usual)):
                label = f'--label "{dimension.key}: {rare}='
                yield Problem(
                    f"The code {quoted(rare)} ({counted(seldom, 'rating')}) may be a misspelling "
                    f'of {quoted(usual)} ({often:,}). To join them, give {label}{usual}", and to '
                    f'keep them apart, {label}{rare}".'
                )


def _is_slip(a: str, b: str) -> bool:
    """Tell whether a long word has one letter added, dropped or changed, or two swapped."""
    words = zip_longest(re.split(r"[\s_]", a), re.split(r"[\s_]", b), fillvalue="")
    differing = [pair for pair in words if pair[0] != pair[1]]
    if len(differing) != 1 or max(map(len, differing[0])) < _SHORTEST_MISSPELT:
        return False
    a, b = differing[0]
    while a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    swapped = b[1::-1] + b[2:]
    return (a[:1] + b[:1]).isalpha() and (a[1:] in (b, b[1:]) or a in (b[1:], swapped))


def _words_in(file: RatingsFile, at: int) -> set[str]:
    parts = (part for cell in file.values(at).counts for part in codes.parts_of(cell))
    return {folded(one) for part in parts for one in re.split("[|;,]", part)}
