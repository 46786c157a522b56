"""Gathering the rows of a conversations file into conversations."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, METADATA
from frameworks.exchange.imports.conversations import names, order
from frameworks.exchange.imports.conversations.names import POST_OR_TRANSCRIPT, SAID, WHOLE
from frameworks.exchange.imports.conversations.order import ORDER, Part
from frameworks.exchange.imports.conversations.turns import Speakers, is_messages, only_reply
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell, BadFile, Problem, Problems
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.delimited import COMMA
from frameworks.exchange.reading.file import Line
from frameworks.exchange.reading.numbers import whole_number_in
from frameworks.exchange.reading.structure import PLACE, stack, two_parts
from frameworks.exchange.reading.table import Table, plain
from frameworks.models import Role, Turn, match_key
from frameworks.storable import is_storable
from frameworks.studies.replies import REFERENCE
from frameworks.studies.systems import CONTEXT, SYSTEM, seeker_text
from frameworks.wording import counted, quoted


@dataclass
class Incoming:
    """A conversation that was read from a file, and is not stored yet."""

    key: str
    table: Table
    line: int
    context: str = ""  # the id of the context that several systems reply to
    turns: list[Turn] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    varying: set[str] = field(default_factory=set)  # metadata that differs between its rows
    # Each row's turns, keyed by turn number, or by line number if the turns are not numbered.
    parts: dict[int, Part] = field(default_factory=dict)
    turns_read: int = 0
    characters_read: int = 0

    def add(self, place: int, part: Part) -> None:
        """Add a row's turns, and stop reading the file if the conversation is far too large."""
        self.parts[place] = part
        self.turns_read += len(part.turns)
        self.characters_read += sum(len(turn["text"]) for turn in part.turns)
        is_long = self.characters_read > limits.longest_row()
        if is_long or self.turns_read > limits.most_rows_of_a_conversation():
            turns = [turn for part in self.parts.values() for turn in part.turns]
            if problem := _refusal(self, turns):
                raise BadFile(problem)

    def problem(self, message: str, asks: tuple[str, str] | None = None) -> Problem:
        return self.table.problem(message, self.line, asks=asks)


