"""Working out what each column of a conversations file holds, and asking the user when unsure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, METADATA
from frameworks.exchange.imports.conversations import names, order, shape, turns
from frameworks.exchange.imports.conversations.names import REPLY_NAMES, SAID, WHOLE, Usual
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile, Problem, Problems
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.table import FILE_NAME, Table, plain
from frameworks.models import Role
from frameworks.studies.replies import REFERENCE, REFERENCE_NAMES
from frameworks.studies.systems import CONTEXT, CONTEXT_NAMES, SYSTEM, SYSTEM_NAMES
from frameworks.wording import listed, quoted

MEANINGS = (ID, "transcript", *SAID, "turn", order.ORDER, SYSTEM, CONTEXT, METADATA)


@dataclass(frozen=True)
class Kind:
    """The columns to look for in one kind of import.

    The defaults are for conversations. The import of contexts passes its own values.
    """

    meanings: Sequence[str] = MEANINGS
    shapes: Sequence[Usual] = names.SHAPES
    others: Usual = field(default_factory=dict)  # usual names of columns that hold no turns
    text: str = "the conversation's text"
    advice: str = (
        "Attune reads a row or a column for each turn, a transcript or a list of messages in one "
        'cell, and a post with its reply. Name the text with --column "HEADER=transcript", or map '
        "speaker and text, or post and reply. If each system's reply has a column, map each of "
        "them to reply."
    )


def knows(header: str) -> bool:
    """Tell whether a header is a usual name for a column of a conversations file."""
    return plain(header).rstrip("0123456789") in names.FAMILIAR


def recognise(reading: FileReading, options: Options, kind: Kind | None = None) -> None:
    """Flatten the table's nested cells, and work out what each column holds.

    The result goes into `reading.meanings`, and any questions for the user into
    `reading.questions`.
    """
    layout = _Layout(reading, options, kind or Kind())
    layout.find_text()
    layout.find_id()
    reading.questions += layout.ask_about_unused()
    reading.questions += layout.ask_who_begins() if layout.unpacked else layout.ask_for_separator()
    table = reading.table
    for at, header in enumerate(table.header):
        if at not in reading.meanings and at not in layout.unpacked and not table.is_index(at):
            same = [other for other, name in enumerate(table.header) if name == header]
            reading.meanings[columns.only_column(table, same, "A name")] = METADATA
    reading.width = len(table.header)


def may_be(table: Table, at: int, *meanings: str) -> Problem:
    options = ", or =".join([columns.mapping(table, at, meanings[0]), *meanings[1:], METADATA])
    message = f"it may be the {' or the '.join(meanings)}. Say which with {options}."
    return columns.about_column(table, at, message)


class _Layout:
    """One flattened table, and the meanings that its columns have been given so far."""

    def __init__(self, reading: FileReading, options: Options, kind: Kind) -> None:
        self.table, self.taken = reading.table, reading.meanings
        self.options, self.kind, table = options, kind, reading.table
        self.unpacked, self.numbered = shape.flatten(table, options, kind.meanings, kind.shapes)
        self.mapped = columns.mapped_by_user(table, options, kind.meanings)
        self.mapped |= dict.fromkeys(self.numbered, "part of the conversation")
        self.places = partial(columns.places, self.taken)
        if self.unpacked and set(columns.places(self.mapped, "post", *WHOLE)) - {*self.unpacked}:
            self._read_list_as_replies()

    def _read_list_as_replies(self) -> None:
        """Read a list in the same row as a post as alternative replies to that post.

        Do nothing if the list is itself a chat, with speakers and texts or with posts and replies.
        """
        inside = {at: meaning for at, meaning in self.mapped.items() if at in self.unpacked}
        if not any(names.take(self.table, one, inside, self.unpacked) for one in names.PARTS):
            usual = {"reply": f"{REPLY_NAMES} {names.TEXT}", SYSTEM: SYSTEM_NAMES}
            names.find(self.table, usual, self.mapped, self.unpacked)
            self.mapped.setdefault(self.unpacked.stop, IGNORE)
            self.unpacked = range(0)

    def is_called(self, at: int, usual: str) -> bool:
        return names.last_name(self.table.header[at]) in usual.split()

    def find_text(self) -> None:
        """Find the columns that hold the turns. Refuse a file with too few or too many of them."""
        table, taken, unpacked, kind = self.table, self.taken, self.unpacked, self.kind
        taken |= names.with_text(table, self.mapped, kind.shapes, unpacked)
        if unpacked:
            taken |= {at: order.ORDER for at in unpacked if taken.get(at) == "turn"}
            taken[unpacked.stop] = "turn"
        for at in set(sorted(self.places("post") or self.places(*WHOLE))[:1]) - set(self.mapped):
            taken[at] = self._meaning_by_cells(at)
        if not names.has_text(taken.values(), names.SHAPES if unpacked else kind.shapes):
            has_sentence = any(map(is_prose, table.own_header))
            hint = "If the file has no header, add a first row of names. " if has_sentence else ""
            raise columns.missing_column(table, kind.text, hint + kind.advice)
        said = sorted(self.places(*SAID, *WHOLE))
        is_mixed = self.places("speaker", "text") and self.places(*WHOLE, "post", "reply")
        if is_mixed or (unpacked and not set(said) <= set(unpacked)):
            given = listed(f"{quoted(table.header[at])} as {taken[at]}" for at in said)
            message = (
                f"Attune cannot read {given} together. Keep a transcript, or speaker and text, or "
                "post and reply."
            )
            raise BadFile(table.problem(message, asks=columns.ASK_COLUMNS))

    def _meaning_by_cells(self, at: int) -> str:
        """Return what a column really holds, judging by its cells and not only by its header.

        A column called `post` may hold whole transcripts, and a column called `text` may hold
        single turns.
        """
        table, taken, unpacked = self.table, self.taken, self.unpacked
        cells = list(table.values(at).counts)[:200]
        has_separator = self.options.turn_separator not in ("", turns.NO_SEPARATOR)
        if taken[at] == "post":
            replies = [one for own in self.places("reply")[:1] for one in table.values(own).counts]
            has_turns = has_separator or turns.are_transcripts(cells, replies[:200])
            return "transcript" if has_turns and not (unpacked or self.places(*WHOLE)) else "post"
        has_turns = has_separator or any(one[0] in "[{" or turns.LABEL.match(one) for one in cells)
        if has_turns or not cells or not self.is_called(at, names.TEXT):
            return taken[at]
        if not unpacked and names.take(table, {"reply": REPLY_NAMES}, taken):
            return "post"
        has_lines = any("\n" in one or turns.END_OF_TURN in one for one in cells)
        return "text" if unpacked or (self.options.first_speaker and not has_lines) else taken[at]

    def find_id(self) -> None:
        """Find the columns of the id, the turn's number, the system and the context."""
        table, taken, others = self.table, self.taken, self.kind.others
        by_turn = "text" in taken.values() and not self.unpacked
        # With a row for each turn, a column called `id` may identify the turn, so it is tried last.
        last = "conversation dialogue id" if by_turn else "id conversation"
        ids = f"{others.get(ID, '')} {columns.ID_NAMES.removesuffix('id')}{last}"
        makes_ids = self.options.generate_ids and not by_turn
        usual = {**others, ID: "" if makes_ids else ids}
        usual["turn"] = "" if self.places(*WHOLE) else names.TURN
        if self.unpacked:
            usual.pop(REFERENCE, "")
        names.find(table, usual, taken)
        # If the text is a field of a record, as in `data.text`, the id may be `data.id`.
        record = table.header[min(self.places("text", "post", *WHOLE))].rpartition(".")[0]
        if record and not self.unpacked:
            beside = [at for at, name in enumerate(table.header) if name.startswith(record)]
            names.find(table, usual, taken, beside)
        # Use this column as the turn number only if it counts without gaps in each conversation.
        for at in table.named("utterance id"):
            if by_turn and all(map(order.counts, self._by_conversation(at))):
                names.find(table, {"turn": "utteranceid"}, taken)
        if table.header[:2] == ["study", ID]:  # Attune's own export begins with these columns.
            taken.setdefault(0, "study")
        self._find_system()
        if not (makes_ids or self.places(ID, CONTEXT)):
            self._use_file_name_or_ask(by_turn)

    def _use_file_name_or_ask(self, by_turn: bool) -> None:
        """Use the file's name as the conversation's id, if the file holds a single chat's messages.

        Otherwise refuse the file, and ask the user which column holds the id.
        """
        table = self.table
        hint = "" if by_turn else ", or make ids with --generate-ids"
        advice = (
            f'Name it with --column "HEADER={ID}"{hint}. If each file is one conversation, give '
            f'--column "{FILE_NAME}={ID}".'
        )
        asks = columns.ASK_COLUMNS if by_turn else ("generate_ids", "")
        refusal = columns.missing_column(table, "an id", advice, asks)
        if table.named(FILE_NAME):
            raise refusal
        free = (table.values(at) for at in range(len(table.header)) if at not in self.taken)
        is_one = by_turn and table.grid.unit == "record" and all(own.never_repeats for own in free)
        # Add the column even if the file is refused, so that the preview can offer it as the id.
        at = table.add_file_name()
        if not is_one:
            raise refusal
        self.taken[at] = ID

    def _find_system(self) -> None:
        """Find the columns that name the replying AI system and the context that it replied to.

        They are needed when several systems reply to the same context, because each reply's id is
        then made from both.
        """
        table, trial, replies = self.table, dict(self.taken), self.places("reply")
        if replies[1:]:
            systems = {at: names.system_named(table.header[at]) for at in sorted(replies)}
            for name in systems.values():
                columns.only_column(
                    table, columns.places(systems, name), f"The reply of {quoted(name)}"
                )
            if self.places(SYSTEM):
                message = "a column names the system, so only one column can hold the reply."
                raise BadFile(table.problem(message, table.header_end, asks=columns.ASK_COLUMNS))
        elif not names.take(table, {SYSTEM: SYSTEM_NAMES}, trial):
            return
        if is_shared := replies[1:] or _do_systems_share_an_id(table, trial):
            # An id that several systems share identifies the context that they replied to. If the
            # user has mapped another column as the context, keep the id only as metadata.
            meaning = METADATA if self.places(CONTEXT) else CONTEXT
            trial |= dict.fromkeys(self.places(ID), meaning)
        has_context = names.take(table, {CONTEXT: CONTEXT_NAMES}, trial)
        if is_shared or (has_context and not self.places(ID)) or self.places(SYSTEM):
            if self.places("transcript"):
                names.find(table, {"reply": REPLY_NAMES}, trial)
            self.taken |= trial

    def _by_conversation(self, at: int) -> list[list[str]]:
        """List a column's cells for each conversation, in a table with a row for each turn."""
        ids, found = self.places(ID, CONTEXT), defaultdict(list)
        for number, cells in self.table.sample:
            found[tuple(cells[at] for at in ids) or number].append(cells[at])
        return list(found.values())

    def ask_about_unused(self) -> Iterator[Problem]:
        """Ask about each unused column that may hold a part of the conversation."""
        table, places = self.table, self.places
        has_reply, has_turns = places("reply", REFERENCE), places(*WHOLE) or self.unpacked
        posts = [at for at in places("post") if at not in self.mapped]
        doubtful = {}  # from a column's name to the meaning that the column may have
        if any(self.is_called(at, names.VAGUE_POST) for at in posts):
            doubtful = dict.fromkeys([*names.TEXT.split(), "instruction"], "post")
        elif places(*WHOLE) and has_reply and not places("post"):
            doubtful = dict.fromkeys(set(names.VAGUE_POST.split()) - {"context"}, "post")
        if places("post") and not has_turns:
            doubtful |= dict.fromkeys(names.EARLIER.split(), "transcript")
        if has_turns and not has_reply:
            doubtful |= dict.fromkeys(REPLY_NAMES.split(), "reply")
        if self.unpacked and not places("speaker", "post"):
            doubtful |= dict.fromkeys(names.POST.split(), "post")
        has_systems = any(names.is_named_reply(table.header[at]) for at in places("reply"))
        may_be_turns = not places("reply", "transcript")
        may_be_turns |= any(self.is_called(at, names.TEXT) for at in posts)
        for at, header in enumerate(table.header):
            if at in self.taken or self.is_called(at, REFERENCE_NAMES):
                continue
            values, name = table.values(at), names.last_name(header)
            is_said = values.is_prose or any(map(turns.is_list, list(values.counts)[:9]))
            # A field of an unused reply, such as `response.choices`, may be the reply.
            is_in_reply = is_said and doubtful.get(plain(header.split(".")[0])) == "reply"
            is_of_system = has_systems and names.is_named_reply(header) and not values.is_numeric
            may_be_turn = at not in self.unpacked and (is_said or name in REPLY_NAMES.split())
            if self.numbered and may_be_turn:
                yield may_be(table, at, *(("reply", "post") if places("post") else ("text",)))
            elif name in doubtful and (is_said or name in names.TEXT.split()):
                yield may_be(table, at, doubtful[name])
            elif is_in_reply or is_of_system:
                yield may_be(table, at, "reply")
            elif may_be_turns and not places("speaker") and self._may_name_speakers(at):
                yield may_be(table, at, "speaker")

    def _may_name_speakers(self, at: int) -> bool:
        """Tell whether a column may say who speaks.

        It may if its values include both roles, or if it has exactly two values in most
        conversations.
        """
        values = self.table.values(at)
        if {turns.ROLES.get(plain(cell)) for cell in list(values.counts)[:200]} >= set(Role.values):
            return True
        counts = [len(set(own)) for own in self._by_conversation(at) if own[1:]]
        has_two = max(counts, default=0) == 2 and 2 * counts.count(2) > len(counts)
        return has_two and not values.is_unique

    def ask_for_separator(self) -> Iterator[Problem]:
        """Ask the user whether a marker found in many cells, such as `|||`, separates the turns."""
        given, whole = self.options.turn_separator, self.places(*WHOLE)
        posts = [at for at in self.places("post") if at not in self.mapped]
        for at in whole + posts if given != turns.NO_SEPARATOR else ():
            cells = [cell for cell in self.table.values(at).counts if not turns.is_list(cell)]
            may_have_turns = at in whole or self.is_called(at, names.VAGUE_POST)
            marks = Counter(mark for cell in cells if (mark := turns.mark_in(cell, may_have_turns)))
            is_known = at in whole and set(marks) == {turns.END_OF_TURN}
            is_answered = given and any(map(turns.separator_pattern(given).search, cells))
            if 10 * marks.total() > len(cells) and not (is_known or is_answered):
                [(mark, _)] = marks.most_common(1)
                has_names = turns.LABEL.match(cells[0])
                first = "" if has_names else " --first-speaker seeker (or supporter)"
                message = (
                    f"{quoted(mark)} may stand between its turns. If so, give --turn-separator "
                    f'"{mark}"{first}, and if not, --turn-separator {turns.NO_SEPARATOR}.'
                )
                yield self.table.problem(message, column=at, asks=("turn_separator", ""))

    def ask_who_begins(self) -> Iterator[Problem]:
        """Ask who speaks first, if each exchange has the supporter's field before the seeker's."""
        for at in sorted(self.places("post", "reply"))[:1]:
            # Do not ask about a nested field with a name like `answer`. An answer cannot open a
            # conversation, and may come first only because a program sorted the fields.
            is_answer = "." in self.table.header[at] and self.is_called(at, names.ANSWER)
            if self.taken[at] == "reply" and not (is_answer or self.options.first_speaker):
                message = (
                    "it stands before the seeker's words, so either may begin. Say who with "
                    "--first-speaker seeker, or supporter."
                )
                yield self.table.problem(message, column=at, asks=("first_speaker", ""))


def _do_systems_share_an_id(table: Table, meanings: dict[int, str]) -> bool:
    """Tell whether rows with the same id (or the same text, if there are no ids) differ in system.

    Such rows are replies by different AI systems, and must not be merged into one conversation.
    """
    places = partial(columns.places, meanings)
    if places("speaker") and not (places("turn") and places(ID)):
        return False  # The system may simply change from turn to turn.
    same = places(ID, "turn", "study") if places(ID) else places("transcript", "post", "reply")
    system_at, ids = places(SYSTEM)[0], places(ID) and places(ID, "study")
    first: dict[tuple[str, ...], str] = {}
    rows: Counter[tuple[str, ...]] = Counter()
    for _, cells in table.rows(Problems()):
        rows[key := tuple(cells[at] for at in ids)] += 1
        if ids and rows[key] > limits.most_rows_of_a_conversation():
            return False  # Stop early: this conversation has too many rows and will be refused.
        system = cells[system_at].strip()
        if system and first.setdefault(tuple(cells[at].strip() for at in same), system) != system:
            return True
    return False
