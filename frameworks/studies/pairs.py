"""Making the pairs that a study with preference questions rates.

A pair's two conversations are stored in the order of their systems' names, whatever their order in
a file or on a screen. So "better" means the same system in every pair of two systems, and no figure
depends on a side.
"""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Max

from frameworks.models import Conversation, ImportRun, Study, match_key
from frameworks.models.database import bulk
from frameworks.refusal import Refusal
from frameworks.studies.fields import Fields, Values, fields_of_singles, group_key, in_natural_order
from frameworks.studies.systems import systems_in
from frameworks.wording import quoted

Two = tuple[int, int]  # the primary keys of two conversations

SYSTEMS = "systems"  # the field by which a sample is spread over every two systems
_LONGEST_KEY = 255


class Found(NamedTuple):
    """The pair of two conversations, and whether it stores them in the other order."""

    pk: int
    is_turned: bool


def systems_of(study: Study) -> Values:
    """Return the system of each conversation that names one, by its primary key."""
    return systems_in(fields_of_singles(study))[1]


def systems_field(study: Study) -> Fields:
    """Return a field that names each pair's two systems. Without pairs or systems there is none."""
    if not (study.has_pairs and (systems := systems_of(study))):
        return {}
    rows = study.items.pair_rows()
    named = {pk: " vs ".join(systems.get(one, "no system") for one in two) for pk, *two in rows}
    return {SYSTEMS: named}


def key_of(one: str, other: str) -> str:
    """Return the id of the pair of the conversations with these ids, in either order."""
    key = " vs ".join(sorted((one, other), key=match_key))
    if len(key) <= _LONGEST_KEY:
        return key
    return f"{key[: _LONGEST_KEY - 20]}…{hashlib.sha256(match_key(key).encode()).hexdigest()[:16]}"


def places(study: Study) -> dict[int, tuple[list[str], str]]:
    """Return each conversation's sort key. Of a pair's two, the one with the lower is `first`."""
    systems = systems_of(study)
    return {
        pk: (in_natural_order(group_key(systems.get(pk, ""))), key)
        for pk, key in study.conversations.singles().values_list("pk", "match_key")
    }


def stored(study: Study) -> dict[Two, Found]:
    """Return the study's pairs by their two conversations, in both orders."""
    found = {}
    for pk, first, second in study.conversations.pair_rows():
        found[first, second], found[second, first] = Found(pk, False), Found(pk, True)
    return found


def add(study: Study, wanted: Iterable[Two], run: ImportRun | None = None) -> int:
    """Make those of these pairs that the study lacks, and return how many that was.

    The caller holds the study's lock, and ends with `bump_revision(everything=True)`.
    """
    ids = dict(study.conversations.values_list("pk", "key"))
    place, known = places(study).__getitem__, stored(study)
    new = dict.fromkeys(tuple(sorted(two, key=place)) for two in wanted if two not in known)
    taken = set(map(match_key, ids.values()))
    last = study.conversations.aggregate(last=Max("position"))["last"] or 0
    rows = []
    for position, (first, second) in enumerate(new, last + 1):
        key = key_of(ids[first], ids[second])
        if match_key(key) in taken:
            raise Refusal(f"A pair needs the id {quoted(key)}, which is already in use.")
        taken.add(match_key(key))
        rows.append((study.pk, run and run.pk, key, match_key(key), position, first, second))
    fields = ("study", "run", "key", "match_key", "position", "first", "second")
    empty = {"turn_count": 0, "turns": "[]", "metadata": "{}"}
    bulk.insert(
        Conversation, (*fields, *empty), ((*row, *empty.values()) for row in rows), many=True
    )
    return len(rows)
