"""Reading turns from transcripts and lists of messages, and finding each speaker's role."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, cycle
from typing import Any

from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell, Problem
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.json_records import TEXT_FIELDS
from frameworks.exchange.reading.structure import nested
from frameworks.exchange.reading.table import plain
from frameworks.models import Role, Turn
from frameworks.wording import counted, listed, quoted

_USUAL = {
    Role.SEEKER.value: "seeker helpseeker supportseeker user usr human client patient customer "
    "caller speaker poster discloser prompter",
    Role.SUPPORTER.value: "supporter assistant therapist counselor counsellor listener helper "
    "responder agent coach doctor bot chatbot ai gpt chatgpt model sys",
    IGNORE: "system developer tool",
}
ROLES = {name: role for role, names in _USUAL.items() for name in names.split()}
_MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0eff"  # accents and vowel signs, which are not `\w`
# Matches a speaker's label: `Name:`, `**Name:**` or `[Name]:`. It may follow a time, or include an
# aside as in `Name (sighs):`. A link's `https://` does not match.
LABEL = re.compile(
    r"\s{0,20}(?:(?:\[\d[^\]]{0,30}\]|[\[(]?\d[\d:.]{0,11}[\])]?)\s?[-–]?\s?)?"
    rf"[*\[]{{0,2}}([^\W\d][\w{_MARKS} .'-]{{0,29}}?)"
    r"[*\]]{0,2} ?(\([^()]{1,40}\))?[:：](?!//)\*{0,2}"
)
# Words that often begin a line, as in `Note:`, but are not a speaker's name.
HEADINGS = re.compile(
    r"(notes?|nb|ps|edit|update|tldr|tips?|step|example|option|summary|important|warning|remember)\d*"
)
# The special tokens of language models. A chat template has several, such as Llama's `[INST]`.
_TOKEN = re.compile(r"</?s>|\[/?INST\]|<\|\w+\|>|(?i:(?:[<\[]|__)(?:sep|eo[stu]|turn)(?:[>\]]|__))")
_SEPARATOR = re.compile(r"\|{2,}|(?<=[.?!؟。 ])\||\t(?=[^\t]*+\t)|#{3,}|(?<= )EOS(?= )")
_TYPED_BREAK = r"\\n|<br ?/?>"
END_OF_TURN = "__eou__"  # ends each turn in the DailyDialog data set
SPEAKER_FIELDS = "role speaker from author sender name"
# `--speaker WORD=text` says that a line beginning with `WORD:` is ordinary text, not a new turn.
TEXT = "text"
SPEAKER_MEANINGS = (*Role.values, TEXT, IGNORE)
NO_SEPARATOR = "none"

Spoken = list[tuple[str, str]]  # each speaker's name and words

# A wildcard for --speaker: it stands for every name that Attune would otherwise ask about.
_OTHERS = "all others"
# Marks a turn whose role is not known yet. Its role is stored as this prefix plus the speaker's
# name, such as `?Ana`, until `Speakers.settle` works out the real role.
_UNSETTLED = "?"
_SYSTEM = "system"
_SEEKER, _SUPPORTER = Role.SEEKER.value, Role.SUPPORTER.value
_OTHER_ROLE = {_SEEKER: _SUPPORTER, _SUPPORTER: _SEEKER}
_NO_SPEAKERS = "If two speakers take turns, say who begins with --first-speaker seeker."


class Speakers:
    """Makes turns from speakers' names and texts, and counts the turns that it leaves out."""

    def __init__(self, options: Options) -> None:
        self._mapped = {plain(name): meaning for name, meaning in options.speakers.items()}
        self.first = options.first_speaker  # the first speaker's role, if the names do not show it
        is_split = options.turn_separator not in ("", NO_SEPARATOR)
        self._separator = separator_pattern(options.turn_separator) if is_split else None
        self._unused = {plain(name): f"--speaker {quoted(name)}" for name in options.speakers}
        self._unused |= {"--first-speaker": "--first-speaker"} if self.first else {}
        self._unused |= {"--turn-separator": "--turn-separator"} if is_split else {}
        self._left_out = self._empty = 0
        self._has_supporter = self._does_system_answer = False
        self._last_supporter = ""  # the speaker most recently inferred to be the supporter
        self._taken_as_text: dict[str, None] = {}

    @property
    def notes(self) -> Iterator[str]:
        if self._left_out:
            turns = counted(self._left_out, "turn")
            yield f"Left out {turns} of the system or of ignored speakers."
        if self._empty:
            yield f"Left out {counted(self._empty, 'turn')} with no text."
        if self._unused:
            yield f"Not used, since it applies to no turn: {listed(self._unused.values())}."

    @property
    def questions(self) -> Iterator[Problem]:
        if names := list(self._taken_as_text):
            message = (
                f"Lines that begin with {listed((quoted(f'{name}:') for name in names), 6)} may be "
                f'turns, or part of the turn before. Say which with --speaker "{names[0]}={TEXT}", '
                f"or =supporter, =seeker or ={IGNORE}. If none is a speaker, give "
                f'--speaker "{_OTHERS}={TEXT}".'
            )
            yield Problem(message, asks=("speakers", "\n".join([*names[:10], _OTHERS])))
        # A speaker called `System` usually gives a chatbot its instructions, but in many data sets
        # it is the supporter. Ask the user if `System` speaks after others and no supporter was
        # found.
        if self._does_system_answer and not self._has_supporter:
            fault = _unknown_speakers("System")
            yield Problem(str(fault), asks=fault.asks)

    def role(self, name: str) -> str:
        """Return what a speaker's name means, or "" if the name is unknown.

        The meaning is a role (`seeker` or `supporter`), `ignore`, `system`, or `text` for a word
        that is not a speaker at all.
        """
        if (name := plain(name)) in self._mapped:
            self._unused.pop(name, "")
            return self._mapped[name]
        return _SYSTEM if name == _SYSTEM else ROLES.get(name, "")

    def turn(self, name: str, text: str, follows_others: bool) -> list[Turn]:
        """Return a list of one turn, or an empty list if the turn is left out."""
        role = self.role(name)
        if role in (IGNORE, _SYSTEM):
            self._left_out += 1
            self._does_system_answer |= role == _SYSTEM and follows_others
            return []
        if role == TEXT or not (role or self.first):
            raise _unknown_speakers(name)
        return self._as(role, text) if role else [Turn(role=_UNSETTLED + name.strip(), text=text)]

    def _as(self, role: str, text: str) -> list[Turn]:
        """Return a list of one turn with this role, or an empty list if the text is empty."""
        self._has_supporter |= role == Role.SUPPORTER
        self._empty += not text.strip()
        return [Turn(role=role, text=text)] if text.strip() else []

    def exchange(self, post: str, reply: str, is_repeated: bool) -> list[Turn]:
        """Make the seeker's turn from a post, and the supporter's turn from its reply.

        `is_repeated` says that the conversation has several such pairs. Only then can
        --first-speaker put the reply first.
        """
        pair = [(_SEEKER, post), (_SUPPORTER, reply)]
        if is_repeated and self.first and post and reply:
            self._unused.pop("--first-speaker", "")
            pair = pair if self.first == _SEEKER else pair[::-1]
        return [Turn(role=role, text=text) for role, text in pair if text.strip()]

    def reply(self, text: str) -> Turn:
        """Make a turn of a reply, and remove a label such as `Supporter:` from its start."""
        if is_messages(text):
            text = "\n".join(said for _, said in self.in_cell(text))
        if label := LABEL.match(text):
            if self.role(label[1]) == _SYSTEM:
                raise _unknown_speakers(label[1])
            if self.role(label[1]) == Role.SUPPORTER or label[1] == self._last_supporter:
                text = ((label[2] or "") + text[label.end() :]).strip()
        return Turn(role=_SUPPORTER, text=text)

    def settle(
        self, turns: list[Turn], lacks_first: bool = False, is_answered: bool = False
    ) -> list[Turn]:
        """Give a role to each turn that lacks one, using --first-speaker to tell who is who.

        `lacks_first` means that the conversation's opening turn is missing. `is_answered` means
        that a reply follows these turns, so the last of them is the seeker's.
        """
        speakers = list(dict.fromkeys(turn["role"] for turn in turns)) if self.first else []
        if not (unsettled := [one for one in speakers if one.startswith(_UNSETTLED)]):
            return turns
        self._unused.pop("--first-speaker", "")
        order = (self.first, _OTHER_ROLE[self.first])[:: -1 if lacks_first else 1]
        if speakers == [_UNSETTLED]:
            order = (_SUPPORTER, _SEEKER)[:: -1 if len(turns) % 2 else 1] if is_answered else order
            roles = [order[at % 2] for at in range(len(turns))]
        elif len(speakers) > 2 or _UNSETTLED in speakers:
            raise _unknown_speakers(*sorted(one[1:] for one in unsettled), has_order=True)
        else:
            by_order = dict(zip(speakers, order, strict=False))
            for known in set(speakers) - set(unsettled):
                by_order = {known: known, unsettled[0]: _OTHER_ROLE[known]}
            roles = [by_order[turn["role"]] for turn in turns]
            named = (one[1:] for one in unsettled if by_order[one] == Role.SUPPORTER)
            self._last_supporter = next(named, self._last_supporter)
        pairs = zip(roles, turns, strict=True)
        return [own for role, turn in pairs for own in self._as(role, turn["text"])]

    def has_turns(self, cell: str) -> bool:
        """Tell whether a cell is a transcript or a list of messages, and not a single post."""
        label = LABEL.match(cell)
        is_split = self.first or len(self._pieces(cell)) > 1
        return bool(is_split or (label and self.role(label[1])) or are_transcripts([cell]))

    def in_cell(self, cell: str) -> Spoken:
        """Read a whole conversation from a list of messages or a transcript."""
        if not is_list(cell):
            return self._in_texts(self._pieces(cell)) if self._separator else self._transcript(cell)
        if not isinstance(messages := nested(cell), list):
            raise BadCell(f"{quoted(cell)} is not a valid list of messages.")
        if all(isinstance(one, str) for one in messages):
            return self._in_texts(messages)
        if all(isinstance(one, list | tuple) and len(one) == 2 for one in messages):
            firsts = [str(one[0] or "") for one in messages]
            has_sentence = any(is_prose(one) or "?" in one for one in firsts)
            # The pairs are (post, reply), as Gradio saves a chat, and not (speaker, text).
            if has_sentence and not any(map(self.role, firsts)):
                texts = (str(text or "") for pair in messages for text in pair)
                return list(zip(cycle([_SEEKER, _SUPPORTER]), texts))
        return list(map(_speaker_and_text, messages))

    def _in_texts(self, texts: list[str]) -> Spoken:
        """Split each text in a list of turns into its speaker's name and words.

        If --first-speaker is given and some texts have no name, leave all the names empty. The
        roles are then assigned alternately later.
        """
        if self.first and not all(map(LABEL.match, texts)):
            return [("", one.strip()) for one in texts]
        texts = [one.strip() for one in texts if one.strip()]
        return self._transcript("\n".join(texts), _first_lines(texts))

    def _pieces(self, cell: str) -> list[str]:
        pieces = self._separator.split(cell) if self._separator else [cell]
        if len(pieces) > 1:
            self._unused.pop("--turn-separator", "")
        return [one.strip() for one in pieces if one.strip()]

    def _transcript(self, text: str, breaks: Container[int] = ()) -> Spoken:
        """Split a transcript into turns, at each line that names a speaker.

        The lines whose indexes are in `breaks` begin a turn too. If such a line names nobody, it
        is another turn of the speaker before.
        """
        if self.first and (bare := _without_names(text)):
            return [("", line) for line in bare]
        lines = _lines_in(text, list(self._mapped))
        labels = [LABEL.match(line) for line in lines]
        # Only the first name found for each role is sure to be a speaker. A later line such as
        # "Doctor: rest" may be part of a turn.
        name_by_role: dict[str, str] = {}
        for name in (label[1] for label in labels if label):
            name_by_role.setdefault(self.role(name), plain(name))
        known = {*self._mapped, *Role.values, *(n for role, n in name_by_role.items() if role)}
        has_both_roles = name_by_role.keys() >= set(Role.values)

        spoken: list[tuple[str, list[str]]] = []
        for at, (line, label) in enumerate(zip(lines, labels, strict=True)):
            name = label[1] if label else ""
            is_further = has_both_roles or HEADINGS.fullmatch(plain(name))
            if name and spoken and is_further and plain(name) not in known:
                name = self._third_speaker(name, line)
            if label and name and self.role(name) != TEXT:
                spoken.append((name, [(label[2] or "") + line[label.end() :]]))
            elif spoken and at in breaks and spoken[-1][1] != [""]:
                spoken.append((spoken[-1][0], [line]))
            elif spoken:
                spoken[-1][1].append(line)
            else:
                raise BadCell(
                    f"{quoted(text)} does not say who speaks. Begin each turn on a new line with "
                    "“Seeker:” or “Supporter:”, or map post and reply, or speaker and text, with "
                    f"--column. {_NO_SPEAKERS}",
                    ("first_speaker", ""),
                )
        unknown = list(dict.fromkeys(name for name, _ in spoken if not self.role(name)))
        if unknown and not self.first:
            raise _unknown_speakers(*unknown)
        return [(name, "\n".join(own).strip()) for name, own in spoken]

    def _third_speaker(self, name: str, line: str) -> str:
        """Decide whether a line like `Name: …` starts a new turn, when `Name` is not known.

        Return "" if the line continues the previous turn. Return `_OTHERS` if the user has said
        with --speaker how to treat all unknown names. Doubtful names are saved, to ask the user
        about.
        """
        is_in_list = re.match(r"\s*\d\d?[.)] ", line)
        if is_in_list or len(name.split()) > 3 or HEADINGS.fullmatch(plain(name)):
            return ""
        if self.role(_OTHERS):
            return _OTHERS
        self._taken_as_text[name] = None
        return ""


