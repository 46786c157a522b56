"""Reading a survey that has a row for each respondent, with many conversations in the row."""

import re
from collections import Counter, defaultdict

from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import answer_columns, id_columns, names, rater_columns
from frameworks.exchange.imports.ratings.answer_columns import AnswerColumn
from frameworks.exchange.imports.ratings.evidence import Evidence
from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.structure import two_parts
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension, match_key
from frameworks.wording import counted, listed, quoted

Questions = dict[int, Dimension]  # by column

_LOOP_AND_MERGE = re.compile(r"A?\d+_(.+)")  # Qualtrics numbers each round, as in `1_Q1`.


def are_the_rows(file: Evidence) -> bool:
    """Tell whether the columns, and not the rows, say which conversation is rated."""
    if file.options.rows_are_raters or file.options.conversations:
        return True
    ids, raters = file.places(ID), file.places("rater")
    if file.places("dimension", "turn") or file.mapped.intersection(ids):
        return False
    # A survey tool's own id numbers the rows or names a visit, and it records when that was.
    is_vague = ids and file.names[ids[0]] & id_columns.VAGUE_NAMES and file.values(ids[0]).is_unique
    if ids and not (is_vague and any(file.values(at).is_time for at in file.free)):
        return False
    named = _named(file)
    wordings = [plain(file.table.captions[at]) for at in {*named, *file.likely_answers}]
    if _repeated(wordings) and (not ids or len(named) > 2):
        return True
    if not file.has_study:
        has_one_row_each = file.values(raters[0]).is_unique if raters else file.response_ids
        is_about_many = file.likely_answers[1:] and (file.response_ids or not file.codes)
        return bool(has_one_row_each and is_about_many)
    if any(id_columns.known_share(file, at) for at in ids) or id_columns.columns_of_known_ids(file):
        return False
    asked = Counter(named.values())
    headers = [at for at in file.likely_answers if _known_id(file, at)]
    return max(asked.values(), default=0) > 1 or (not asked and len(headers) > 1)


def answer_columns_of(file: Evidence) -> list[AnswerColumn]:
    for at in file.places(ID):
        del file.taken[at]
    questions = _named(file) or _asked_again(file) or _on_one_dimension(file)
    in_headers = _ids_in_headers(file, questions)
    ids = _ids_in_order(file, questions) if file.options.conversations else in_headers
    for at in in_headers if file.has_study else ():
        if in_headers[at] != ids[at]:
            message = (
                f"its header names the conversation {quoted(in_headers[at])}, but by the order "
                f"that you gave it would be {quoted(ids[at])}. Leave out --conversations."
            )
            raise BadFile(file.table.problem(message, column=at, asks=("conversations", "")))
    ids = ids or _ids_in_order(file, questions)
    file.taken |= {at: f"{dimension.key} of {ids[at]}" for at, dimension in questions.items()}
    if not file.places("rater"):
        _name_respondents(file)
    conversations = counted(len(set(ids.values())), "conversation")
    dimensions = counted(len(set(questions.values())), "dimension")
    file.reading.notes.append(
        f"each row is a rater's answers about {conversations}, on {dimensions}."
    )
    return [AnswerColumn(at, one, conversation=ids[at]) for at, one in questions.items()]


def _repeated(wordings: list[str]) -> set[str]:
    """Return the questions that are asked several times, if most of them are."""
    again = {wording: count for wording, count in Counter(wordings).items() if count > 1}
    return set(again) if 2 * sum(again.values()) > len(wordings) else set()


def _named(file: Evidence) -> Questions:
    """Find the columns whose header, or a part of it, names a known dimension."""
    if file.dimensions.is_open:
        return {}
    found = {at: one for one in file.dimensions.all for at in file.places(one.key)}
    for at in file.free:
        caption, header = file.table.captions[at], file.header(at)
        parts = [name for text in (caption, header) for name, _ in two_parts(text)]
        own = [*sorted(file.names[at]), names.stem(caption), *parts]
        dimension = next(filter(None, map(file.dimensions.named, own)), None)
        is_reason = file.values(at).is_prose and not file.holds_answers(at)
        if dimension and not (is_reason or names.names_no_answer(header)):
            found[at] = dimension
    return dict(sorted(found.items()))


def _asked_again(file: Evidence) -> Questions:
    """With no study, take each question that comes again word for word as a dimension."""
    if not file.dimensions.is_open or file.options.dimension:
        return {}
    wordings = {at: file.table.captions[at][:500] for at in file.free}
    for at, caption in wordings.items():
        if loop := _LOOP_AND_MERGE.fullmatch(file.header(at)):
            wordings[at] = caption.partition(" - ")[2] or loop[1]
    again = _repeated([plain(wordings[at]) for at in file.likely_answers])
    own = {at: file.dimensions.adopt(name) for at, name in wordings.items() if plain(name) in again}
    return {at: dimension for at, dimension in own.items() if dimension}


