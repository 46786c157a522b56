"""Asking the user what a column holds, where a wrong guess could change a result."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import combinations

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.options import IGNORE, JOIN, RATERS
from frameworks.exchange.problems import BadFile, Problem, Problems
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.structure import PLACE, items_in
from frameworks.models import Role
from frameworks.wording import listed, quoted

_NOT_TO_COUNT = {"ignore", "ignored", "reject", "rejected", "skip", "skipped", "excluded", "spam"}
# Limits how many columns are tested in pairs for holding a conversation's id and a rater.
_MOST_PAIRED = 12
_IF_SURVEY = "If each row is a rater and each column a conversation, give --rows-are-raters."


def ask(
    file: RatingsFile, places: Iterable[int], doubt: str, *meanings: str, more: str = ""
) -> None:
    """Raise `BadFile` to ask the user what each column in `places` holds, if there are any.

    `doubt` says why it is unclear. `meanings` are the answers to suggest, the likeliest first.
    `more` is further advice for the end of the message.
    """
    problems, others = Problems(), "".join(f", or ={meaning}" for meaning in meanings[1:])
    for at in dict.fromkeys(places):
        advice = f"Say what it holds with {columns.mapping(file.table, at, meanings[0])}{others}."
        problems.add(columns.about_column(file.table, at, f"{doubt} {advice} {more}".strip()))
    if problems:
        raise BadFile(problems)


def check_id(file: RatingsFile) -> None:
    """Ask the user if no column holds the conversation's id, or if two columns could hold it."""
    words = [at for at in file.unexplained if not file.holds_answers(at)]
    if not file.ids:
        raise _missing_id(file, words)
    chosen = file.ids[0]
    rivals = [at for at in words if _is_rival(file, at, chosen)]
    doubt = (
        f"it or {quoted(file.header(chosen))} may be the id, and they pair the rows differently."
    )
    ask(file, rivals[:1], doubt, ID, more=f"Or give {columns.mapping(file.table, chosen, ID)}.")


def _missing_id(file: RatingsFile, words: list[int]) -> BadFile:
    way = _IF_SURVEY
    if file.others:
        way = "If all the files have the same conversations in the same order, give --by-position."
    elif file.has_study and any(file.values(at).is_prose for at in words):
        way = "If the conversations were imported from these texts, give --generate-ids."
    words.sort(key=lambda at: (file.can_be_id(at), file.distinct(at)), reverse=True)
    advice = f'Name it, as with --column "{file.header(words[0]) if words else "HEADER"}={ID}".'
    return columns.missing_column(file.table, "the conversation's id", f"{advice} {way}")


def _is_rival(file: RatingsFile, at: int, chosen: int) -> bool:
    """Tell whether column `at` could be the id instead of `chosen`, and would change the result."""
    if file.has_study:
        share = file.known_share(at)
        return 0.5 < share >= file.known_share(chosen) and file.keys(at) != file.keys(chosen)
    # The chosen id column may be just row numbers. If another file pairs the values of column `at`
    # with different numbers, then `at` may be the real id.
    ids = {key[0]: key[1] for key in file.keys(at, chosen)}
    for other in file.others if file.values(chosen).counts_rows and not file.repeats(at) else ():
        places = [*other.named(file.header(at))[:1], *other.named(file.header(chosen))[:1]]
        pairs = ([row[place].strip() for place in places] for _, row in other.sample if places[1:])
        if any(ids.get(code, number) != number for code, number in pairs):
            return True
    return False


def check_list(file: RatingsFile, place: int) -> None:
    """Before each item of a list is read as a different rater's rating, ask the user if in doubt.

    The items could be ratings of turns, or another column could name the raters. `place` is the
    column that holds each item's position in its list.
    """
    telling = [at for at in file.free if not file.repeats(*file.subject, at)]
    _ask_if_rater(file, list(filter(file.may_hold_raters, file.unexplained)))
    texts = file.named("reply response text content message messages dialog dialogue")
    if set(telling) & set(texts) or _may_list_turns(file):
        more = (
            "Turns count both speakers from 1, so if only the supporter's are listed, add their "
            "numbers to the file as “turn”. For the turns' mean, give =ignore and --repeats mean."
        )
        doubt = "the list's items may be turns and not raters."
        ask(file, [place], doubt, "turn", "rater", more=more)
    # One of several columns that look like answers may really number the raters, from 0 or 1.
    answers = file.likely_answers
    counters = [at for at in answers if answers[1:] and file.values(at).counts.keys() & {"0", "1"}]
    _ask_if_rater(file, [*_like_raters(file), *(at for at in counters if at in telling)])


