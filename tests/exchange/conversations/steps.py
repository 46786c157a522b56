"""One short conversation, and ways to write it and to compare it."""

import shlex

from tests import make

FOUR = "s:Low.|S:Why?|s:Work.|S:Ah."
WORDS = ["Low.", "Why?", "Work.", "Ah."]
ROLES = ["user", "bot"] * 2
FIRST = "--first-speaker seeker"
FIELD = make.INPUTS / "field"


def arguments(line):
    return [FIELD / word if (FIELD / word[:80]).is_file() else word for word in shlex.split(line)]


def in_short(turns):
    """Write turns on one line, with `s` for the seeker and `S` for the supporter."""
    return "|".join(f"{'s' if one['role'] == 'seeker' else 'S'}:{one['text']}" for one in turns)


def records(speaker="role", text="content", **more):
    return [
        {speaker: ROLES[at], text: WORDS[at], **{name: own[at] for name, own in more.items()}}
        for at in range(4)
    ]