def _on_one_dimension(file: Evidence) -> Questions:
    """Take each column of answers as a conversation."""
    known = [at for at in file.free if _known_id(file, at) and not file.values(at).is_prose]
    others = [at for at in file.likely_answers if not names.is_descriptive(file.header(at))]
    if known and not file.options.conversations:
        others = []
    if not (places := {*file.places("value"), *known, *others}):
        raise file.refusal("no column holds answers on the scale.", "columns")
    is_unclear = file.dimensions.is_open and not _differ_in_one_word(file, places)
    dimension = answer_columns.single_dimension(file)
    if dimension is None or (is_unclear and not file.options.dimension):
        several = "" if file.has_study else " If the headers name several, give --dimensions A,B."
        message = (
            "each row is a rater and each column a conversation, but nothing names the dimension. "
            f'Give --dimension KEY, or map each column with --column "HEADER=KEY".{several}'
        )
        raise file.refusal(message, "dimension")
    starts = {at: tuple(re.sub(r"\d", "", file.table.captions[at]).split()[:2]) for at in others}
    counts = Counter(starts.values())
    for at in set(others).difference(known):
        if counts[starts[at]] <= len(others) / 2 < max(counts.values()):
            advice = f"Give {file.mapping(at, 'value')} if it is a conversation, or else ={IGNORE}."
            raise file.question(at, f"it is worded unlike the other questions. {advice}")
    if file.options.conversations:  # One that nobody rated keeps its place among the others.
        between = range(min(places), max(places))
        places |= {at for at in file.free if at in between and not file.values(at).filled}
    return dict.fromkeys(sorted(places), dimension)


def _differ_in_one_word(file: Evidence, places: set[int]) -> bool:
    """Whether the headers are like `u1` and `u2`, which leaves no room for a second dimension."""
    words = [set(re.findall(r"\d+|[^\W\d_]+", file.table.captions[at])) for at in places]
    common = set.intersection(*words)
    return bool(common) and all(len(own - common) < 2 for own in words)


def _known_id(file: Evidence, at: int) -> str:
    """Return the id of a study's conversation that is the caption or header, or a part of it."""
    for text in (file.table.captions[at].strip()[:500], file.header(at)[:500]):
        pieces = re.split(r"\s[-–]\s|[\[\]():]", text)
        rests = [rest for name, rest in two_parts(text) if file.dimensions.named(name)]
        last_words = [piece.split()[-1] for piece in pieces if len(piece.split()) == 2]
        for part in map(str.strip, [text, *pieces, *rests, *last_words]):
            if file.has_study and match_key(part) in file.lookup.numbers:
                return part
    return ""


def _ids_in_headers(file: Evidence, questions: Questions) -> dict[int, str]:
    """With no study, the id is whatever a header says besides its dimension."""
    ids = {}
    for at, dimension in questions.items():
        rest = re.sub(f"(?i){re.escape(dimension.label)}", "", file.table.captions[at][:250])
        ids[at] = _known_id(file, at) if file.has_study else rest.strip(" -–_.:[]()")
    distinct = list(dict.fromkeys(ids.values()))
    # The numbers 1, 2, 3 may only count a survey's pages, even if the study has such ids.
    counts_pages = distinct == [str(number + 1) for number in range(len(distinct))]
    is_each_once = len({(ids[at], one) for at, one in questions.items()}) == len(ids)
    are_shared = file.has_study or len(distinct) < len(ids) or len(set(questions.values())) == 1
    return ids if all(distinct) and is_each_once and are_shared and not counts_pages else {}


def _ids_in_order(file: Evidence, questions: Questions) -> dict[int, str]:
    """Take the first column of each dimension as the first conversation, and so on."""
    by_dimension = defaultdict(list)
    for at, dimension in questions.items():
        by_dimension[dimension].append(at)
    if len(counts := set(map(len, by_dimension.values()))) > 1:
        own = listed(f"{one.key} {len(places)}" for one, places in by_dimension.items())
        message = (
            f"its questions are not asked equally often ({own}), so their order cannot tell the "
            f'conversations. Leave the odd ones out with --column "HEADER={IGNORE}".'
        )
        raise file.refusal(message, "columns")
    count, typed = counts.pop(), file.options.conversations.strip()
    ids = [one.strip() for one in typed.split("\n" if "\n" in typed else ",") if one.strip()]
    if not (ids or file.has_study or (file.others and not file.options.by_position)):
        ids = [str(number + 1) for number in range(count)]
    if len(ids) != count or len(set(ids)) != count:
        first = quoted(file.table.captions[min(questions)])
        given = f", and {len(set(ids)):,} different ids were given" if ids else ""
        message = (
            f"each row has a rater's answers about {counted(count, 'conversation')}, from the "
            f"column {first} on{given}. Attune must know which they are, in the order of the "
            "columns. Give their ids with --conversations A,B,C."
        )
        raise file.refusal(message, "conversations")
    return {at: key for own in by_dimension.values() for at, key in zip(own, ids, strict=True)}


def _name_respondents(file: Evidence) -> None:
    """Take a column with a name for each row, or else number the rows."""
    own = [at for at in file.free if file.values(at).is_unique and not file.values(at).is_time]
    named = [at for at in own if file.names[at] & names.PERHAPS_RATER]
    codes = [at for at in file.codes if not file.values(at).is_numeric]
    candidates = [at for at in (*named, *file.response_ids, *codes) if at in own]
    if candidates and not file.options.rater:
        file.taken[candidates[0]] = "rater"
        return
    lines = dict.fromkeys(number for number, _ in file.table.rows(Problems()))
    if len(lines) > 1:
        numbers = {line: at for at, line in enumerate(lines, 1)}
        rater_columns.number_raters(file, lambda line, cells: numbers[line], "by their row")
