"""Recognising a conversations file's columns, and gathering its rows into conversations."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from django.conf import settings

from frameworks.exchange import columns
from frameworks.exchange.columns import ID
from frameworks.exchange.conversations.turns import Speakers
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell, BadFile, Problem, Problems
from frameworks.exchange.reading.table import Table, is_storable, plain
from frameworks.models import Role, Turn, match_key
from frameworks.wording import quoted

METADATA = "metadata"
MEANINGS = (ID, "transcript", "speaker", "text", "turn", "post", "reply", METADATA)

_TEXT = "text utterance content message"
# Each shape's columns by their usual names. The first shape whose columns are all there is taken.
_SHAPES = (
    {"speaker": "speaker role author sender from", "text": _TEXT},
    {"transcript": "fullconversation transcript messages turns conversations dialogue dialog chat"},
    {
        "post": "seekerpost post seeker seekertext prompt usermessage user question input context",
        "reply": "responsepost reply response supporter supportertext "
        "assistant answer output completion",
    },
    {"transcript": f"conversation {_TEXT}"},
)
_TURN = (
    "turn turnnumber turnindex turnidx turnid utteranceidx utteranceindex messageindex "
    "messagenumber messageorder sequence seq position order"
)
_FAMILIAR = set(
    " ".join([columns.ID_NAMES, _TURN, *(n for shape in _SHAPES for n in shape.values())]).split()
)


def knows(header: str) -> bool:
    return plain(header) in _FAMILIAR


@dataclass
class Incoming:
    """A conversation as a file has it."""

    key: str
    table: Table
    line: int
    turns: list[Turn] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    varying: set[str] = field(default_factory=set)  # columns that differ among its rows
    numbered: dict[int, tuple[int, list[Turn]]] = field(default_factory=dict)  # line, and turn

    def problem(self, message: str, asks: tuple[str, str] | None = None) -> Problem:
        return self.table.problem(message, self.line, asks=asks)


def recognise(table: Table, options: Options, taken: dict[int, str]) -> None:
    """Fill `taken` with the meaning of each column."""
    taken |= columns.told(table, options, MEANINGS)
    names = [{plain(name)} for name in table.header]
    told = set(taken.values())
    for shape in [s for s in _SHAPES if told & s.keys()] or _SHAPES:
        trial = dict(taken)
        columns.by_usual_name(table, names, shape, trial)
        if shape.keys() <= set(trial.values()):
            taken |= trial
            break
    else:
        raise columns.lacks(
            table,
            "the conversation's text",
            'Name it with --column "HEADER=transcript", '
            "or map speaker and text, or post and reply.",
        )
    if "post" in taken.values() and "post" not in told:
        _doubt_texts(table, taken)
    by_turn = "speaker" in taken.values()
    # With a turn a row, a bare `id` may be the turn's own.
    ids = columns.ID_NAMES.removesuffix("id") + (
        "conversation dialogue id" if by_turn else "id conversation"
    )
    usual = {} if options.generate_ids and not by_turn else {ID: ids}
    columns.by_usual_name(
        table, names, usual | ({} if "transcript" in taken.values() else {"turn": _TURN}), taken
    )
    if table.header[:2] == ["study", ID]:  # Attune's own export
        taken.setdefault(0, "study")
    if ID not in taken.values() and (by_turn or not options.generate_ids):
        hint = "" if by_turn else ", or make ids with --generate-ids"
        raise columns.lacks(table, "an id", f'Name it with --column "HEADER={ID}"{hint}.')
    for at in range(len(names)):
        if at not in taken and not table.is_index(at):
            columns.only(
                table, [i for i, n in enumerate(table.header) if n == table.header[at]], "A name"
            )
            taken[at] = METADATA


def _doubt_texts(table: Table, taken: dict[int, str]) -> None:
    """`user` or `context` is the post only if no other column could be."""
    post = next(at for at, meaning in taken.items() if meaning == "post")
    rivals = [
        name
        for at, name in enumerate(table.header)
        if at not in taken and plain(name) in _TEXT.split()
    ]
    if rivals and plain(table.header[post]) in ("user", "context", "input", "question", "prompt"):
        message = (
            f"either {quoted(table.header[post])} or {quoted(rivals[0])} may be the seeker's post. "
            'Say which with --column "HEADER=post".'
        )
        raise BadFile(table.problem(message, table.header_end, asks=columns.ASK_COLUMNS))


class Parser:
    def __init__(self, table: Table, meanings: dict[int, str], speakers: Speakers) -> None:
        self._table, self._speakers = table, speakers
        self._ids = [at for at, meaning in meanings.items() if meaning == ID]
        single = ("transcript", "speaker", "text", "turn", "post", "reply", "study")
        self._at = {meaning: columns.place_of(meanings, meaning, table) for meaning in single}
        self._metadata = {
            at: table.text(table.header[at].strip()).removeprefix("metadata.")
            for at, meaning in meanings.items()
            if meaning == METADATA
        }

    def parse(self, slug: str, options: Options, problems: Problems) -> list[Incoming]:
        by_study: defaultdict[str, dict[str, Incoming]] = defaultdict(dict)
        for number, cells in self._table.rows(problems):
            if not any(map(str.strip, cells)):
                continue
            try:
                self._add(by_study[self._cell(cells, "study")], number, cells)
            except BadCell as fault:
                at = self._ids[0] if fault.about == ID else self._at.get(fault.about)
                problems.add(self._table.problem(str(fault), number, at, fault.asks))
        study = ""
        if self._at["study"] is not None and by_study:
            study = columns.chosen_study(self._table, by_study, slug, options)
        for one in by_study[study].values():
            one.turns += [turn for _, (_, own) in sorted(one.numbered.items()) for turn in own]
            one.metadata = {k: v for k, v in one.metadata.items() if v and k not in one.varying}
            if fault_found := _beyond_limits(one):
                problems.add(one.problem(f"the conversation {quoted(one.key)} {fault_found}."))
        return list(by_study[study].values())

    def _cell(self, cells: list[str], meaning: str) -> str:
        at = self._at[meaning]
        return "" if at is None else self._table.text(cells[at])

    def _add(self, found: dict[str, Incoming], number: int, cells: list[str]) -> None:
        with BadCell.in_column("transcript" if self._at["speaker"] is None else "speaker"):
            turns = self._turns(cells)
        if self._ids:
            with BadCell.in_column(ID):
                key = columns.clean_id(self._table, [cells[at] for at in self._ids])
        else:  # From the text, so that importing the file again finds the same conversations.
            key = "c-" + hashlib.sha256(json.dumps(turns).encode()).hexdigest()[:12]
        if not turns and re.fullmatch(r"(grand )?totals?|sum|mean|average|\W+", key, re.IGNORECASE):
            raise BadCell(
                f"{quoted(key)} has no text, and does not look like an id. Remove the line."
            )
        one = found.setdefault(match_key(key), Incoming(key, self._table, number))
        for at, name in self._metadata.items():
            value = self._table.text(cells[at]).strip()
            if value and one.metadata.setdefault(name, value) != value:
                one.varying.add(name)

        if self._at["speaker"] is None and self._at["turn"] is None:
            if one.turns and turns and one.turns != turns:
                raise BadCell(
                    f"{quoted(key)} has another text on {self._table.place(one.line)}. If the id "
                    f'has a second part, map each part with --column "HEADER={ID}".',
                    columns.ASK_COLUMNS,
                )
            one.turns = one.turns or turns
        elif turns:
            place = (
                _turn_number(self._cell(cells, "turn")) if self._at["turn"] is not None else number
            )
            line, earlier = one.numbered.setdefault(place, (number, turns))
            if earlier != turns:
                raise BadCell(
                    f"turn {place} of {quoted(key)} is also on {self._table.place(line)}. To take "
                    "the turns in the order of the rows, "
                    'give --column "HEADER=ignore" for the turn.',
                    columns.ASK_COLUMNS,
                )

    def _turns(self, cells: list[str]) -> list[Turn]:
        if self._at["speaker"] is not None:
            speaker, text = self._cell(cells, "speaker"), self._cell(cells, "text")
            return self._speakers.turn(speaker, text) if (speaker + text).strip() else []
        if self._at["transcript"] is None:
            texts = (self._cell(cells, "post"), self._cell(cells, "reply"))
            return [
                Turn(role=r, text=t) for r, t in zip(Role.values, texts, strict=True) if t.strip()
            ]
        text = self._cell(cells, "transcript")
        # JSON may spell a character in six, and parsing a huge cell would be slow.
        if len(text) > 8 * settings.ATTUNE_MAX_CONVERSATION_BYTES:
            raise BadCell(f"the conversation {_too_large()}.")
        return self._speakers.cell(text)


def _turn_number(cell: str) -> int:
    if re.fullmatch(r"\d{1,15}([.,]\d+)?([eE]\+?\d\d?)?", cell.strip()):
        number = float(cell.replace(",", "."))
        if number.is_integer():
            return int(number)
    raise BadCell(f"the turn {quoted(cell)} is not a whole number.", columns.ASK_COLUMNS, "turn")


def _too_large() -> str:
    return (
        f"is over {settings.ATTUNE_MAX_CONVERSATION_BYTES:,} bytes (ATTUNE_MAX_CONVERSATION_BYTES)"
    )


def _beyond_limits(one: Incoming) -> str:
    text = "".join(turn["text"] for turn in one.turns)
    if not is_storable(text + "".join(one.metadata.values())):
        return "holds a NUL or half a character, so the file is damaged or not text"
    if len(one.turns) > settings.ATTUNE_MAX_TURNS:
        return f"has over {settings.ATTUNE_MAX_TURNS:,} turns (ATTUNE_MAX_TURNS)"
    return _too_large() if len(text.encode()) > settings.ATTUNE_MAX_CONVERSATION_BYTES else ""