def mark_in(cell: str, may_have_turns: bool) -> str:
    """Return a marker in the cell that may separate turns, such as `|||`, or "" if there is none.

    The marker is written as the user would give it to --turn-separator.
    """
    is_one_line = "\n" not in cell
    if (is_one_line or not LABEL.match(cell)) and (tokens := _TOKEN.findall(cell)):
        return " ".join(dict.fromkeys(tokens))
    found = _SEPARATOR.search(cell)
    if may_have_turns and not found and len(_lines_in(cell)) == 1:
        found = re.search(_TYPED_BREAK, cell)
    return found[0].replace("\t", "\\t") if found and is_one_line else ""


def separator_pattern(given: str) -> re.Pattern[str]:
    """Make the regular expression for the value of --turn-separator.

    The value is one separator, or several tokens of a chat template, such as `[INST] [/INST]`.
    """
    # Accept a typed `\n` or `\t`, since a real line break or tab is hard to give as an option.
    forms = [given, given.replace("\\n", "\n").replace("\\t", "\t")]
    if given.split() and all(map(_TOKEN.fullmatch, given.split())):
        forms = given.split()
    return re.compile("|".join(map(re.escape, forms)))


def _unknown_speakers(*names: str, has_order: bool = False) -> BadCell:
    if not names[0].strip():
        advice = "" if has_order else f" {_NO_SPEAKERS}"
        return BadCell(f"a turn has no speaker.{advice}", ("first_speaker", "") if advice else None)
    is_number = names[0].strip()[-1].isdigit() and not has_order
    return BadCell(
        f"Attune does not know who speaks as "
        f"{listed(map(quoted, names), 6)}. Say so with --speaker "
        f'"{names[0][:40]}=seeker", or =supporter, ={IGNORE}, or ={TEXT} if it is no speaker.'
        + (" If these are people and not roles, give --first-speaker seeker." if is_number else ""),
        ("speakers", "\n".join(names[:20])),
    )


