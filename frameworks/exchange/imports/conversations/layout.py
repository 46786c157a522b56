"""Giving the columns of a conversations file their meanings, by the user's word or their names."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, METADATA
from frameworks.exchange.imports.conversations import names, order, shape, systems, turns
from frameworks.exchange.imports.conversations.names import (
    REPLY_NAMES,
    SAID,
    WHOLE,
    Usual,
    last_name,
)
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problem
from frameworks.exchange.reading import structure
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.table import FILE_NAME, Table, plain
from frameworks.models import Role
from frameworks.studies.fields import CONTEXT, SYSTEM
from frameworks.studies.replies import REFERENCE, REFERENCE_NAMES
from frameworks.wording import listed, quoted

MEANINGS = (ID, "transcript", *SAID, "turn", order.ORDER, SYSTEM, CONTEXT, METADATA)


@dataclass(frozen=True)
class Kind:
    """What differs between a file of conversations and one of contexts."""

    meanings: Sequence[str] = MEANINGS
    shapes: Sequence[Usual] = names.SHAPES
    others: Usual = field(default_factory=dict)
    text: str = "the conversation's text"
    advice: str = (
        "Attune reads a row or a column for each turn, a transcript or a list of messages in one "
        'cell, and a post with its reply. Name the text with --column "HEADER=transcript", or map '
        "speaker and text, or post and reply. If each system's reply has a column, map each of "
        "them to reply."
    )


_CONVERSATIONS = Kind()


def knows(header: str) -> bool:
    """Tell whether a header is a usual name for a column of a conversations file."""
    return plain(header).rstrip("0123456789") in names.FAMILIAR


def recognise(reading: FileReading, options: Options, kind: Kind = _CONVERSATIONS) -> None:
    """Make the table flat, and give each column its meaning."""
    table, taken = reading.table, reading.meanings
    find_mapped = partial(columns.mapped_by_user, table, options, kind.meanings)
    parts, stacked = shape.flatten(table, options, find_mapped, kind.shapes)
    mapped = find_mapped() | dict.fromkeys(stacked, "part of the conversation")
    taken |= names.with_text(table, mapped, kind.shapes, parts)
    if parts:
        taken |= {at: order.ORDER for at in parts if taken.get(at) == "turn"} | {parts.stop: "turn"}
    for at in _places(taken, "post")[:1] or _places(taken, *WHOLE)[:1]:
        if at not in mapped:
            taken[at] = _meaning_by_cells(table, options, taken, at, parts)
    _check_text(table, taken, parts, kind)
    _find_id(table, options, taken, parts, kind)
    reading.questions += _ask_about_unused(table, taken, mapped)
    if parts:
        reading.questions += _ask_who_begins(table, options, taken)
    elif options.turn_separator != turns.NO_SEPARATOR:
        posts = [at for at in _places(taken, "post") if at not in mapped]
        for at in _places(taken, *WHOLE) + posts:
            reading.questions += _ask_about_mark(table, options, at, taken[at])
    for at, header in enumerate(table.header):
        if at not in taken and at not in parts and not table.is_index(at):
            same = [other for other, name in enumerate(table.header) if name == header]
            taken[columns.only_column(table, same, "A name")] = METADATA
    reading.width = len(table.header)


def _places(taken: dict[int, str], *meanings: str) -> list[int]:
    return sorted(at for at, meaning in taken.items() if meaning in meanings)


def _meaning_by_cells(
    table: Table, options: Options, taken: dict[int, str], at: int, parts: range
) -> str:
    """A post may prove to hold several turns, and a column called `text` just one."""
    cells = list(table.values(at).counts)[:200]
    has_separator = options.turn_separator not in ("", turns.NO_SEPARATOR)
    if taken[at] == "post":
        replies = [one for own in _places(taken, "reply")[:1] for one in table.values(own).counts]
        has_turns = has_separator or turns.are_transcripts(cells, replies[:200])
        return "transcript" if has_turns and not (parts or _places(taken, *WHOLE)) else "post"
    has_turns = has_separator or any(one[0] in "[{" or turns.LABEL.match(one) for one in cells)
    if has_turns or not cells or not _is_called(table, at, names.TEXT):
        return taken[at]
    if not parts and names.take(table, {"reply": REPLY_NAMES}, taken):
        return "post"
    has_lines = any("\n" in one or turns.END_OF_TURN in one for one in cells)
    return "text" if parts or (options.first_speaker and not has_lines) else taken[at]


def _is_called(table: Table, at: int, usual: str) -> bool:
    return last_name(table.header[at]) in usual.split()


def _check_text(table: Table, taken: dict[int, str], parts: range, kind: Kind) -> None:
    """Refuse a file that lacks its text, or in which some of it would be passed over."""
    if not names.has_text(taken.values(), names.SHAPES if parts else kind.shapes):
        has_sentence = any(map(is_prose, table.own_header))
        hint = "If the file has no header, add a first row of names. " if has_sentence else ""
        raise columns.missing_column(table, kind.text, hint + kind.advice)
    said = _places(taken, *SAID, *WHOLE)
    meanings = {taken[at] for at in said}
    fits = any(meanings <= own for own in ({"speaker", "text"}, {*WHOLE, "post", "reply"}))
    if not fits or (parts and not set(said) <= set(parts)):
        given = listed(f"{quoted(table.header[at])} as {taken[at]}" for at in said)
        message = (
            f"Attune cannot read {given} together. Keep a transcript, or speaker and text, or post "
            "and reply."
        )
        raise BadFile(table.problem(message, asks=columns.ASK_COLUMNS))


def _find_id(
    table: Table, options: Options, taken: dict[int, str], parts: range, kind: Kind
) -> None:
    """Find what tells the conversations apart, and with it the turn, the system and the context."""
    by_turn = "text" in taken.values() and not parts
    # With a row for each turn, a column called `id` may identify the turn, so it is tried last.
    ids = columns.ID_NAMES.removesuffix("id") + (
        "conversation dialogue id" if by_turn else "id conversation"
    )
    makes_ids = options.generate_ids and not by_turn
    usual = {**kind.others, ID: "" if makes_ids else f"{kind.others.get(ID, '')} {ids}"}
    usual |= {} if _places(taken, *WHOLE) else {"turn": names.TURN}
    if parts:
        usual.pop(REFERENCE, "")
    names.find(table, usual, taken)
    # They may also stand in one record with the text.
    record = table.header[_places(taken, "text", "post", *WHOLE)[0]].rpartition(".")[0]
    if record and not parts:
        beside = [at for at, name in enumerate(table.header) if name.startswith(record)]
        names.find(table, usual, taken, beside)
    for at in table.named("utterance id"):  # It could be any id, unless it counts the turns.
        if by_turn and all(map(order.counts, _by_conversation(table, taken, at))):
            names.find(table, {"turn": "utteranceid"}, taken)
    if table.header[:2] == ["study", ID]:  # Attune's own export
        taken.setdefault(0, "study")
    systems.recognise(table, taken, _places(taken, "reply"))
    if makes_ids or _places(taken, ID, CONTEXT):
        return
    hint = "" if by_turn else ", or make ids with --generate-ids"
    advice = (
        f'Name it with --column "HEADER={ID}"{hint}. If each file is one conversation, give '
        f'--column "{FILE_NAME}={ID}".'
    )
    asks = columns.ASK_COLUMNS if by_turn else ("generate_ids", "")
    refusal = columns.missing_column(table, "an id", advice, asks)
    # A list of messages with nothing that could group them is one chat.
    free = (table.values(at) for at in range(len(table.header)) if at not in taken)
    is_one = by_turn and table.grid.unit == "record" and all(own.never_repeats for own in free)
    if not table.named(FILE_NAME):
        at = table.add_file_name()  # The preview offers it, too.
        if is_one:
            taken[at] = ID
            return
    raise refusal


def _by_conversation(table: Table, taken: dict[int, str], at: int) -> list[list[str]]:
    """List a column's cells for each conversation, where each row is a turn."""
    ids, found = _places(taken, ID, CONTEXT), defaultdict(list)
    for number, cells in table.sample:
        found[tuple(cells[at] for at in ids) or number].append(cells[at])
    return list(found.values())


