"""Reading a survey, in which a row is a rater and the columns name the conversations."""

import re
from collections import Counter, defaultdict

from frameworks.exchange.imports.ratings import names, questions
from frameworks.exchange.imports.ratings.answer_columns import single_dimension
from frameworks.exchange.imports.ratings.ratings_file import AnswerColumn, RatingsFile
from frameworks.exchange.options import IGNORE
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension, match_key
from frameworks.wording import counted, listed, quoted

Asked = dict[int, Dimension]  # by column: the dimension that its question asks about

# Qualtrics's Loop & Merge puts the repetition's number before each header, as in `1_Q1`.
_LOOP_AND_MERGE = re.compile(r"A?\d+_(.+)")


def is_survey(file: RatingsFile) -> bool:
    """Tell whether the file is a survey: each row is a rater, and the columns are conversations."""
    if file.options.rows_are_raters or file.options.conversations:
        return True
    ids, raters, answers = file.ids, file.places("rater"), file.likely_answers
    # A column called `id` may be the survey tool's id for a response, and not a conversation's id.
    # Assume so if its values are unique and the file also has a column of times.
    is_visit = ids and file.names[ids[0]] & names.VAGUE_IDS and file.values(ids[0]).is_unique
    is_visit = is_visit and any(file.values(at).is_time for at in file.free)
    if file.places("dimension", "turn") or file.certain.intersection(ids) or (ids and not is_visit):
        return False
    asked = _by_dimensions_name(file)
    if _repeated([file.table.captions[at] for at in {*asked, *answers}]) and (
        len(asked) > 2 or not ids
    ):
        return True
    if not file.has_study:
        has_one_row_each = file.values(raters[0]).is_unique if raters else file.response_ids
        return bool(has_one_row_each and answers[1:] and (file.response_ids or not file.codes))
    words = (at for at in file.unexplained if at not in answers)
    if any(map(file.known_share, ids)) or any(file.known_share(at) > 0.5 for at in words):
        return False
    if asked:
        return len(set(asked.values())) < len(asked)
    return sum(bool(_id_in_header(file, at)) for at in answers) > 1


def answer_columns(file: RatingsFile) -> list[AnswerColumn]:
    """Return a survey's columns of answers, each with the dimension and conversation that it rates.

    The conversation is found from the column's header, or failing that from the columns' order.
    """
    for at in file.ids:
        del file.taken[at]
    asked = _by_dimensions_name(file) or _by_repeated_wording(file) or _on_one_dimension(file)
    in_headers = _ids_in_headers(file, asked)
    ids = (
        in_headers if in_headers and not file.options.conversations else _ids_in_order(file, asked)
    )
    for at in in_headers if file.has_study else ():
        if in_headers[at] != ids[at]:
            message = (
                f"the column {quoted(file.header(at))} names the conversation "
                f"{quoted(in_headers[at])}, but by the order that you gave it would be "
                f"{quoted(ids[at])}. Leave out --conversations."
            )
            raise file.refusal(message, "conversations")
    file.taken |= {at: f"{dimension.key} of {ids[at]}" for at, dimension in asked.items()}
    file.reading.notes.append(
        f"each row is a rater's answers about {counted(len(set(ids.values())), 'conversation')}, "
        f"on {counted(len(set(asked.values())), 'dimension')}."
    )
    return [AnswerColumn(at, one, conversation=ids[at]) for at, one in asked.items()]


def _repeated(wordings: list[str]) -> set[str]:
    """Return the question texts that occur more than once, normalised by `plain`.

    Return an empty set unless such repeats make up more than half of `wordings`.
    """
    again = {text: count for text, count in Counter(map(plain, wordings)).items() if count > 1}
    return set(again) if 2 * sum(again.values()) > len(wordings) else set()


def _by_dimensions_name(file: RatingsFile) -> Asked:
    """Find the columns whose header, or a part of it, names a known dimension."""
    dimensions = file.dimensions
    if dimensions.is_open:
        return {}
    found = {at: one for one in dimensions.all for at in file.places(one.key)}
    for at in file.free:
        texts = file.table.captions[at], file.header(at)
        whole = map(dimensions.named, sorted(file.names[at]))
        parts = [one for text in texts for one, _ in dimensions.named_in(text)]
        is_reason = file.values(at).is_prose and not file.holds_answers(at)
        if (own := [*filter(None, whole), *parts]) and not (
            is_reason or names.names_no_answer(texts[1])
        ):
            found[at] = own[0]
    return dict(sorted(found.items()))


