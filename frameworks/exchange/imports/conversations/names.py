"""Knowing the columns of a conversations file by their usual names, which come surest first."""

import re
from collections.abc import Collection, Mapping, Sequence

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID_NAMES
from frameworks.exchange.reading.table import Table, plain
from frameworks.studies.fields import CONTEXT_NAMES

Usual = Mapping[str, str]  # by meaning: the names that its column goes by

POST_OR_TRANSCRIPT = "context"  # which of the two is decided cell by cell
WHOLE = ("transcript", POST_OR_TRANSCRIPT)
SAID = ("speaker", "text", "post", "reply")
WORKER_NUMBER = "speakeridx"  # In EmpatheticDialogues it numbers the person, and not the role.
TEXT = "text utterance content message utterancetext messagetext"
_WHOLE = "fullconversation transcript messages turns conversations dialogue dialog chat"
VAGUE_POST = "user question input context prompt instruction"
EARLIER = "history context previousturns chathistory"
BOT = "bot chatbot ai gpt"
TURN = (
    "turn turnnumber turnindex turnidx turnid utteranceidx utteranceindex messageindex "
    "messagenumber messageorder sequence seq position order"
)
_SPEAKER = f"speaker role author sender from interlocutor who {WORKER_NUMBER}"
REPLY_NAMES = (
    "responsepost reply response supporter supportertext assistant answer output completion"
)
_WORD = r"(?:reply|response|answer|output|completion)"
_AFFIX = re.compile(rf"^{_WORD}[\W_]+|[\W_]+{_WORD}$", re.IGNORECASE)
POST = "seekerpost post seeker seekertext prompt usermessage user question input context"
_SEEKER, _SUPPORTER = (
    " ".join(
        role + word
        for role in roles.split()
        for word in ("", "message", "text", "post", "statement", "response", "reply", "answer")
    )
    for roles in (
        "seeker client patient helpseeker",
        "supporter counsellor counselor therapist listener helper",
    )
)

# The first shape whose columns are all there is taken.
SHAPES = (
    {"speaker": _SPEAKER, "text": TEXT},
    {"transcript": _WHOLE},
    {"post": POST, "reply": REPLY_NAMES},
    {"post": _SEEKER, "reply": _SUPPORTER},
    {"transcript": f"conversation {TEXT}"},
)
# Among the fields of a list, or of numbered columns, more names will do.
PARTS = (
    {
        "speaker": f"speakers roles authors senders {_SPEAKER}",
        "text": f"texts utterances contents {TEXT} {_WHOLE}",
    },
    {
        "post": f"{POST} {_SEEKER} usr human customer caller query",
        "reply": f"{REPLY_NAMES} {_SUPPORTER} agent coach doctor sys {BOT}",
    },
)
FAMILIAR = {
    name
    for own in (ID_NAMES, CONTEXT_NAMES, TURN, *(own for one in SHAPES for own in one.values()))
    for name in own.split()
}


def last_name(header: str) -> str:
    """Return a column's plain name, without the records that it lies in."""
    return plain(header if header.startswith("metadata.") else header.rpartition(".")[2])


def system_named(header: str) -> str:
    """Take the system's name from `reply_jais`, `jais response` or `Reply (jais)`."""
    name = _AFFIX.sub("", header.strip(), count=1)
    return (name if "(" in name else name.removesuffix(")")) or header.strip()


def is_named_reply(header: str) -> bool:
    return bool(_AFFIX.search(header.strip()))


def has_text(meanings: Collection[str], shapes: Sequence[Usual] = SHAPES) -> bool:
    return "text" in meanings or any(one.keys() <= set(meanings) for one in shapes)


def find(table: Table, usual: Usual, taken: dict[int, str], among: Collection[int] = ()) -> None:
    """Take each of these meanings' columns that is there. Those `among` go by their last names."""
    own = [{plain(header)} for header in table.header]
    if among:
        own = [{last_name(one)} if at in among else set() for at, one in enumerate(table.header)]
    columns.by_usual_name(table, own, usual, taken)


def take(table: Table, usual: Usual, taken: dict[int, str], among: Collection[int] = ()) -> bool:
    """Take these meanings' columns only if all are there."""
    find(table, usual, trial := dict(taken), among)
    if "post" in usual and "reply" not in trial.values() and not among:
        named = (at for at, one in enumerate(table.header) if is_named_reply(one))
        replies = [at for at in named if at not in trial and _has_sentence(table, at)]
        trial |= dict.fromkeys(replies if len(replies) > 1 else (), "reply")
    if is_whole := usual.keys() <= set(trial.values()):
        taken |= trial
    return is_whole


def _has_sentence(table: Table, at: int) -> bool:
    """Tell sentences from lengths, times or ids. Some scripts have no spaces."""
    cells = (row[at].strip() for row in table.first_rows if sum(map(str.isalpha, row[at])) > 8)
    return any(" " in cell or not cell.isascii() for cell in cells)


def with_text(
    table: Table, mapped: dict[int, str], shapes: Sequence[Usual], parts: Collection[int] = ()
) -> dict[int, str]:
    """Add the columns whose names say that they hold the conversation: any, or only `parts`."""
    taken = dict(mapped)
    shapes = (*PARTS, {"transcript": TEXT}) if parts else shapes
    said = set(mapped.values()) - {"reply"}  # A reply may follow a post or a transcript.
    shapes = [one for one in shapes if one.keys() & said] or shapes
    for among in [parts] if parts else [(), range(len(table.header))]:
        if any(take(table, one, taken, among) for one in shapes):
            break
    return taken