class Parser:
    """Reads one table's rows into conversations, once it is known what each column holds."""

    def __init__(self, table: Table, meanings: dict[int, str], speakers: Speakers) -> None:
        self._table, self._speakers = table, speakers
        self.notes: list[str] = []
        self.ids_by_line: dict[int, str] = {}
        self._above: list[str] | None = None  # the id in the row above
        self._width, self._unanswered = len(table.header), 0
        self._has_systems = len(columns.places(meanings, "reply")) > 1
        self._meanings = _stack_systems(table, meanings) if self._has_systems else meanings
        self._places = partial(columns.places, self._meanings)
        self._ids, self._contexts = self._places(ID), self._places(CONTEXT)
        single = (*SAID, *WHOLE, "turn", "study", SYSTEM, REFERENCE)
        self._at = {meaning: columns.place_of(self._meanings, meaning, table) for meaning in single}
        self._whole = next((one for one in WHOLE if self._at[one] is not None), "")
        self._is_unpacked = [table.header[at] for at in self._places("turn")] == [PLACE]
        self._is_in_parts = bool(self._places("text", "turn", ORDER))
        self._metadata = {
            at: table.text(table.header[at].strip()).removeprefix("metadata.")
            for at in self._places(METADATA)
        }
        own = [SYSTEM, CONTEXT] if self._places(SYSTEM) else []
        own += [REFERENCE] if self._places(REFERENCE) else []
        self._metadata |= {at: f"{n} (column)" for at, n in self._metadata.items() if n in own}
        self._metadata |= dict.fromkeys(self._places(REFERENCE), REFERENCE)

    def _may_give_order(self, options: Options) -> list[int]:
        """List the unused columns that might give the order of the turns."""
        if not self._is_unpacked and (self._places("turn") or not self._places("text")):
            return []
        table, mapped = self._table, columns.named_by_user(self._table, options)
        rest = [at for at in range(self._width) if at not in mapped and table.header[at]]
        unused = (at for at in rest if self._meanings.get(at, METADATA) == METADATA)
        return [at for at in unused if order.readings([[row[at] for _, row in table.sample]])]

    def parse(self, slug: str, options: Options, problems: Problems) -> list[Incoming]:
        by_id: dict[str | int, Incoming] = {}
        self.notes += columns.keep_one_study(self._table, self._at["study"], slug, options)
        self._order = self._places(ORDER) or self._may_give_order(options)
        self._speakers.first = options.first_speaker
        if not (options.first_speaker or options.speakers) and self._numbers_people():
            self._speakers.first = Role.SEEKER.value
            self.notes.append("its speakers are numbered people, and whoever begins is the seeker.")
        if options.generate_ids and (self._ids or self._contexts):
            self.notes.append("it has ids, so --generate-ids was not used.")
        for number, cells in self._rows(problems):
            try:
                self._add(by_id, number, cells)
            except BadCell as fault:
                problems.add(self._in_its_column(fault, number))
        found = list(by_id.values())
        self._put_in_order(found, problems)
        self._finish(found, problems)
        found = list({match_key(one.key): one for one in found}.values())
        if count := sum(map(_restore_commas, found)):
            self.notes.append(f"read {COMMA} as a comma in {counted(count, 'conversation')}.")
        if self._unanswered:
            self.notes.append(f"left out {counted(self._unanswered, 'empty reply cell')}.")
        return found

    def _in_its_column(self, fault: BadCell, number: int) -> Problem:
        """Turn an error in a row into a `Problem` that names the line and the column at fault."""
        places = self._places(fault.about) or (self._contexts if fault.about == ID else [])
        table, at, message = self._table, next(iter(places), None), str(fault)
        if fault.about in WHOLE and plain(table.header[places[0]]) in names.POST.split():
            option = columns.mapping(table, places[0], "post")
            message += f" If it is all the seeker's words, give {option}."
        return table.problem(message, number, at, fault.asks)

    def _numbers_people(self) -> bool:
        """Tell whether the speaker column holds ids of people, and not codes for roles.

        The EmpatheticDialogues data set has such ids: they number its crowd workers.
        """
        if (at := self._at["speaker"]) not in self._table.named(names.WORKER_NUMBER):
            return False
        return bool(self._table.values(at).counts.keys() - {"0", "1", "2"})

    def _put_in_order(self, found: list[Incoming], problems: Problems) -> None:
        """Sort each conversation's turns by the columns that are mapped as `order`.

        If there are none, keep the order. But ask the user about any unused column, such as a
        timestamp, that would sort the turns differently.
        """
        table, headers = self._table, [self._table.header[at] for at in self._order]
        parts = [[part for _, part in sorted(one.parts.items())] for one in found]
        cells = [[[part.cells[n] for part in own] for own in parts] for n in range(len(headers))]
        if cells and not self._places(ORDER):
            roles = [[part.turns[0]["role"] for part in own] for own in parts]
            for at, column in zip(self._order, cells, strict=True):
                if (first := order.first_out_of_order(table.header[at], column, roles)) >= 0:
                    message = (
                        "it may give the order of the turns, which stand in another order at "
                        f"{table.place(found[first].line)}. Say which with "
                        f"{columns.mapping(table, at, ORDER)}, or =ignore."
                    )
                    problems.add(columns.about_column(table, at, message))
        readings = list(map(order.readings, cells)) if self._places(ORDER) else []
        for one, own in zip(found, parts, strict=True):
            try:
                in_order = order.arranged(own, headers, readings) if readings else own
                one.turns += [turn for part in in_order for turn in part.turns]
            except BadCell as fault:
                problems.add(one.problem(str(fault), fault.asks))

    def _finish(self, found: list[Incoming], problems: Problems) -> None:
        """Work out each conversation's roles, id and metadata, now that all its rows are read."""
        starts = [min(one.parts, default=0) for one in found]
        second = min(starts, default=0) + 1 if self._at["turn"] is not None else None
        for one, start in zip(found, starts, strict=True):
            try:
                one.turns, one.parts = self._speakers.settle(one.turns, start == second), {}
                if not one.key:
                    system = one.metadata[SYSTEM] if self._places(SYSTEM) else ""
                    one.key, one.context = self._identify([], one.turns, system)
                    one.metadata = {CONTEXT: one.context} | one.metadata
                    self.ids_by_line[one.line] = one.key
            except BadCell as fault:
                problems.add(one.problem(str(fault), fault.asks))
            one.metadata = {k: v for k, v in one.metadata.items() if v and k not in one.varying}
            if problem := _refusal(one, one.turns):
                problems.add(problem)

    def _rows(self, problems: Problems) -> Iterator[Line]:
        """Yield the rows. If only each conversation's first row has the id, copy the id down."""
        has_turns = self._ids and self._places("text")
        ids = [cells[self._ids[0]].strip() for _, cells in self._table.sample] if has_turns else []
        given = list(filter(None, ids))
        if is_once := bool(given and ids[0]) and len(set(given)) == len(given) <= len(ids) / 2:
            self.notes.append("a row with no id continues the conversation above it.")
        above = ""
        for number, cells in self._table.rows(problems):
            if any(map(str.strip, cells)):
                if is_once:
                    above = cells[self._ids[0]] = cells[self._ids[0]].strip() or above
                yield number, cells

    def _cell(self, cells: list[str], meaning: str) -> str:
        at = self._at.get(meaning)
        return "" if at is None else self._table.text(cells[at])

    def _identify(self, cells: list[str], turns: list[Turn], system: str) -> tuple[str, str]:
        """Return the conversation's id, and the id of its context if it has one."""
        key, context = (
            columns.clean_id(self._table, [cells[at] for at in places]) if places else ""
            for places in (self._ids, self._contexts)
        )
        if not key:
            key = context or _id_from(turns)
            key = columns.clean_id(self._table, [key, system]) if system else key
        return key, context or (_id_from(seeker_text(turns)) if system else "")

    def _add(self, found: dict[str | int, Incoming], number: int, cells: list[str]) -> None:
        """Add one row's turns and metadata to its conversation in `found`."""
        system = self._cell(cells, SYSTEM).strip()
        reply = only_reply(self._cell(cells, "reply"))
        if self._at[SYSTEM] is not None and not system:
            raise BadCell("the system's name is empty.", about=SYSTEM)
        if self._has_systems and not reply.strip():
            self._unanswered += 1
            return
        try:
            turns = self._turns(cells, reply)
        except BadCell as fault:
            fault.about = self._whole or "speaker"
            raise
        key = context = ""
        # Identify the conversation now, unless its id must be a hash of turns that are spread over
        # several rows. `_finish` makes such an id once all the rows are read.
        if self._ids or self._contexts or not self._is_unpacked:
            key, context = self._identify(cells, turns, system)
        # Record the line's id. If one line of the file yields several conversations, record "".
        self.ids_by_line[number] = key if self.ids_by_line.get(number, key) == key else ""
        is_empty = not any(turn["text"].strip() for turn in turns)
        if is_empty and re.fullmatch(r"(grand )?totals?|sum|mean|average|\W+", key, re.IGNORECASE):
            raise BadCell(f"{quoted(key)} has no text, and does not look like an id. Remove it.")
        new = Incoming(key, self._table, number, context)
        one = found.setdefault(match_key(key) or number, new)
        metadata = [(n, self._table.text(cells[at]).strip()) for at, n in self._metadata.items()]
        for name, value in [(CONTEXT, context), (SYSTEM, system), *metadata]:
            if value and one.metadata.setdefault(name, value) != value:
                one.varying.add(name)

        if not turns:
            return
        place = number if self._is_in_parts else 0
        if self._at["turn"] is not None:
            place = _turn_number(self._cell(cells, "turn"))
        if (earlier := one.parts.get(place)) is None:
            one.add(place, Part(number, turns, [cells[at] for at in self._order]))
        elif earlier.turns != turns:
            where = self._table.place(earlier.line)
            raise BadCell(
                f"turn {place} of {quoted(key)} is also on {where}. To take turns with one number "
                f'in the order of their rows, give --column "HEADER={ORDER}" for the turn.'
                if self._is_in_parts
                else f"{quoted(key)} has another text on {where}. If the id has a second part, map "
                f'each part with --column "HEADER={ID}". If each row is a part of the '
                f"conversation, map their times or numbers to {ORDER}.",
                columns.ASK_COLUMNS,
            )

    def _turns(self, cells: list[str], reply: str) -> list[Turn]:
        """Return one row's turns. A row holds one turn, a post and its reply, or a transcript."""
        speakers = self._speakers
        if self._at["text"] is not None:
            above, self._above = self._above, [cells[at] for at in self._ids + self._contexts]
            speaker, text = self._cell(cells, "speaker"), self._cell(cells, "text")
            is_gap = not (speaker + text).strip()
            return [] if is_gap else speakers.turn(speaker, text, above == self._above)
        cell = self._cell(cells, self._whole or "post")
        if not self._whole or (self._whole == POST_OR_TRANSCRIPT and not speakers.has_turns(cell)):
            post = "\n".join(filter(None, [cell, self._whole and self._cell(cells, "post")]))
            if not is_messages(reply):
                return speakers.exchange(post, reply, is_repeated=self._is_unpacked)
            later = [t for said in speakers.in_cell(reply) for t in speakers.turn(*said, True)]
            # The list of messages may be the whole chat, which begins with the post.
            opening = speakers.exchange(post, "", is_repeated=False)
            return later if later[:1] == opening else [*opening, *later]
        spoken = speakers.in_cell(cell)
        if is_messages(reply):
            spoken, reply = spoken + speakers.in_cell(reply), ""
        turns: list[Turn] = []
        for speaker, text in spoken:
            turns += speakers.turn(speaker, text, follows_others=bool(turns))
        post = self._cell(cells, "post")
        is_answered = bool((reply + self._cell(cells, REFERENCE)).strip()) and not post
        turns = turns if self._is_unpacked else speakers.settle(turns, is_answered=is_answered)
        turns += speakers.exchange(post, "", is_repeated=False)
        return [*turns, speakers.reply(reply)] if reply.strip() else turns