def may_be(table: Table, at: int, meaning: str) -> Problem:
    option = columns.mapping(table, at, meaning)
    message = f"it may be the {meaning}. Say which with {option}, or ={METADATA}."
    return columns.about_column(table, at, message)


def _ask_about_unused(
    table: Table, taken: dict[int, str], mapped: Collection[int]
) -> Iterator[Problem]:
    """Ask about each unused column that may hold a part of the conversation."""
    meanings = set(taken.values())
    has_transcript, has_reply = meanings & set(WHOLE), meanings & {"reply", REFERENCE}
    has_turns = has_transcript or structure.PLACE in table.header
    posts = [at for at in _places(taken, "post") if at not in mapped]
    doubtful = {}  # by name: the meaning that such a column may have
    if any(_is_called(table, at, names.VAGUE_POST) for at in posts):
        doubtful = dict.fromkeys([*names.TEXT.split(), "instruction"], "post")
    elif has_transcript and has_reply and "post" not in meanings:
        doubtful = dict.fromkeys(set(names.VAGUE_POST.split()) - {"context"}, "post")
    if "post" in meanings and not has_turns:
        doubtful |= dict.fromkeys(names.EARLIER.split(), "transcript")
    if has_turns and not has_reply:
        doubtful |= dict.fromkeys(REPLY_NAMES.split(), "reply")
    has_systems = any(names.is_named_reply(table.header[at]) for at in _places(taken, "reply"))
    may_be_turns = meanings.isdisjoint({"reply", "transcript"})
    may_be_turns |= any(_is_called(table, at, names.TEXT) for at in posts)
    for at, header in enumerate(table.header):
        if at in taken or _is_called(table, at, REFERENCE_NAMES):
            continue
        values, name, record = table.values(at), last_name(header), plain(header.split(".")[0])
        is_said = values.is_prose or any(map(turns.is_list, list(values.counts)[:9]))
        is_in_reply = is_said and doubtful.get(record) == "reply"  # as in `response.choices`
        is_of_system = has_systems and names.is_named_reply(header) and not values.is_numeric
        if name in doubtful and (is_said or name in names.TEXT.split()):
            yield may_be(table, at, doubtful[name])
        elif is_in_reply or is_of_system:
            yield may_be(table, at, "reply")
        elif may_be_turns and "speaker" not in meanings and _may_name_speakers(table, taken, at):
            yield may_be(table, at, "speaker")


