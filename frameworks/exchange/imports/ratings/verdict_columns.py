"""Finding the columns that say which of a row's two conversations is better."""

import re

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.ratings import names, verdicts
from frameworks.exchange.imports.ratings.names import LEFT
from frameworks.exchange.imports.ratings.pair_columns import ends_of
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.imports.ratings.shape import CHECKED, UNCHECKED
from frameworks.exchange.imports.ratings.values import is_no_code
from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading.table import plain

_USUAL = "value winner preference preferred choice chosen better verdict vote"
_WINNING = {"chosen", "winner"}
_LOSING = {"loser", "losing", "lost", "worse", "worst", "rejected", "dispreferred"}
_OF_SIDES = {LEFT, "right", "swapped", "flipped", "reversed", "shown"}


def take(file: RatingsFile) -> None:
    """Make one column of answers, unless each dimension has its own.

    A ticked column such as `tie` or `winner_model_a` gives the answer. Where none is ticked, the
    answer is in a column such as `winner`, or is implied by the headers `chosen` and `rejected`.
    """
    if file.places(*file.dimensions.keys):
        return
    is_implied = bool(ends_of(file) & _WINNING)
    ticks = {at: word for at in file.free if (word := _answer_if_ticked(file, at))}
    if not (is_implied or file.places("value")):
        columns.by_usual_name(file.table, file.names, {"value": _USUAL}, file.taken)
    given = file.places("value")
    if is_implied or given:
        ticks = {at: word for at, word in ticks.items() if _is_tie(word)}
    if not (ticks or (is_implied and not given)):
        return

    def answer(line: int, cells: list[str]) -> str:
        said = [word for at, word in ticks.items() if _is_ticked(cells[at])]
        said += [cells[at] for at in given if cells[at].strip()]
        if said or given:
            # Answers that differ are joined, so that the user is asked what they mean together.
            return "tie" if said and all(map(_is_tie, said)) else " and ".join(said)
        if is_implied:
            return "better"
        return "none ticked" if any(cells[at].strip() for at in ticks) else ""

    file.taken |= dict.fromkeys([*ticks, *given], "part of the answer")
    file.taken[file.table.add_column("the answer", answer)] = "value"
    file.names.append(set())


def refuse_other_meanings(file: RatingsFile) -> None:
    """Refuse a column that names the loser or a side, since its cells look just like winners."""
    for column in file.answers:
        asked = f"{column.dimension.key} {column.dimension.label}" if column.dimension else ""
        words = _words(file, column.at).difference(names.words_of(asked).split())
        if words & _LOSING or (column.rater and words & _OF_SIDES):
            message = (
                "an answer must name the better of the two, and this header suggests that it names "
                "the worse one, or a side. If it does, leave it out with "
                f"{columns.mapping(file.table, column.at, IGNORE)}. Otherwise, rename it."
            )
            raise BadFile(columns.about_column(file.table, column.at, message))


def are_places_clear(file: RatingsFile) -> bool:
    """Tell whether the answer “A” surely means the conversation in the first of the two columns.

    Beside a column about the sides, such as `swapped`, it could also mean the one on the left.
    """
    ends = ends_of(file)
    if ends & _WINNING or file.places(LEFT):
        return False
    others = set(range(len(file.table.header))) - {one.at for one in file.answers}
    return LEFT in ends or not any(_words(file, at) & _OF_SIDES for at in others)


def _words(file: RatingsFile, at: int) -> set[str]:
    return set(names.words_of(file.header(at)).split())


def _answer_if_ticked(file: RatingsFile, at: int) -> str:
    """Return the answer that a column of yes and no stands for, or "" for any other column."""
    word = re.sub("^(winner|is)", "", plain(file.header(at)))
    are_ticks = all(_tick(cell) in CHECKED | UNCHECKED for cell in file.values(at).counts)
    return word if are_ticks and verdicts.is_verdict(word) else ""


def _is_tie(text: str) -> bool:
    return verdicts.FIXED.get(plain(text)) == verdicts.TIE


def _is_ticked(cell: str) -> bool:
    return _tick(cell) not in UNCHECKED and not is_no_code(cell.strip())


def _tick(cell: str) -> str:
    return cell.strip().casefold().removesuffix(".0")
