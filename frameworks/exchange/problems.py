"""What is wrong with a file, and where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from frameworks.refusal import Refusal
from frameworks.wording import counted

MOST_KEPT = 1000
_MOST_PRINTED = 30


@dataclass(frozen=True)
class Problem:
    """`asks` names an option and a subject, such as ("labels", "maybe"), that would settle it."""

    message: str
    file: str = ""
    place: str = ""
    column: str = ""
    asks: tuple[str, str] | None = None

    def __str__(self) -> str:
        where = (self.file, self.place, self.column and f"column {self.column}")
        return ": ".join(filter(None, [", ".join(filter(None, where)), self.message]))


class Problems:
    """All of them are counted, but a wholly wrong file must not fill the memory."""

    def __init__(self, problems: Iterable[Problem] = ()) -> None:
        self.kept = list(problems)
        self.count = len(self.kept)

    def add(self, problem: Problem) -> None:
        self.count += 1
        if len(self.kept) < MOST_KEPT:
            self.kept.append(problem)

    def absorb(self, other: "Problems") -> None:
        self.count += other.count
        self.kept = [*self.kept, *other.kept][:MOST_KEPT]

    def __len__(self) -> int:
        return self.count

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.kept[:_MOST_PRINTED]]
        if self.count > len(lines):
            lines.append(f"…and {counted(self.count - len(lines), 'more problem')}.")
        return "\n".join([*lines, "Nothing was stored."])


class BadFile(Refusal):
    def __init__(self, problems: Problem | Problems) -> None:
        self.problems = Problems([problems]) if isinstance(problems, Problem) else problems
        super().__init__(str(self.problems))


class BadCell(Exception):
    """A fault in one cell. Whoever walks the rows adds the place."""

    def __init__(self, message: str, asks: tuple[str, str] | None = None, about: str = "") -> None:
        super().__init__(message)
        self.asks = asks
        self.about = about  # the meaning of its column, where the row alone does not tell

    @staticmethod
    @contextmanager
    def in_column(meaning: str) -> Iterator[None]:
        try:
            yield
        except BadCell as fault:
            fault.about = meaning
            raise
