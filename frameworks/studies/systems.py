"""Which system wrote a conversation's reply, and which context it answers."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from frameworks.models import Role, Study, Turn, match_key

SYSTEM, CONTEXT = "system", "context_id"
# Without case or punctuation, the surest first.
SYSTEM_NAMES = "systemname systemid system model modelname modelid generator llm bot chatbot"
CONTEXT_NAMES = "contextid promptid questionid situationid inputid"
MOST_SYSTEMS = 50
_LONGEST_NAME = 80  # A longer `system` is a system prompt.


@dataclass(frozen=True)
class Reply:
    system: str
    context: str  # empty if nothing tells


def replies_in(study: Study) -> dict[int, Reply]:
    """Return each conversation's system and context, if the metadata names several systems."""
    metadata = dict(study.conversations.order_by("position").values_list("pk", "metadata"))
    if not (systems := _systems(metadata)):
        return {}
    contexts = next(_fields(metadata, CONTEXT_NAMES), {})
    if not contexts.keys() >= systems.keys():
        texts = study.conversations.order_by("position").values_list("pk", "turns").iterator()
        said = {pk: seeker_text(turns) for pk, turns in texts}
        # A reply that came without a context id joins those with the same words that have one.
        known = {said[pk]: context for pk, context in contexts.items() if said.get(pk)}
        contexts = {pk: known.get(text, text) for pk, text in said.items()} | contexts
    return {pk: Reply(system, contexts.get(pk, "")) for pk, system in systems.items()}


def has_systems(study: Study) -> bool:
    return bool(_systems(dict(study.conversations.values_list("pk", "metadata"))))


def seeker_text(turns: Iterable[Turn]) -> str:
    said = (match_key(turn["text"]) for turn in turns if turn["role"] == Role.SEEKER)
    return "\n".join(" ".join(text.split()) for text in said)


def _systems(metadata: dict[int, dict[str, str]]) -> dict[int, str]:
    for found in _fields(metadata, SYSTEM_NAMES):
        # `Jais` and `jais ` are one system, but `gpt-4.1` and `gpt-41` are two.
        folded = {
            name: unicodedata.normalize("NFKC", name).casefold().strip(" .")
            for name in sorted(set(found.values()))
        }
        names = {spelling: name for name, spelling in folded.items()}
        if 1 < len(names) <= MOST_SYSTEMS and max(map(len, names)) <= _LONGEST_NAME:
            return {pk: names[folded[name]] for pk, name in found.items()}
    return {}


def _fields(metadata: dict[int, dict[str, str]], usual: str) -> Iterator[dict[int, str]]:
    """The values of each field that has one of the usual names."""
    present = {name for own in metadata.values() for name in own}
    for wanted in usual.split():
        if names := sorted(n for n in present if re.sub(r"[\W_]", "", n.casefold()) == wanted):
            yield {
                pk: match_key(own[n]) for pk, own in metadata.items() for n in names if own.get(n)
            }