def _stack_systems(table: Table, meanings: dict[int, str]) -> dict[int, str]:
    """Reshape a table with a reply column for each AI system into a row for each system's reply.

    A column that belongs to one system, such as `score_cedar` for the system `cedar`, goes into
    that system's row. The original columns are kept for the preview to show. Return the meaning of
    each column in the reshaped table.
    """
    replies = columns.places(meanings, "reply")
    groups = {names.system_named(table.text(table.header[at])): {"reply": at} for at in replies}
    by_label = {plain(name): group for name, group in groups.items()}
    for at in columns.places(meanings, METADATA):
        readings = reversed(two_parts(table.header[at]))
        for name, label in [one for one in readings if plain(one[1]) in by_label][:1]:
            by_label[plain(label)].setdefault(f"{METADATA}.{name}", at)
    start, used = len(table.header), {at for own in groups.values() for at in own.values()}
    stack(table, groups, SYSTEM, keep=True, with_empty=True)
    made = {at: table.header[at].split(".")[0] for at in range(start, len(table.header))}
    return {at: meaning for at, meaning in meanings.items() if at not in used} | made


def _restore_commas(one: Incoming) -> bool:
    texts = [*(turn["text"] for turn in one.turns), *one.metadata.values()]
    if found := any(COMMA in text for text in texts):
        one.turns = [Turn(role=t["role"], text=t["text"].replace(COMMA, ",")) for t in one.turns]
        one.metadata = {name: text.replace(COMMA, ",") for name, text in one.metadata.items()}
    return found


def _id_from(text: list[Turn] | str) -> str:
    """Make an id from a hash of the text, so that a second import finds the same conversations."""
    return "c-" + hashlib.sha256(json.dumps(text).encode()).hexdigest()[:12]


def _turn_number(cell: str) -> int:
    if (number := whole_number_in(cell)) is None:
        message = f"the turn {quoted(cell)} is not a whole number. Times can be read as {ORDER}."
        raise BadCell(message, columns.ASK_COLUMNS, "turn")
    return number


def _refusal(one: Incoming, turns: list[Turn]) -> Problem | None:
    """Return the problem that keeps a conversation with these turns from being stored, if any."""
    fault = limits.broken_by(turns, one.metadata)
    if not is_storable("".join([*(turn["text"] for turn in turns), *one.metadata.values()])):
        fault = "holds a NUL or half a character, so the file is damaged or not text"
    return one.problem(f"the conversation {quoted(one.key)} {fault}.") if fault else None