def _may_list_turns(file: RatingsFile) -> bool:
    """Tell whether a list of ratings may have an item for each turn, and not for each rater.

    It may if a header mentions turns, or if the list has an item for each turn that is rated.
    """
    sizes, lookup = Counter(file.keys(*file.subject)), file.lookup
    for at, header in enumerate(file.table.header):
        rows, words = set(file.keys(*file.subject, at)), names.words_of(header)
        is_named = len(rows) > len(sizes) and re.search(r"\b(turn|utterance)s?\b", words)
        is_twice_as_long = (abs(len(items_in(row[-1])) - 2 * sizes[row[:-1]]) < 2 for row in rows)
        if is_named or (file.values(at).is_prose and all(is_twice_as_long)):
            return True
    rated = {tuple(filter(one.is_asked_of, Role.values)) for one in file.dimensions.all}
    return any(
        all(
            lookup.has(key) and sum(map(lookup.roles(lookup.find(key)).count, roles)) == size
            for (key, *_), size in list(sizes.items())[:20]
        )
        for roles in {(Role.SUPPORTER.value,), *rated}
    )


def check_raters(file: RatingsFile) -> None:
    """Ask the user if it is unclear which rater gave the ratings in any column."""
    is_named = bool(file.places("rater") or file.options.rater)
    places, raters = [one.at for one in file.answers], [one.rater or "" for one in file.answers]
    if not file.options.repeats:
        _check_repeated_rows(file, places, is_named)
    if not is_named and len(set(raters)) < 2:
        _ask_if_rater(file, _like_raters(file))
    if raters and raters == list(map(file.header, places)):
        _check_odd_raters(file, [at for at in places if at not in file.certain])
    is_said = is_named or file.others or file.options.dimension or file.certain.intersection(places)
    if file.dimensions.is_open and not (is_said or all(map(names.is_rater_code, raters))):
        _ask_if_rater(file, list(filter(file.may_hold_raters, file.codes)))
        _check_columns_are_raters(file, places)


def _like_raters(file: RatingsFile) -> list[int]:
    """List the unassigned columns that look like raters' names, or that divide rows into groups."""
    groups = [at for at in file.codes if file.values(at).has_groups and not file.is_metadata(at)]
    return [at for at in file.unexplained if at in groups or file.may_hold_raters(at)]


def _ask_if_rater(file: RatingsFile, candidates: list[int], likely: str = "rater") -> None:
    """Ask whether the first of these columns says who rated, or what was rated."""
    # The file has no id column, so Attune has used row numbers as ids.
    if file.ids[0] >= file.reading.width:
        most_varied = sorted(candidates, key=file.distinct)[-1:]
        ask(file, most_varied, "it may be the conversation's id.", ID, "rater", IGNORE)
    for at in candidates[:1]:
        meanings = dict.fromkeys([likely, "rater", "dimension", "value", IGNORE])
        both = " ".join(columns.mapping(file.table, one, ID) for one in (*file.ids, at))
        more = f"If it is part of the id, as a system's name is, give {both}."
        if file.repeats(*file.subject, *file.places("rater")):
            runs = (columns.mapping(file.table, one, IGNORE) for one in (at, *file.places(PLACE)))
            more += f" If the rows are repeated runs, give {' '.join(runs)} --repeats mean."
        ask(file, [at], f"it may name the {likely}.", *meanings, more=more)


def _check_repeated_rows(file: RatingsFile, answers: list[int], is_named: bool) -> None:
    """If a conversation has several rows, ask about the column that tells them apart."""
    key = [*file.subject, *file.places("rater")]
    if not (repeats := file.repeats(*key)):
        return
    answered = ({row for row in file.keys(*key, at) if row[-1]} for at in answers)
    needs_raters = not is_named and any(len({r[:-1] for r in own}) < len(own) for own in answered)
    # Try the columns with few distinct values first, as those are likelier to name raters.
    codes = [at for at in sorted(file.codes, key=file.distinct) if file.values(at).has_groups]
    others = [*file.likely_answers, *file.response_ids, *file.codes] if needs_raters else []
    telling = [at for at in (*codes, *others) if file.repeats(*key, at) <= repeats / 5]
    telling += [at for at in answers if needs_raters and answers[1:] and not file.repeats(*key, at)]
    _ask_if_rater(file, telling, "dimension" if is_named else "rater")
    if needs_raters:
        message = (
            "a conversation has several rows, and no column names their raters. If each row is "
            f"another rater's, give --repeats {RATERS}. If not, --repeats last keeps the last."
        )
        if any(one.answers.takes_several for one in file.dimensions.coded):
            message += f" If each chosen option has its own row, give --repeats {JOIN}."
        raise file.refusal(message, "repeats")


