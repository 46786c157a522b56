"""Recognising a file in which several systems reply to each context, by row or by column."""

from collections import Counter

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, METADATA
from frameworks.exchange.imports.conversations.names import REPLY_NAMES, find, system_named
from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading import limits, structure
from frameworks.exchange.reading.table import Table, plain
from frameworks.studies.fields import CONTEXT, CONTEXT_NAMES, SYSTEM, SYSTEM_NAMES
from frameworks.wording import quoted


def stack(table: Table, meanings: dict[int, str], replies: list[int]) -> dict[int, str]:
    """Make a row of each system's reply and its own columns, such as `score_cedar`.

    Return the meanings afterwards. The file's own columns stay, for the preview to show.
    """
    groups = {system_named(table.text(table.header[at])): {"reply": at} for at in replies}
    by_label = {plain(name): group for name, group in groups.items()}
    for at in (at for at, meaning in meanings.items() if meaning == METADATA):
        readings = reversed(structure.two_parts(table.header[at]))
        for field, label in [one for one in readings if plain(one[1]) in by_label][:1]:
            by_label[plain(label)].setdefault(f"{METADATA}.{field}", at)
    # With a cell that is never empty in each group, an empty reply is seen and counted.
    filled = table.add_column("", lambda number, cells: str(number))
    groups = {name: group | {IGNORE: filled} for name, group in groups.items()}
    start, places = len(table.header), [at for own in groups.values() for at in own.values()]
    structure.stack(table, groups, SYSTEM, keep=True)
    made = {at: table.header[at].split(".")[0] for at in range(start, len(table.header))}
    return {at: meaning for at, meaning in meanings.items() if at not in places} | made


def recognise(table: Table, taken: dict[int, str], replies: list[int]) -> None:
    """Mark the system's and the context's columns, if a conversation's id must be made of both."""
    trial = dict(taken)
    if len(replies) > 1:
        for name in {system_named(table.header[at]) for at in replies}:
            same = [at for at in replies if system_named(table.header[at]) == name]
            columns.only_column(table, same, f"The reply of {quoted(name)}")
        if SYSTEM in taken.values():
            message = "a column names the system, so only one column can hold the reply."
            raise BadFile(table.problem(message, table.header_end, asks=columns.ASK_COLUMNS))
    else:
        find(table, {SYSTEM: SYSTEM_NAMES}, trial)
        if SYSTEM not in trial.values():
            return
    is_shared = len(replies) > 1 or _is_shared(table, trial)
    if is_shared and ID in trial.values():
        # Such an id is the context's, unless the user has named another column as that.
        role = METADATA if CONTEXT in trial.values() else CONTEXT
        trial = {at: role if meaning == ID else meaning for at, meaning in trial.items()}
    find(table, {CONTEXT: CONTEXT_NAMES}, trial)
    lacks_own_id = CONTEXT in trial.values() and ID not in trial.values()
    if is_shared or lacks_own_id or SYSTEM in taken.values():
        if "transcript" in trial.values():
            find(table, {"reply": REPLY_NAMES}, trial)
        taken |= trial


def _is_shared(table: Table, meanings: dict[int, str]) -> bool:
    """Tell whether rows that would otherwise be one conversation name different systems."""
    kinds = set(meanings.values())
    if "speaker" in kinds and not kinds >= {"turn", ID}:
        return False  # The system may simply change from turn to turn.
    same = (ID, "turn", "study") if ID in kinds else ("transcript", "post", "reply")
    places = [at for at, meaning in meanings.items() if meaning in same]
    system_at = next(at for at, meaning in meanings.items() if meaning == SYSTEM)
    first: dict[tuple[str, ...], str] = {}
    ids = [at for at, meaning in meanings.items() if meaning in (ID, "study")]
    rows: Counter[tuple[str, ...]] = Counter()
    for _, cells in table.rows(Problems()):
        if ID in kinds:
            rows[key := tuple(cells[at] for at in ids)] += 1
            if rows[key] > limits.most_rows_of_a_conversation():
                return False  # That conversation is refused in any case.
        system = cells[system_at].strip()
        if system and first.setdefault(tuple(cells[at].strip() for at in places), system) != system:
            return True
    return False
