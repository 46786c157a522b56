"""The problems that an import finds in a file, and the errors that carry them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import islice

from frameworks.refusal import Refusal
from frameworks.wording import counted, listed

MOST_PROBLEMS = 20_000  # in one file, after which reading stops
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
    elif option == "skip_unknown":  # Unknown ids are grouped, unless their hints differ.
        message = re.sub(r"“.*?”", "", message, count=1)
    return problem.file, problem.column, message


def _as_one(group: list[Problem]) -> Problem:
    """Return the first of several problems with one cause, with the first few of their places."""
    first = group[0]
    places = list(dict.fromkeys((one.file, one.place) for one in group if one.place))
    shown = [at if file == first.file else f"{at} of {file}" for file, at in places[:_MOST_PLACES]]
    if more := len(places) - len(shown):
        shown.append(f"{more:,} more")
    columns = dict.fromkeys(one.column for one in group if one.column)
    return replace(first, place=listed(shown), column=listed(columns, 3))


class Problems:
    """The problems of an import, which the API lists one by one, and pages group by cause.

    All problems are counted, but only the first are kept, so that they cannot fill the memory.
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
        """Return one problem for each of the first causes, and how many more there are."""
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
    """An error in one cell. The code that loops over the rows catches it and adds the line."""

    def __init__(self, message: str, asks: tuple[str, str] | None = None, about: str = "") -> None:
        super().__init__(message)
        self.asks = asks
        self.about = about  # the meaning of the cell's column, if the catching code cannot tell
