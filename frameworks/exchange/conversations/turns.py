"""Reading turns from transcripts and lists of messages, and finding each speaker's role."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.table import plain
from frameworks.models import Role, Turn
from frameworks.wording import counted, listed, quoted

TEXT = "text"  # a word before a colon that is no speaker at all
SPEAKER_MEANINGS = (*Role.values, TEXT, IGNORE)

_USUAL = {
    Role.SEEKER.value: "seeker helpseeker supportseeker user usr human client patient customer "
    "caller speaker poster discloser prompter",
    Role.SUPPORTER.value: "supporter assistant therapist counselor counsellor listener helper "
    "responder agent coach doctor bot chatbot ai gpt chatgpt model sys",
    IGNORE: "system developer tool",
}
_ROLES = {name: role for role, names in _USUAL.items() for name in names.split()}
# `Name:`, `**Name:**` or `[Name]:`, perhaps after a time, or with an aside as in `Name (sighs):`.
# A link's `https://` is not one.
_LABEL = re.compile(
    r"\s{0,20}(?:[\[(]?\d[\d:.]{0,11}[\])]?\s?[-–]?\s?)?"
    r"[*\[]{0,2}([^\W\d][\w .'-]{0,29}?)[*\]]{0,2} ?(\([^()]{1,40}\))?[:：](?!//)\*{0,2}"
)


class Speakers:
    """Makes turns from speakers' names and texts, and counts the turns that it leaves out."""

    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._mapped = {plain(name): meaning for name, meaning in mapped.items()}
        self._left_out = self._empty = 0
        self._taken_as_text: dict[str, None] = {}

    @property
    def notes(self) -> Iterator[str]:
        if self._left_out:
            yield (
                f"Left out {counted(self._left_out, 'turn')} of the system or of ignored speakers."
            )
        if self._empty:
            yield f"Left out {counted(self._empty, 'turn')} with no text."
        if self._taken_as_text:
            yield (
                f"Lines that begin with {listed(map(quoted, self._taken_as_text), 6)} were read as "
                "part of the turn before. If one is a speaker, say so with --speaker."
            )

    def turn(self, name: str, text: str) -> list[Turn]:
        """Return a list of the one turn, or an empty list if the turn is left out."""
        role = self._role(name)
        if role == IGNORE:
            self._left_out += 1
            return []
        if role not in Role.values:
            raise _unknown_speakers(name)
        self._empty += not text.strip()
        return [Turn(role=role, text=text)] if text.strip() else []

    def cell(self, text: str) -> list[Turn]:
        """Read a whole conversation from a cell that holds a list of messages or a transcript."""
        if not re.match(r"\s*\[\s*[\[\]{'\"]", text):
            return self._transcript(text)
        messages = _parse_list(text.strip())
        if all(isinstance(message, str) for message in messages):
            return self._transcript("\n".join(messages))
        return [turn for message in messages for turn in self.turn(*_speaker_and_text(message))]

    def _role(self, name: str) -> str:
        return self._mapped.get(plain(name)) or _ROLES.get(plain(name), "")

    def _transcript(self, text: str) -> list[Turn]:
        lines = re.split(r"\r\n|\r|\n", text.strip()) if text.strip() else []
        if len(lines) == 1:  # Some programs flatten a cell's line breaks.
            names = "|".join(map(re.escape, [*_ROLES, *self._mapped]))
            lines = re.split(rf"(?:\\n|<br ?/?>|\s)\s{{0,9}}(?=[A-Z])(?=(?i:{names}): )", lines[0])
        labels = [_LABEL.match(line) for line in lines]
        # Each role keeps the first name that it has here, so "Doctor: rest" inside a turn is text.
        name_by_role: dict[str, str] = {}
        for name in (label[1] for label in labels if label):
            name_by_role.setdefault(self._role(name), plain(name))
        has_both_roles = name_by_role.keys() >= set(Role.values)

        spoken: list[tuple[str, list[str]]] = []
        for line, label in zip(lines, labels, strict=True):
            name = label[1] if label else ""
            role = self._role(name) if label else TEXT
            is_known_speaker = plain(name) in (
                *self._mapped,
                *Role.values,
                role and name_by_role.get(role),
            )
            if label and role != TEXT and (is_known_speaker or not (spoken and has_both_roles)):
                spoken.append((name, [(label[2] or "") + line[label.end() :]]))
            elif spoken:
                spoken[-1][1].append(line)
                if role != TEXT:
                    self._taken_as_text[f"{name}:"] = None
            else:
                raise BadCell(
                    f"{quoted(text)} does not say who speaks. Begin each turn on a new line with "
                    "“Seeker:” or “Supporter:”, or map post and reply columns with --column.",
                    ("columns", ""),
                )
        if unknown := list(dict.fromkeys(name for name, _ in spoken if not self._role(name))):
            raise _unknown_speakers(*unknown)
        return [turn for name, own in spoken for turn in self.turn(name, "\n".join(own).strip())]


def _unknown_speakers(*names: str) -> BadCell:
    if not names[0].strip():
        return BadCell("a turn has no speaker.")
    return BadCell(
        f"Attune does not know who speaks as "
        f"{listed(map(quoted, names), 6)}. Say so with --speaker "
        f'"{names[0][:40]}=seeker", or =supporter, ={IGNORE}, or ={TEXT} if it is no speaker.',
        ("speakers", "\n".join(names[:20])),
    )


def _parse_list(text: str) -> list[Any]:
    """Parse a list written as JSON, or as Python prints it, which is what pandas writes."""
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(value, list):
            return value
    raise BadCell(f"{quoted(text)} is not a valid list of messages.")


def _speaker_and_text(message: Any) -> tuple[str, str]:
    speaker = text = None
    if isinstance(message, list | tuple) and len(message) == 2:
        speaker, text = message
    elif isinstance(message, dict):
        fields = {plain(str(name)): value for name, value in message.items()}
        speaker = _first(fields, "role speaker from author sender name")
        text = _first(fields, "content text value message utterance body parts")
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
