"""The problems that an import finds in a file, and the errors that carry them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import islice

from frameworks.refusal import Refusal
from frameworks.wording import counted, listed

MOST_PROBLEMS = 20_000  # Reading a file stops after this many problems.
MOST_LISTED = 1000
_MOST_PRINTED = 30
_MOST_PLACES = 4


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a file, and where it is.

    `asks` names the option that would remove the problem, and the value that the option is needed
    for. For example, ("labels", "maybe") asks which number the answer “maybe” means.
    """

    message: str
    file: str = ""
    place: str = ""
    column: str = ""
    asks: tuple[str, str] | None = None

    def __str__(self) -> str:
        where = (self.file, self.place, self.column and f"column {self.column}")
        return ": ".join(filter(None, [", ".join(filter(None, where)), self.message]))


def _cause(problem: Problem) -> Hashable:
    """Return a key that is equal for problems that one answer or one correction would remove."""
    option, subject = problem.asks or ("", "")
    if option in ("speakers", "labels", "dimension_names"):
        return option, frozenset(subject.split("\n"))
    message = problem.message
    # A wrongly read column fails on every row, and the messages differ only in the quoted values.
    if option in ("columns", "first_speaker", "match_zeros"):
        message = re.sub(r"“.*?”|\d+", "", message)
    # Ignore the quoted id, so that unknown ids with the same hint form one group.
    elif option == "skip_unknown":
        message = re.sub(r"“.*?”", "", message, count=1)
    return problem.file, problem.column, message


def _as_one(group: list[Problem]) -> Problem:
    """Merge problems that have the same cause into one, which lists where the first few occur."""
    first = group[0]
    places = list(dict.fromkeys((one.file, one.place) for one in group if one.place))
    shown = [at if file == first.file else f"{at} of {file}" for file, at in places[:_MOST_PLACES]]
    if more := len(places) - len(shown):
        shown.append(f"{more:,} more")
    columns = dict.fromkeys(one.column for one in group if one.column)
    return replace(first, place=listed(shown), column=listed(columns, 3))


class Problems:
    """The problems found in an import. The API lists each one, and web pages group them by cause.

    Every problem is counted, but only a limited number are kept, to save memory.
    """

    def __init__(self, problems: Iterable[Problem] = ()) -> None:
        self.kept: list[Problem] = []
        self.count = 0
        self.add(*problems)

    def add(self, *problems: Problem) -> None:
        self.count += len(problems)
        self.kept += problems[: max(2 * MOST_PROBLEMS - len(self.kept), 0)]

    def absorb(self, other: "Problems") -> None:
        self.add(*other.kept)
        self.count += other.count - len(other.kept)

    def grouped(self, most: int) -> tuple[list[Problem], int]:
        """Group the problems by cause, and return one problem for each of the first `most` groups.

        Also return how many more there are: the remaining groups, plus the problems that were
        counted but not kept.
        """
        groups = defaultdict(list)
        for problem in self.kept:
            groups[_cause(problem)].append(problem)
        first = list(map(_as_one, islice(groups.values(), most)))
        return first, len(groups) - len(first) + self.count - len(self.kept)

    def __len__(self) -> int:
        return self.count

    def __str__(self) -> str:
        first, more = self.grouped(_MOST_PRINTED)
        rest = [f"…and {counted(more, 'more problem')}."] if more else []
        return "\n".join([*map(str, first), *rest, "Nothing was stored."])


class BadFile(Refusal):
    def __init__(self, problems: Problem | Problems) -> None:
        self.problems = Problems([problems]) if isinstance(problems, Problem) else problems
        super().__init__(str(self.problems))


class BadCell(Exception):
    """An error in one cell. The loop over the rows catches it and adds the line number."""

    def __init__(self, message: str, asks: tuple[str, str] | None = None, about: str = "") -> None:
        super().__init__(message)
        self.asks = asks
        # What the cell's column holds, such as "rater". It lets the code that catches the error
        # name the column.
        self.about = about
