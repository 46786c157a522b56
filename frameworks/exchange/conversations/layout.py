"""Recognising which columns of a conversations file hold what."""

from frameworks.exchange import columns
from frameworks.exchange.columns import ID
from frameworks.exchange.conversations import systems
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading.table import Table, plain
from frameworks.studies.systems import CONTEXT, CONTEXT_NAMES, SYSTEM
from frameworks.wording import quoted

METADATA = "metadata"
MEANINGS = (ID, "transcript", "speaker", "text", "turn", "post", "reply", SYSTEM, CONTEXT, METADATA)

_TEXT = "text utterance content message"
_SAID = ("", "message", "text", "post", "statement", "response", "reply", "answer")
_SEEKERS = ("seeker", "client", "patient", "helpseeker")
_SUPPORTERS = ("supporter", "counsellor", "counselor", "therapist", "listener", "helper")
# Each shape's columns by their usual names. The first shape whose columns are all there is taken.
_SHAPES = (
    {"speaker": "speaker role author sender from", "text": _TEXT},
    {"transcript": "fullconversation transcript messages turns conversations dialogue dialog chat"},
    {
        "post": "seekerpost post seeker seekertext prompt usermessage user question input context",
        "reply": systems.REPLY_NAMES,
    },
    {
        meaning: " ".join(role + said for role in roles for said in _SAID)
        for meaning, roles in (("post", _SEEKERS), ("reply", _SUPPORTERS))
    },
    {"transcript": f"conversation {_TEXT}"},
)
_TURN = (
    "turn turnnumber turnindex turnidx turnid utteranceidx utteranceindex messageindex "
    "messagenumber messageorder sequence seq position order"
)
_FAMILIAR = set(
    " ".join(
        [columns.ID_NAMES, CONTEXT_NAMES, _TURN, *(n for shape in _SHAPES for n in shape.values())]
    ).split()
)


def knows(header: str) -> bool:
    """Tell whether a header is a usual name for a column of a conversations file."""
    return plain(header) in _FAMILIAR


def recognise(table: Table, options: Options, taken: dict[int, str]) -> None:
    """Fill `taken` with the meaning of each column."""
    taken |= columns.mapped_by_user(table, options, MEANINGS)
    names = [{plain(name)} for name in table.header]
    mapped = set(taken.values())
    for shape in [s for s in _SHAPES if mapped & s.keys()] or _SHAPES:
        trial = dict(taken)
        columns.by_usual_name(table, names, shape, trial)
        if "reply" in shape and "reply" not in trial.values():
            replies = systems.reply_columns(table, trial)
            trial |= dict.fromkeys(replies if len(replies) > 1 else (), "reply")
        if shape.keys() <= set(trial.values()):
            taken |= trial
            break
    else:
        raise columns.missing_column(
            table,
            "the conversation's text",
            'Name it with --column "HEADER=transcript", '
            "or map speaker and text, or post and reply. "
            "If each system's reply has a column, map each of them to reply.",
        )
    if "post" in taken.values() and "post" not in mapped:
        _refuse_ambiguous_post(table, taken)
    by_turn = "speaker" in taken.values()
    # With a row for each turn, a column called `id` may identify the turn, so it is tried last.
    ids = columns.ID_NAMES.removesuffix("id") + (
        "conversation dialogue id" if by_turn else "id conversation"
    )
    usual = {} if options.generate_ids and not by_turn else {ID: ids}
    columns.by_usual_name(
        table, names, usual | ({} if "transcript" in taken.values() else {"turn": _TURN}), taken
    )
    if table.header[:2] == ["study", ID]:  # Attune's own export
        taken.setdefault(0, "study")
    systems.recognise(table, taken)
    if not {ID, CONTEXT} & set(taken.values()) and (by_turn or not options.generate_ids):
        hint = "" if by_turn else ", or make ids with --generate-ids"
        raise columns.missing_column(table, "an id", f'Name it with --column "HEADER={ID}"{hint}.')
    for at in range(len(names)):
        if at not in taken and not table.is_index(at):
            columns.only_column(
                table, [i for i, n in enumerate(table.header) if n == table.header[at]], "A name"
            )
            taken[at] = METADATA


def _refuse_ambiguous_post(table: Table, taken: dict[int, str]) -> None:
    """Refuse a vague header such as `user` as the post, if another column could be the post."""
    post = next(at for at, meaning in taken.items() if meaning == "post")
    rivals = [
        name
        for at, name in enumerate(table.header)
        if at not in taken and plain(name) in _TEXT.split()
    ]
    if rivals and plain(table.header[post]) in ("user", "context", "input", "question", "prompt"):
        message = (
            f"either {quoted(table.header[post])} or {quoted(rivals[0])} may be the seeker's post. "
            'Say which with --column "HEADER=post".'
        )
        raise BadFile(table.problem(message, table.header_end, asks=columns.ASK_COLUMNS))
