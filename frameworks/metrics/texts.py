"""The texts that metrics read in each conversation: its context, its reply and the reference.

It also detects each text's writing system, since word-based metrics must know whether spaces
separate the words.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import regex

from frameworks.models import Role, Study, Turn, match_key
from frameworks.normalising import normalised
from frameworks.studies.fields import WORDS_OF_TEXT, group_key, usual_value
from frameworks.studies.replies import REFERENCE, reference_in, split, up_to_last_reply
from frameworks.studies.systems import CONTEXT_NAMES, seeker_text, system_of

SPACED, CHINESE, UNSPACED = "", "Chinese", "unspaced"

# The scripts without spaces, other than Chinese. Complex_Context covers Thai, Lao and the like.
_OTHERS = r"\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}\p{Tibetan}\p{Javanese}\p{Yi}"
_HAN, _LETTER = regex.compile(r"\p{Han}"), regex.compile(r"\p{L}")
_OTHER = regex.compile(rf"(?V1)[[{_OTHERS}]&&\p{{L}}]")
_ANY = regex.compile(rf"[\p{{Han}}{_OTHERS}]")


def script_of(text: str) -> str:
    """Classify a text as SPACED, CHINESE or UNSPACED.

    A few characters, as in a quoted word or the emoticon (ツ), leave a text SPACED. Japanese is
    told from Chinese by its share of kana.
    """
    if text.isascii() or not _ANY.search(text):
        return SPACED
    han, other, letters = (len(one.findall(text)) for one in (_HAN, _OTHER, _LETTER))
    if han + other <= max(1, letters / 5):
        return SPACED
    return CHINESE if han > 4 * other else UNSPACED


def supporter_word_count(turns: Sequence[Turn], metadata: Mapping[str, str]) -> int | None:
    """Count the supporter's words. Return None for a script without spaces.

    A conversation without text gets the length that its metadata gives, if any.
    """
    if any(turn["text"] for turn in turns):
        supporter = Role.SUPPORTER.value
        said = " ".join(turn["text"] for turn in turns if turn["role"] == supporter)
        return len(said.split()) if script_of(said) == SPACED else None
    length = metadata.get(WORDS_OF_TEXT, metadata.get("response_length", "")).removesuffix(".0")
    return int(length[:9]) if length.isdecimal() else None


def scripts_of(texts: Sequence[str]) -> list[str]:
    """Classify each text's script, using the other texts to settle doubtful cases.

    A short Japanese text may have no kana and so look Chinese. It counts as UNSPACED if more texts
    are UNSPACED than CHINESE.

    If most texts are in one script without spaces, the SPACED ones, such as “OK”, get that script
    too. Otherwise a word-based metric could score a system on those few texts alone.
    """
    own = list(map(script_of, texts))
    if own.count(UNSPACED) > own.count(CHINESE):
        own = [one and UNSPACED for one in own]
    written = sum(map(bool, texts))
    usual = next(
        (one for one, count in Counter(filter(None, own)).items() if 2 * count > written), SPACED
    )
    return [one or usual for one in own]


@dataclass
class Texts:
    context: list[Turn]
    reply: str
    reference: str = ""
    is_reference: bool = False  # The reply is itself a reference, rated as a system.
    # The writing system of each text, under the keys "reply" and "reference".
    scripts: dict[str, str] = field(default_factory=dict)

    @cached_property
    def plain_reply(self) -> str:
        return normalised(self.reply)

    @cached_property
    def plain_reference(self) -> str:
        return normalised(self.reference)

    def digest(self, names: tuple[str, ...], script: str = "") -> str:
        """Hash the texts with these `names`. A measurement with another digest is outdated."""
        parts = [f"{t['role']}:{t['text']}" for t in self.context] if "context" in names else []
        parts += [getattr(self, name) for name in names if name != "context"]
        if self.is_reference and names == ("reply", "reference"):
            parts.append(REFERENCE)
        if script:
            parts.append(script)
        return hashlib.blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()


def texts_in(study: Study) -> dict[int, Texts]:
    """Return the texts of each conversation that has any, by the conversation's primary key."""
    stored = study.conversations.singles().with_text().order_by("position")
    rows = list(stored.values_list("pk", "turns", "metadata"))
    references = _References()
    for key, turns, reference in study.contexts.values_list("key", "turns", "reference"):
        references.add(key, turns, reference)
    key_of = cache(group_key)
    systems = {pk: key_of(system_of(own)) for pk, _, own in rows}
    of_people = {pk for pk, system in systems.items() if system == REFERENCE}
    for pk, turns, metadata in rows:
        if pk in of_people:
            references.add(usual_value(metadata, CONTEXT_NAMES), *split(up_to_last_reply(turns)))

    found = {}
    for pk, turns, metadata in rows:
        key, given = usual_value(metadata, CONTEXT_NAMES), reference_in(metadata)
        context, reply = split(turns)
        reference = references.find(key, context)
        # A conversation may end with the seeker's words. If a reference answers those words, the
        # system's reply is missing. If not, they are just closing words, so measure the reply
        # before them.
        if not reply and (pk in of_people or not (reference or (given and systems[pk]))):
            context, reply = split(up_to_last_reply(turns))
            reference = references.find(key, context)
        found[pk] = Texts(context, reply, reference or given, pk in of_people)
    for name in ("reply", "reference"):
        scripts = scripts_of([getattr(one, name) for one in found.values()])
        for one, script in zip(found.values(), scripts, strict=True):
            one.scripts[name] = script
    return found


class _References:
    """Finds a context's reference reply by the context's id together with the seeker's words.

    The words alone are enough if only one reference goes with them.
    """

    def __init__(self) -> None:
        self._by_words: dict[str, dict[str, str]] = defaultdict(dict)

    def add(self, key: str, context: list[Turn], reference: str) -> None:
        if reference and context:
            self._by_words[seeker_text(context)].setdefault(match_key(key), reference)

    def find(self, key: str, context: list[Turn]) -> str:
        own = self._by_words.get(seeker_text(context), {}) if self._by_words else {}
        if key and own and "" not in own:
            return own.get(match_key(key), "")
        return next(iter(own.values())) if len(set(own.values())) == 1 else ""