def are_transcripts(cells: Sequence[str], replies: Sequence[str] = ()) -> bool:
    """Tell whether these cells are transcripts with several turns, and not single posts."""
    if 2 * sum(map(is_list, cells)) > len(cells):
        return True
    roles = ({ROLES.get(name) for name in _names_in(cell)} for cell in cells)
    if 5 * sum(own >= set(Role.values) for own in roles) > len(cells):
        return True
    names = [_names_in(cell) for cell in cells if LABEL.match(cell)]
    has_role = any(name in ROLES for own in names for name in own)
    is_answered = has_role and any(map(LABEL.match, replies))
    return len(names) >= 0.8 * len(cells) and (is_answered or any(len(own) > 1 for own in names))


def _lines_in(text: str, names: Sequence[str] = ()) -> list[str]:
    """Split a transcript into lines. If it is all on one line, split it before each speaker."""
    lines = re.split(r"\r\n|\r|\n", text.strip()) if text.strip() else []
    if len(lines) != 1 or lines[0].count(": ") < 2:
        return lines
    known = "|".join(map(re.escape, [*ROLES, *names]))
    return re.split(rf"(?:{_TYPED_BREAK}|\s)\s{{0,9}}(?=[A-Z])(?=(?i:{known}): )", lines[0])


def _first_lines(texts: list[str]) -> set[int]:
    """Return the index of each text's first line, once the texts are joined by line breaks."""
    return set(accumulate(len(re.split(r"\r\n|\r|\n", one)) for one in texts[:-1]))


