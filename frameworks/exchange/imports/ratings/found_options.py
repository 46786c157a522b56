"""The dimensions for `attune score --type`, whose options are the codes found in the files."""

import re
from collections.abc import Sequence

from frameworks.exchange.imports.ratings import codes, names
from frameworks.exchange.imports.ratings.dimensions import DimensionsAlike
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.imports.ratings.values import is_no_code, meaning_of
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.numbers import whole_number_in
from frameworks.exchange.reading.option_names import folded
from frameworks.exchange.reading.structure import nested
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.models.question_types import NO_OPTION, SEPARATOR
from frameworks.refusal import Refusal
from frameworks.studies.options import options_in
from frameworks.wording import quoted

_MOST_CODES, _LONGEST_CODE = 50, 200
_ABOUT_THE_TEXT = {"speaker", "role", "interlocutor", "utterance", "utterancetext", "reply", "post"}


class DimensionsOfCodes(DimensionsAlike):
    def __init__(self, given: Sequence[str], type: str) -> None:
        super().__init__(given, type=type)
        self._takes_several = self.coded[0].answers.value_of([]) is not None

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
        """Split a text into codes. A comma separates them if either side also occurs `alone`."""
        pieces = re.split("[;,،]", text) if self._takes_several else []
        if SEPARATOR in text or not any(folded(one) in alone for one in pieces):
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


def _words_in(file: RatingsFile, at: int) -> set[str]:
    parts = (part for cell in file.values(at).counts for part in codes.parts_of(cell))
    return {folded(one) for part in parts for one in re.split("[|;,]", part)}