def _check_odd_raters(file: RatingsFile, raters: list[int]) -> None:
    """In a file with a column for each rater, ask the user about any column unlike the others."""
    filled = [at for at in raters if file.values(at).filled]
    no_codes = [at for at in filled if not names.is_rater_code(file.header(at))]
    fractions = [at for at in filled if file.values(at).share(lambda n: (number_in(n) or 0) % 1)]
    numbers = [at for at in file.codes if file.values(at).is_numeric and not file.names_an_id(at)]
    conversations = file.distinct(*(ids := file.full_id))
    has_many_rows = 2 < conversations <= len(file.table.sample) / 2
    odd = [
        *(no_codes if 2 * len(no_codes) < len(filled) and not file.has_study else ()),
        *(fractions if len(fractions) == 1 and len(filled) > 2 else ()),
        *(at for at in filled if names.may_be_summary(file.header(at)) and len(filled) > 2),
        # A column with the same value on all of a conversation's rows may hold something other than
        # ratings, such as a rater's number.
        *(at for at in no_codes if has_many_rows and file.distinct(*ids, at) == conversations),
        *(
            at
            for at in no_codes
            if not file.dimensions.scales and _shares_no_code(file, at, filled)
        ),
        # The last two kinds were not read as ratings, because their values are off the scale. They
        # may still be raters' columns.
        *(at for at in numbers if file.values(at).has_groups),
        *(at for at in file.unexplained if names.is_rater_code(file.header(at))),
    ]
    odd = [at for at in odd if not (file.header(at) in file.lookup.raters or file.is_metadata(at))]
    doubt = "it may be one more rater, or something else such as the others' mean."
    ask(file, odd, doubt, "value", IGNORE, ID)


def _shares_no_code(file: RatingsFile, at: int, raters: list[int]) -> bool:
    """Tell whether a column has no word in common with the other raters' columns."""
    words = {
        one: set(re.findall(r"\w+", " ".join(file.values(one).counts).casefold())) for one in raters
    }
    own = words.pop(at)
    return bool(own and words) and all(map(own.isdisjoint, words.values()))


def _check_columns_are_raters(file: RatingsFile, places: list[int]) -> None:
    """Refuse to guess that each column of answers is a rater, unless the headers look like names.

    This is for `attune score`, where no study says who the raters are.
    """
    id_at, headers = file.ids[0], list(map(file.header, places))
    # The headers count as people's names only if they have no word in common. That rules out `Item
    # 1` and `Item 2`, or `ana_tact` and `ben_tact`.
    words = [set(re.findall(r"[^\W\d_]+", names.words_of(header))) for header in headers]
    are_names = all(words) and sum(map(len, words)) == len(set().union(*words))
    are_names = are_names and not any(is_prose(one) or names.is_quality(one) for one in headers)
    # In JSON, the outer keys are read as ids, but `{rater: {item: score}}` is as common as `{item:
    # {rater: score}}`. So accept the columns as raters only if the ids outnumber them.
    are_names &= file.table.grid.unit != "record" or len(places) < max(2, file.distinct(id_at))
    has_id_name = file.names[id_at] & set(names.USUAL[ID].split()) or file.names_an_id(id_at)
    has_id = id_at in file.certain or (id_at < file.reading.width and has_id_name)
    # In a file with no id column, two of these columns may really be a conversation's number and a
    # rater's number. The sign is that together they identify every row.
    pairs = combinations(places[:_MOST_PAIRED] if places[2:] else (), 2)
    is_bare = not any(file.values(at).has_groups for at in file.codes)
    if not (are_names and (has_id or (is_bare and all(file.repeats(*pair) for pair in pairs)))):
        raise file.refusal(
            f"no column is known to name the rater. If {listed(map(quoted, headers), 6)} are each "
            "a rater, give --dimension NAME. If they are one rater's dimensions, add the other "
            'raters\' files. Or name the columns with --column "HEADER=rater" and --column '
            f'"HEADER={ID}". {_IF_SURVEY} If each header has a rater and a dimension, give '
            "--dimensions A,B."
        )


def check_unused(file: RatingsFile) -> None:
    """Ask the user about unused columns that could change a result.

    First ask about columns that mark rows to leave out, with a word such as "rejected". Then ask
    about columns that look like ratings.
    """
    if marked := Problems(_marked_rows(file)):
        raise BadFile(marked)
    dimensions = file.dimensions
    has_all = dimensions.keys and all(map(file.places, dimensions.keys))
    is_complete = has_all and (file.places("rater") or file.options.rater)
    unused = []
    for at in file.likely_answers if file.has_study or dimensions.is_open else ():
        labels = [label for _, label in dimensions.named_in(file.header(at))]
        is_described = any(map(names.is_descriptive, [file.header(at), *labels]))
        if not (is_described or file.is_metadata(at) or (is_complete and not labels)):
            unused.append(at)
    doubt = "its values look like ratings, but Attune does not know of which dimension."
    ask(file, unused, doubt, "KEY", IGNORE, "rater")


def _marked_rows(file: RatingsFile) -> Iterable[Problem]:
    for at in (at for at in file.free if at not in file.marks):
        cells = {row[at].strip()[:20] for _, row in file.table.sample}
        for mark in sorted(cell for cell in cells if cell.casefold() in _NOT_TO_COUNT):
            pair, ignore = f"{file.header(at)}={mark}", columns.mapping(file.table, at, IGNORE)
            message = (
                f"some rows say {quoted(mark)}, and may not be meant to count. To leave them "
                f'out, give --leave-out "{pair}", and to count them, {ignore}.'
            )
            yield file.table.problem(message, column=at, asks=("leave_out", pair))
