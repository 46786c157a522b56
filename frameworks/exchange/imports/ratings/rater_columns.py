"""Finding the column that names the rater, and asking about any other that might."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.answer_columns import AnswerColumn
from frameworks.exchange.imports.ratings.evidence import Evidence
from frameworks.exchange.options import IGNORE, RATERS
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.structure import PLACE
from frameworks.exchange.reading.table import plain
from frameworks.studies.fields import SYSTEM_NAMES
from frameworks.wording import listed, quoted

_OF_ANY_USER = {"userid", "username"}  # A chat's log has these too, for the person who chatted.
_MOST_PAIRED = 12
_SAID = {"reply", "response", "text", "utterance", "content", "message"}


def by_name(file: Evidence) -> None:
    """Take the first column with a usual name that is not empty, or else the first."""
    if file.places("rater"):
        return
    named = [at for at in file.free if file.is_named(at, "rater")]
    filled = [at for at in named if set(map(plain, file.values(at).counts)) - {"anonymous"}]
    # A survey has a column for email addresses even when it is anonymous.
    usable = filled or [at for at in named if "mail" not in plain(file.header(at))]
    own = [found if at in usable else set() for at, found in enumerate(file.names)]
    columns.by_usual_name(file.table, own, {"rater": names.USUAL["rater"]}, file.taken)


def settle(file: Evidence) -> None:
    """Check a column that was found by its name, or number the raters that have no names."""
    places = file.places(ID, "dimension", "turn", "study")
    if found := file.places("rater"):
        if found[0] not in file.mapped and len(file.values(found[0]).counts) > 1:
            _check_named(file, found[0])
    elif file.options.repeats == RATERS:
        seen, numbers = Counter[tuple[str, ...]](), {}
        for line, cells in file.table.rows(Problems()):
            seen[key := tuple(cells[at].strip() for at in places)] += 1
            numbers[line] = seen[key]
        number_raters(file, lambda line, cells: numbers[line], "by the order of their rows")
    elif (in_list := file.places(PLACE)) and file.distinct(*places) < len(file.table.sample):
        _check_list_is_of_raters(file, places, place := in_list[-1])
        number_raters(file, lambda line, cells: cells[place], "by their place in the row")


def _check_list_is_of_raters(file: Evidence, key: list[int], place: int) -> None:
    """Ask if another column tells a list's items apart, as texts or as raters' numbers do."""
    telling = [at for at in file.free if file.distinct(*key, at) == len(file.table.sample)]
    has_own_texts = any(file.names[at] & _SAID for at in telling)
    if has_own_texts and not any(map(file.may_hold_raters, file.unexplained)):
        raise file.question(
            place,
            "each item of the list has a text of its own, so they may be turns and not raters. "
            f"Say which with {file.mapping(place, 'turn')}, or =rater.",
        )
    _check_single_rater(file)
    answers = file.likely_answers
    for at in telling:
        if at in answers and len(answers) > 1 and file.values(at).counts.keys() & {"0", "1"}:
            raise _may_name_rater(file, at)


def number_raters(file: Evidence, number: Callable[[int, list[str]], object], how: str) -> None:
    name = file.options.rater or file.name_by_file
    file.add_column("rater", lambda line, cells: f"{name} {number(line, cells)}", "rater")
    file.reading.notes.append(f"no column names the raters, so they are numbered {how}.")


def _check_named(file: Evidence, at: int) -> None:
    """Give up or question a column whose name says rater, if each conversation has only one."""
    ids = file.places(ID)
    if file.distinct(*ids, at) > file.distinct(*ids):
        return
    if not (file.has_study or file.others) and file.holds_answers(at):
        del file.taken[at]  # the ratings of a rater who is called `judge`, for example
    elif file.names[at] & _OF_ANY_USER and file.options.rater:
        file.taken[at] = IGNORE
    elif file.names[at] & _OF_ANY_USER:
        raise file.question(
            at,
            "each conversation has one such user, who may be the one who chatted and not the "
            f"rater. Name the rater with --rater NAME, or confirm {file.mapping(at, 'rater')}.",
        )


def check_unused(file: Evidence, answers: Sequence[AnswerColumn]) -> None:
    """Ask about a column on which it depends whose ratings these are, or of what."""
    is_named = bool(file.places("rater") or file.options.rater)
    if file.options.repeats in ("", RATERS):
        _check_repeated_rows(file, answers, is_named)
    if not is_named and len({column.rater for column in answers}) < 2:
        _check_single_rater(file)
    places = [column.at for column in answers]
    is_said = is_named or file.others or file.options.dimension or file.mapped.intersection(places)
    if file.dimensions.is_open and not (is_said or _are_raters(answers) or file.reading.questions):
        _check_columns_are_raters(file, places)


def _are_raters(answers: Sequence[AnswerColumn]) -> bool:
    return all(names.is_rater_code(column.rater or "") for column in answers)


def _check_repeated_rows(file: Evidence, answers: Sequence[AnswerColumn], is_named: bool) -> None:
    """If a conversation has several rows, ask about the column that tells them apart."""
    key, places = file.places(ID, "rater", "dimension", "turn", "study"), [a.at for a in answers]
    rows = len(file.table.sample)
    if not (repeats := rows - file.distinct(*key)):
        return
    needs_raters = not is_named and any(_rows_disagree(file, key, at) for at in places)
    # The fewer its values, the likelier a column names raters and not rows.
    codes = sorted(file.codes, key=file.distinct)
    candidates = [at for at in codes if needs_raters or file.values(at).has_groups]
    if needs_raters:
        candidates += [*file.likely_answers, *file.response_ids, *(places if places[1:] else ())]
    for at in candidates:
        if rows - file.distinct(*key, at) <= (0 if at in places else repeats / 5):
            is_dimension = (
                is_named or _are_raters(answers) or file.values(at).share(file.dimensions.named)
            )
            likely, other = ("dimension", "rater") if is_dimension else ("rater", "dimension")
            raise file.question(
                at,
                "a conversation has several rows, and this column tells them apart, so it may name "
                f"the {likely}. Say so with {file.mapping(at, likely)}, "
                f"or ={other}, ={ID} or ={IGNORE}.",
            )
    if needs_raters:
        message = (
            "a conversation has several rows, and no column names their raters. If each row is "
            f"another rater's, give --repeats {RATERS}. If not, --repeats last keeps the last."
        )
        raise file.refusal(message, "repeats")


def _rows_disagree(file: Evidence, key: list[int], at: int) -> bool:
    answered = {row for row in file.keys([*key, at]) if row[-1]}
    return len({row[:-1] for row in answered}) < len(answered)


def _check_single_rater(file: Evidence) -> None:
    """Ask before the ratings of what may be several raters are all given to one."""
    codes = [at for at in file.codes if not file.is_metadata(at)]
    for at in file.unexplained:
        if file.may_hold_raters(at) or (at in codes and file.values(at).has_groups):
            raise _may_name_rater(file, at)


def _may_name_rater(file: Evidence, at: int) -> BadFile:
    other = "value for ratings" if file.holds_answers(at) and not file.has_study else IGNORE
    advice = f"Say so with {file.mapping(at, 'rater')}, or ={other}."
    if file.names[at].intersection(SYSTEM_NAMES.split()) and (ids := file.places(ID)):
        both = " ".join(file.mapping(one, ID) for one in (ids[0], at))
        advice += f" If it is the system whose reply was rated, give {both}."
    return file.question(at, f"it may name the rater. {advice}")


def _check_columns_are_raters(file: Evidence, places: Sequence[int]) -> None:
    """With no study, take columns for raters unasked only if they are names, bare or by an id."""
    for at in filter(file.may_hold_raters, file.codes):
        raise _may_name_rater(file, at)
    id_at, headers = file.places(ID)[0], [file.header(at) for at in places]
    is_own = id_at < file.reading.width and (file.is_named(id_at, ID) or file.names_an_id(id_at))
    # Two columns that tell the rows apart may number the conversations and the raters.
    pairs = combinations(places[:_MOST_PAIRED] if places[2:] else (), 2)
    is_bare = not any(file.values(at).has_groups for at in file.codes) and all(
        file.distinct(*pair) < len(file.table.sample) for pair in pairs
    )
    # Names have no word in common, unlike `Item 1` and `Item 2`, or `ana_tact` and `ben_tact`.
    words = [set(re.findall(r"[^\W\d_]+", names.words_of(header))) for header in headers]
    are_names = all(words) and sum(map(len, words)) == len(set().union(*words))
    has_id = is_own or id_at in file.mapped
    if not (are_names and (has_id or is_bare)) or any(map(is_prose, headers)):
        message = (
            f"no column is known to name the rater. If {listed(map(quoted, headers), 6)} are each "
            'a rater, give --dimension NAME. If not, name the columns with --column "HEADER=rater" '
            f'and --column "HEADER={ID}". {names.IF_ROWS_ARE_RATERS} If each header has a rater '
            "and a dimension, give --dimensions A,B."
        )
        raise file.refusal(message)
