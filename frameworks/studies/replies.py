"""Dividing a conversation into its context and its reply, and writing turns as chat messages."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from django.db.models import Q

from frameworks.models import Conversation, Role, Turn
from frameworks.storable import storable
from frameworks.studies.fields import usual_value

Messages = list[dict[str, str]]

REFERENCE = "reference"  # the name of the "system" whose replies were written by people
# The usual names of a column of reference replies, without case or punctuation. If a file has
# several of these columns, the earliest name in the list is used.
REFERENCE_NAMES = (
    "reference referencereply referenceresponse referencetext humanreference goldreply"
)
# A filler for the user's first message, when a conversation starts with the supporter. It suggests
# no language, and it is not empty, because some endpoints refuse an empty message.
_SILENCE = "..."
_LIST = re.compile(r"""\s*\[\s*(["']|\])""")
# how R, pandas and Excel write a missing value
_MISSING = {"na", "n/a", "nan", "null", "none", "<na>", "#n/a", "-"}


def unless_missing(text: str) -> str:
    """Return the text, or an empty text if it is a marker for a missing value, such as NA."""
    return "" if text.strip().casefold() in _MISSING else text


def reference_in(metadata: Mapping[str, str]) -> str:
    """Return the reference reply in a conversation's metadata, if it holds exactly one."""
    found = references_in(usual_value(metadata, REFERENCE_NAMES))
    return found[0] if len(found) == 1 else ""


def references_in(cell: str) -> list[str]:
    """Read a cell that holds one reference reply, or a list of them as JSON or pandas writes it."""
    texts = [cell]
    if _LIST.match(cell):
        with suppress(ValueError, SyntaxError, TypeError), warnings.catch_warnings(action="ignore"):
            texts = list(map(str, _parsed(cell.strip())))
    return list(filter(unless_missing, map(storable, texts)))


def split(turns: Sequence[Turn]) -> tuple[list[Turn], str]:
    """Split a conversation after the seeker's last turn.

    Return the turns up to that point, and the text of the reply that follows, which may be empty.
    """
    end = _after_last(turns, Role.SEEKER.value)
    return list(turns[:end]), "\n".join(turn["text"] for turn in turns[end:])


def up_to_last_reply(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Drop the turns after the supporter's last. If the supporter never spoke, no turn is left."""
    return turns[: _after_last(turns, Role.SUPPORTER.value)]


def with_reply(context: Sequence[Turn], reply: str) -> list[Turn]:
    """Return a conversation made of the context and one turn of reply.

    Every system's reply is attached in this same way, so that the layout of the turns does not tell
    a rater which system wrote it.
    """
    return [*context, Turn(role=Role.SUPPORTER.value, text=reply)]


def worked_on(conversations: Iterable[Conversation]) -> list[Conversation]:
    """List the conversations whose text must not change: they or their pairs have work on them."""
    used = Q(submissions__isnull=False) | Q(adjudications__isnull=False) | Q(is_example=True)
    own = Conversation.objects.filter(pk__in=[one.pk for one in conversations])
    found = own.and_their_pairs().filter(used).values_list("pk", "first", "second").distinct()
    return list(own.filter(pk__in={pk for row in found for pk in row if pk}))


def as_messages(turns: Sequence[Turn]) -> Messages:
    """Convert turns to chat messages that alternate in role and begin with the user's.

    Many models' chat templates require that order.
    """
    if turns and turns[0]["role"] != Role.SEEKER:
        turns = [Turn(role=Role.SEEKER.value, text=_SILENCE), *turns]
    return [
        {
            "role": "user" if is_seeker else "assistant",
            "content": "\n\n".join(t["text"] for t in own),
        }
        for is_seeker, own in groupby(turns, lambda turn: turn["role"] == Role.SEEKER)
    ]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def _after_last(turns: Sequence[Turn], role: str) -> int:
    return next((at for at in range(len(turns), 0, -1) if turns[at - 1]["role"] == role), 0)