def _by_repeated_wording(file: RatingsFile) -> Asked:
    """Make a dimension of each question that is repeated word for word in several columns.

    This applies only when neither a study nor the user has named the dimensions.
    """
    if not file.dimensions.is_open or file.options.dimension:
        return {}
    wordings = {at: file.table.captions[at][:500] for at in file.free}
    for at, caption in wordings.items():
        if loop := _LOOP_AND_MERGE.fullmatch(file.header(at)):
            wordings[at] = caption.partition(" - ")[2] or loop[1]
    again = _repeated([wordings[at] for at in file.likely_answers])
    own = {at: file.dimensions.adopt(name) for at, name in wordings.items() if plain(name) in again}
    return {at: dimension for at, dimension in own.items() if dimension}


def _on_one_dimension(file: RatingsFile) -> Asked:
    """Read a survey in which each column of answers rates a conversation on the same dimension."""
    known = [at for at in file.free if _id_in_header(file, at) and not file.values(at).is_prose]
    others = [at for at in file.likely_answers if not names.is_descriptive(file.header(at))]
    others = others if file.options.conversations or not known else []
    if not (places := {*file.places("value"), *known, *others}):
        raise file.refusal(
            f"no column holds answers{' on the scale' * bool(file.dimensions.scales)}.", "columns"
        )
    # If the headers differ in just one word, as `u1` and `u2` do, that word is the conversation.
    # All the columns are then about the same dimension.
    words = [set(re.findall(r"\d+|[^\W\d_]+", file.table.captions[at])) for at in places]
    common = set.intersection(*words)
    is_clear = file.options.dimension or (common and all(len(own - common) < 2 for own in words))
    dimension = single_dimension(file)
    if dimension is None or (file.dimensions.is_open and not is_clear):
        several = "" if file.has_study else " If the headers name several, give --dimensions A,B."
        message = (
            "each row is a rater and each column a conversation, but nothing names the dimension. "
            f'Give --dimension KEY, or map each column with --column "HEADER=KEY".{several}'
        )
        raise file.refusal(message, "dimension")
    starts = {at: tuple(re.sub(r"\d", "", file.table.captions[at]).split()[:2]) for at in others}
    counts = Counter(starts.values())
    odd = [at for at in others if counts[starts[at]] <= len(others) / 2 < max(counts.values())]
    doubt = "it is worded unlike the other questions, so it may be about no conversation."
    questions.ask(file, (at for at in odd if at not in known), doubt, "value", IGNORE)
    # Include the empty columns between the others. Otherwise a conversation that nobody rated would
    # shift the ids that --conversations assigns by position.
    if file.options.conversations:
        between = range(min(places), max(places))
        places |= {at for at in file.free if at in between and not file.values(at).filled}
    return dict.fromkeys(sorted(places), dimension)


def _id_in_header(file: RatingsFile, at: int) -> str:
    """Look for a conversation's id in a column's question or header. Return "" if none is there."""
    for text in (file.table.captions[at].strip()[:500], file.header(at)[:500]):
        pieces = re.split(r"\s[-–]\s|[\[\]():]", text)
        labels = [label for _, label in file.dimensions.named_in(text)]
        last_words = [piece.split()[-1] for piece in pieces if len(piece.split()) == 2]
        for part in map(str.strip, [text, *pieces, *labels, *last_words]):
            if file.has_study and match_key(part) in file.lookup.numbers:
                return part
    return ""


def _ids_in_headers(file: RatingsFile, asked: Asked) -> dict[int, str]:
    """Return the id of the conversation that each column's header names, or {} if any is unclear.

    Without a study to look the ids up in, the id is what remains of the header once the dimension's
    name is removed.
    """
    ids = {}
    for at, dimension in asked.items():
        rest = re.sub(f"(?i){re.escape(dimension.label)}", "", file.table.captions[at][:250])
        ids[at] = _id_in_header(file, at) if file.has_study else rest.strip(" -–_.:[]()")
    distinct = list(dict.fromkeys(ids.values()))
    # The numbers 1, 2, 3 may only count a survey's pages, even if the study has such ids.
    counts_pages = distinct == [str(number + 1) for number in range(len(distinct))]
    is_each_once = len({(ids[at], one) for at, one in asked.items()}) == len(ids)
    are_shared = file.has_study or len(distinct) < len(ids) or len(set(asked.values())) == 1
    return ids if all(distinct) and is_each_once and are_shared and not counts_pages else {}


def _ids_in_order(file: RatingsFile, asked: Asked) -> dict[int, str]:
    """Assign a conversation's id to each column by its position.

    Each dimension's first column rates the first conversation, its second column the second
    conversation, and so on.
    """
    by_dimension = defaultdict(list)
    for at, dimension in asked.items():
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
        given = f", and {len(set(ids)):,} different ids were given" if ids else ""
        message = (
            f"each row has a rater's answers about {counted(count, 'conversation')}, from the "
            f"column {quoted(file.table.captions[min(asked)])} on{given}. Attune must know which "
            "they are, in the order of the columns. Give their ids with --conversations A,B,C."
        )
        raise file.refusal(message, "conversations")
    return {at: key for own in by_dimension.values() for at, key in zip(own, ids, strict=True)}
