"""A preference as a rater sees it: A, a tie or B, whichever way the pair is stored."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.utils.translation import gettext

from frameworks.models.question_types import Option, Preference


class Sides(Preference):
    """The answers of a dimension from `Dimension.seen`.

    Its keys and words name the sides, and its numbers are the stored ones. So a rater's page never
    holds the stored order, while drafts and ratings never depend on the side.
    """

    has_mean = False  # A rater picks among three options, and is shown no number.

    @property
    def absence(self) -> str:
        return ""

    @cached_property
    def options(self) -> list[Option]:
        """A, the tie and B. The tie is listed even if ruled out, since gold can still be one."""
        return [Option("a", "A"), Option("tie", gettext("Tie")), Option("b", "B")]

    @cached_property
    def _keys(self) -> tuple[str, str, str]:
        """The key of each stored point, from the lowest."""
        return ("a", "tie", "b") if self.dimension.is_swapped else ("b", "tie", "a")

    def value_of(self, keys: Sequence[str]) -> float | None:
        allowed = self._keys if self.dimension.allows_ties else ("a", "b")
        return float(self._keys.index(keys[0])) if len(keys) == 1 and keys[0] in allowed else None

    def keys_of(self, value: float) -> list[str]:
        return [self._keys[int(self.nearest(value))]]

    def in_words(self, value: float) -> str:
        return next(one.label for one in self.options if [one.key] == self.keys_of(value))


def is_swapped_for_all(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Tell whether the turns `second` are A on a page that all raters see alike, as an example is.

    A hash of the texts decides, so that A is not always the same system.
    """
    texts = [json.dumps(turns, sort_keys=True) for turns in (first, second)]
    is_reversed = hashlib.sha256("".join(sorted(texts)).encode()).digest()[0] % 2 == 1
    return (texts[0] > texts[1]) != is_reversed