def _names_in(cell: str) -> set[str]:
    names = (plain(label[1]) for line in _lines_in(cell) if (label := LABEL.match(line)))
    return {name for name in names if not HEADINGS.fullmatch(name)}


def _without_names(text: str) -> list[str]:
    """Split a text that has no speakers' names into turns. Return [] if it seems to have names."""
    if END_OF_TURN in text:
        return [one.strip() for one in text.split(END_OF_TURN) if one.strip()]
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    named = sum(bool(re.search(r"\S[:：](\s|[^\d/])", line[:60])) for line in lines)
    return [] if 2 * named >= len(lines) else lines


def is_list(cell: str) -> bool:
    """Tell whether a cell is meant as a list of messages, even if it is damaged."""
    return bool(re.match(r"\s*\[\s*[\[\]{'\"]", cell))


def is_messages(cell: str) -> bool:
    """Tell whether a reply is a list of chat messages, as in files for training a model."""
    has_records = re.match(r"""\s*\[\s*\{\s*["']\w+["']""", cell)
    return bool(has_records and re.search(r"""["']role["']:""", cell))


def only_reply(cell: str) -> str:
    """Unwrap a reply that was saved as a one-item list, as many text generation scripts do."""
    texts = nested(cell) if is_list(cell) else None
    if not isinstance(texts, list) or not all(isinstance(one, str) for one in texts):
        return cell
    if texts[1:]:
        message = f"it lists {len(texts)} replies. Keep one, or give each its own column."
        raise BadCell(message, about="reply")
    return "".join(texts)


def _speaker_and_text(message: Any) -> tuple[str, str]:
    speaker = text = None
    if isinstance(message, list | tuple) and len(message) == 2:
        speaker, text = message
    elif isinstance(message, dict):
        if isinstance(message.get("message"), dict):  # one of the choices in a chat API's response
            message = message["message"]
        fields = {plain(str(name)): value for name, value in message.items()}
        speaker = _first(fields, SPEAKER_FIELDS)
        speaker = "" if speaker is None or isinstance(speaker, dict) else speaker
        text = _first(fields, TEXT_FIELDS)
        if text is None and fields.keys() & {"content", "text", "toolcalls"}:
            text = ""
    if isinstance(text, list):  # Chat APIs can split a message into typed parts.
        parts = [part.get("text") if isinstance(part, dict) else part for part in text]
        text = "\n".join(part for part in parts if isinstance(part, str))
    if not isinstance(speaker, str | int) or not isinstance(text, str):
        raise BadCell("each message needs a speaker and a text, such as `role` and `content`.")
    return str(speaker), text


def _first(fields: dict[str, Any], names: str) -> Any:
    return next((fields[name] for name in names.split() if fields.get(name) is not None), None)
