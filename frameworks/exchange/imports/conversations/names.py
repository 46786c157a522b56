"""The usual headers of a conversations file. Each list has the most reliable header first."""

import re
from collections.abc import Collection, Mapping, Sequence

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID_NAMES
from frameworks.exchange.reading.table import Table, plain
from frameworks.studies.systems import CONTEXT_NAMES

Usual = Mapping[str, str]  # from a meaning to the usual names of its column

# Marks a column whose cells may each be a single post or a whole transcript.
POST_OR_TRANSCRIPT = "context"
WHOLE = ("transcript", POST_OR_TRANSCRIPT)  # kinds of column with several turns in a cell
SAID = ("speaker", "text", "post", "reply")  # kinds of column with one turn in a cell
# In the EmpatheticDialogues data set, this column identifies the person and not the role.
WORKER_NUMBER = "speakeridx"
TEXT = "text utterance content message utterancetext messagetext"
_WHOLE = "fullconversation transcript messages turns conversations dialogue dialog chat"
VAGUE_POST = "user question input context prompt instruction"
EARLIER = "history context previousturns chathistory"
ANSWER = "reply response answer output completion"
TURN = (
    "turn turnnumber turnindex turnidx turnid utteranceidx utteranceindex messageindex "
    "messagenumber messageorder sequence seq position order"
)
_SPEAKER = f"speaker role author sender from interlocutor who {WORKER_NUMBER}"
REPLY_NAMES = (
    "responsepost reply response supporter supportertext assistant answer output completion"
)
_WORD = f"(?:{ANSWER.replace(' ', '|')})"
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

# The sets of columns that can hold a conversation. The first set that a file has in full is used.
SHAPES = (
    {"speaker": _SPEAKER, "text": TEXT},
    {"transcript": _WHOLE},
    {"post": POST, "reply": REPLY_NAMES},
    {"post": _SEEKER, "reply": _SUPPORTER},
    {"transcript": f"conversation {TEXT}"},
)
# Like `SHAPES`, but for the fields of a list or for numbered columns such as `agent_1`. These are
# likely to hold turns anyway, so it is safe to accept more names.
PARTS = (
    {
        "speaker": f"speakers roles authors senders {_SPEAKER}",
        "text": f"texts utterances contents {TEXT} {_WHOLE}",
    },
    {
        "post": f"{POST} {_SEEKER} usr human customer caller query",
        "reply": f"{REPLY_NAMES} {_SUPPORTER} agent coach doctor sys bot chatbot ai gpt",
    },
)
FAMILIAR = {
    name
    for own in (ID_NAMES, CONTEXT_NAMES, TURN, *(own for one in SHAPES for own in one.values()))
    for name in own.split()
}


def last_name(header: str) -> str:
    """Return a nested column's own name, such as `text` for `dialog.Text`."""
    return plain(header if header.startswith("metadata.") else header.rpartition(".")[2])


def system_named(header: str) -> str:
    """Extract an AI system's name from a header, such as `jais` from `reply_jais`.

    `jais response` and `Reply (jais)` give the same name.
    """
    name = _AFFIX.sub("", header.strip(), count=1)
    return (name if "(" in name else name.removesuffix(")")) or header.strip()


def is_named_reply(header: str) -> bool:
    return bool(_AFFIX.search(header.strip()))


def has_text(meanings: Collection[str], shapes: Sequence[Usual] = SHAPES) -> bool:
    return "text" in meanings or any(one.keys() <= set(meanings) for one in shapes)


def find(table: Table, usual: Usual, taken: dict[int, str], among: Collection[int] = ()) -> None:
    """Recognise columns by their headers, and record them in `taken` (position to meaning).

    `usual` gives the usual headers for each meaning, such as "speaker". With `among`, only those
    columns are searched, and a nested header such as `dialog.text` counts as `text`.
    """
    own = [{plain(header)} for header in table.header]
    if among:
        own = [{last_name(one)} if at in among else set() for at, one in enumerate(table.header)]
    columns.by_usual_name(table, own, usual, taken)


def take(table: Table, usual: Usual, taken: dict[int, str], among: Collection[int] = ()) -> bool:
    """Find a column for every meaning in `usual`, such as "speaker" and "text", by its header.

    If all are found, record them in `taken` (position to meaning) and return True. Otherwise leave
    `taken` unchanged and return False.
    """
    find(table, usual, trial := dict(taken), among)
    if "post" in usual and "reply" not in trial.values() and not among:
        named = (at for at, one in enumerate(table.header) if is_named_reply(one))
        replies = [at for at in named if at not in trial and _has_sentence(table, at)]
        trial |= dict.fromkeys(replies if len(replies) > 1 else (), "reply")
    if is_whole := usual.keys() <= set(trial.values()):
        taken |= trial
    return is_whole


def _has_sentence(table: Table, at: int) -> bool:
    """Tell whether a column has a sentence, and not only lengths, times or ids."""
    cells = (row[at].strip() for row in table.first_rows if sum(map(str.isalpha, row[at])) > 8)
    return any(" " in cell or not cell.isascii() for cell in cells)  # Some scripts have no spaces.


def with_text(
    table: Table, mapped: dict[int, str], shapes: Sequence[Usual], parts: Collection[int] = ()
) -> dict[int, str]:
    """Return the user's column mapping, extended with the columns that hold the conversation.

    Those columns are recognised by their headers. If a list was unpacked into the columns `parts`,
    only `parts` is searched.
    """
    taken = dict(mapped)
    shapes = (*PARTS, {"transcript": TEXT}) if parts else shapes
    said = set(mapped.values()) - {"reply"}  # A reply may follow a post or a transcript.
    shapes = [one for one in shapes if one.keys() & said] or shapes
    for among in [parts] if parts else [(), range(len(table.header))]:
        if any(take(table, one, taken, among) for one in shapes):
            break
    return taken