def _may_name_speakers(table: Table, taken: dict[int, str], at: int) -> bool:
    """Tell whether a column names both roles, or has two values in most conversations."""
    values = table.values(at)
    if {turns.ROLES.get(plain(cell)) for cell in list(values.counts)[:200]} >= set(Role.values):
        return True
    counts = [len(set(own)) for own in _by_conversation(table, taken, at) if own[1:]]
    has_two = max(counts, default=0) == 2 and 2 * counts.count(2) > len(counts)
    return has_two and not values.is_unique


def _ask_about_mark(table: Table, options: Options, at: int, meaning: str) -> Iterator[Problem]:
    """Ask whether a mark such as `|||` stands between the turns in this column's cells."""
    cells = [cell for cell in table.values(at).counts if not turns.is_list(cell)]
    marks = [m[0] for cell in cells if "\n" not in cell and (m := turns.SEPARATOR.search(cell))]
    given = options.turn_separator.replace("\\t", "\t")
    is_known = meaning in WHOLE and set(marks) == {turns.END_OF_TURN}
    if 10 * len(marks) > len(cells) and not (is_known or (given and given in "".join(cells))):
        mark = max(set(marks), key=marks.count).replace("\t", "\\t")
        first = "" if turns.LABEL.match(cells[0]) else " --first-speaker seeker (or supporter)"
        message = (
            f"{quoted(mark)} may stand between its turns. If so, give --turn-separator "
            f'"{mark}"{first}, and if not, --turn-separator {turns.NO_SEPARATOR}.'
        )
        yield table.problem(message, column=at, asks=("turn_separator", ""))


def _ask_who_begins(table: Table, options: Options, taken: dict[int, str]) -> Iterator[Problem]:
    for at in _places(taken, "post", "reply")[:1]:
        # A record's fields have no order, and an answer cannot begin.
        is_answer = "." in table.header[at] and _is_called(table, at, f"{REPLY_NAMES} {names.BOT}")
        if taken[at] == "reply" and not (is_answer or options.first_speaker):
            message = (
                "it stands before the seeker's words, so either may begin. Say who with "
                "--first-speaker seeker, or supporter."
            )
            yield table.problem(message, column=at, asks=("first_speaker", ""))
