"""Categories as the public functions take them: by the options' names, and not stored numbers."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from frameworks.reliability.categories import Options

_MOST_BITS = 52  # A float holds no more.


class Choice:
    """A question that is answered with one of `options`. Pass it to a function as its `scale`.

    Name one option as `only` to get the figures for that option against all the rest.
    """

    are_several = False

    def __init__(self, options: Sequence[Hashable], only: Hashable | None = None) -> None:
        self._numbers = {name: number for number, name in enumerate(options)}
        if isinstance(options, str) or not 2 <= len(self._numbers) == len(options):
            raise ValueError("options must list two or more names, each of them once")
        if self.are_several and len(options) > _MOST_BITS:
            raise ValueError(f"Choices takes at most {_MOST_BITS} options")
        place = None if only is None else self._number_of(only)
        self.space = Options(tuple(range(len(options))), self.are_several, place)

    def stored(self, answers: Any, is_table: bool = False) -> Any:
        """Return the answers as stored numbers, with NaN for none. A pandas index is kept."""
        import pandas as pd

        def number(answer: Any) -> float:
            is_missing = pd.api.types.is_scalar(answer) and pd.isna(answer)
            return np.nan if is_missing else self._value_of(answer)

        is_pandas = hasattr(answers, "iloc")
        rows = answers.to_numpy(object) if is_pandas else answers
        if is_table and not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
            raise ValueError("the table needs a row for each item and a column for each rater")
        found = [list(map(number, row)) if is_table else number(row) for row in rows]
        if not is_pandas:
            return np.array(found, float)
        return (pd.DataFrame if is_table else pd.Series)(found, index=answers.index, dtype=float)

    def _value_of(self, answer: Any) -> float:
        return self._number_of(answer)

    def _number_of(self, name: Any) -> int:
        if not isinstance(name, Hashable) or name not in self._numbers:
            raise ValueError(f"{name!r} is not one of the options {list(self._numbers)}")
        return self._numbers[name]


class Choices(Choice):
    """A question that is answered with any number of `options`.

    An answer is a list or set of names. It can also be text as Attune exports it: the names joined
    by `|`, or `none`.
    """

    are_several = True

    def _value_of(self, answer: Any) -> float:
        if isinstance(answer, str):
            answer = [] if answer == "none" and answer not in self._numbers else answer.split("|")
        names = answer if isinstance(answer, Collection) else [answer]
        return sum({1 << self._number_of(name) for name in names})
