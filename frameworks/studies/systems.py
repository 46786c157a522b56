"""Which system wrote each reply, and which context the reply answers.

This module also looks up metadata fields by name, since the field that holds the system's name can
be called many things.
"""

from collections.abc import Iterable, Mapping

from frameworks.models import Role, Study, Turn, match_key
from frameworks.refusal import Refusal
from frameworks.studies.fields import (
    CONTEXT_OF_TEXT,
    MOST_GROUPS,
    WORDS,
    Fields,
    Values,
    as_groups,
    usual_value,
    with_usual_names,
)
from frameworks.wording import listed, quoted

SYSTEM, CONTEXT = "system", "context_id"
# The usual names of the fields for the system and the context, without case or punctuation. If a
# study has several of these fields, the earliest name in the list is used.
SYSTEM_NAMES = "systemname systemid system model modelname modelid generator llm bot chatbot"
CONTEXT_NAMES = "contextid promptid questionid situationid inputid"
_LONGEST_NAME = 80  # A longer value in a field called `system` is a system prompt, and not a name.


def systems_in(fields: Fields) -> tuple[str, Values]:
    """Return the name of the field that tells the systems apart, and each conversation's system.

    Both are empty if no field names between two and `MOST_GROUPS` systems.
    """
    for name, values in with_usual_names(fields, SYSTEM_NAMES):
        systems = as_groups(values)
        names = set(systems.values())
        if 1 < len(names) <= MOST_GROUPS and max(map(len, names)) <= _LONGEST_NAME:
            return name, systems
    return "", {}


def field_for_systems(fields: Fields) -> str:
    """Return the name of the metadata field in which to store a new system's name.

    A field that already names systems is preferred, so that the new system is compared with them.
    """
    usual = dict(with_usual_names(fields, SYSTEM_NAMES))
    short = (
        n for n, own in usual.items() if max(map(len, own.values()), default=0) <= _LONGEST_NAME
    )
    return systems_in(fields)[0] or next(short, "system_name" if SYSTEM in usual else SYSTEM)


def system_of(metadata: Mapping[str, str]) -> str:
    """Return the system that one conversation's metadata names, if any."""
    short = {name: value for name, value in metadata.items() if len(value) <= _LONGEST_NAME}
    return usual_value(short, SYSTEM_NAMES)


def contexts_of(study: Study, fields: Fields, conversations: Iterable[int]) -> Values:
    """Return a key for each conversation's context: the prompt that its reply answers.

    The key is the context id in the metadata. Without an id it is the seeker's words, and without
    those it is "". The result covers the given `conversations`, and may cover others too.
    """
    _, contexts = next(with_usual_names(fields, CONTEXT_NAMES), ("", {}))
    if all(pk in contexts for pk in conversations):
        return contexts
    texts = study.conversations.order_by("position").values_list("pk", "turns", "metadata")
    said = {
        pk: own.get(CONTEXT_OF_TEXT) or seeker_text(turns) for pk, turns, own in texts.iterator()
    }
    # A conversation without a context id takes the id of another that has the same seeker's words.
    known = {said[pk]: context for pk, context in contexts.items() if said.get(pk)}
    return {pk: known.get(text, text) for pk, text in said.items()} | contexts


def seeker_text(turns: Iterable[Turn]) -> str:
    """Return the seeker's words, normalised so that copies of one context are equal."""
    seeker = Role.SEEKER.value
    return "\n".join([" ".join(match_key(t["text"]).split()) for t in turns if t["role"] == seeker])


def named_field(study: Study, fields: Fields, name: str) -> tuple[str, Values]:
    """Find the field that a user has named, in any case. Return its stored name and its values.

    The name `system` also finds the field that holds the systems, whatever its column was called.
    """
    wanted = match_key(name.strip()).casefold()
    alike = [one for one in fields if match_key(one).casefold() == wanted]
    system_field, systems = systems_in(fields)
    if system_field in alike or (systems and wanted == SYSTEM and not alike):
        return system_field, systems
    if not alike and wanted == WORDS:
        raise Refusal(
            f"There is no {WORDS} here. It needs replies of different lengths, and words cannot be "
            "told apart in a language that is written without spaces."
        )
    if not alike:
        raise Refusal(
            f"The study {study.slug} has no metadata field {quoted(name)}. "
            f"It has {listed(fields) or 'none'}."
        )
    alike.sort(key=lambda one: one == name)  # The exact name comes last, and so wins.
    return alike[-1], {pk: v for one in alike for pk, v in fields[one].items() if v.strip()}
