"""Splitting a row that holds many turns, in lists or numbered columns, into a row for each turn."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.conversations import names, order
from frameworks.exchange.imports.conversations.names import REPLY_NAMES, SAID, WHOLE, Usual
from frameworks.exchange.imports.conversations.turns import SPEAKER_FIELDS
from frameworks.exchange.options import Options
from frameworks.exchange.reading import structure
from frameworks.exchange.reading.json_records import TEXT_FIELDS
from frameworks.exchange.reading.table import Table, plain


def flatten(
    table: Table, options: Options, meanings: Sequence[str], shapes: Sequence[Usual]
) -> tuple[range, list[int]]:
    """Reshape the table so that each turn, or each pair of post and reply, has its own row.

    Return the positions of the new columns, and the positions of any numbered columns (such as
    `turn_1`) that they were copied from. One more column, after the new ones, numbers the turns.

    An ordinary list of chat messages stays in its cell. The `turns` module reads such a list
    faster, and can handle messages that have several parts.
    """
    # This is a function and not a value, because reshaping changes the columns' positions.
    mapped = partial(columns.mapped_by_user, table, options, meanings)

    def is_named(at: int) -> bool:
        return structure.is_named_within(table, at, options.columns)

    def may_hold_turns(kind: type) -> list[int]:
        taken = names.with_text(table, given := mapped(), shapes)
        places = [at for at in range(len(table.header)) if at not in given]
        if names.has_text(taken.values(), shapes):
            places = [at for at in places if taken.get(at) in WHOLE or is_named(at)]
        return [at for at in places if structure.holds(table, at, kind)]

    structure.spread_records(table, may_hold_turns(dict))
    lists = may_hold_turns(list)
    lists = list(filter(is_named, lists)) or [at for at in lists if _needs_columns(table, at)]
    start, stacked = len(table.header), []
    if len(lists) == 1:
        structure.spread_records(table, lists)
        structure.unpack_lists(table, range(start := start - 1, len(table.header)))
    elif lists := _lists_of_one_length(table, mapped()):
        start -= len(lists)
        structure.unpack_lists(table, lists)
    elif groups := _numbered_columns(table, mapped(), shapes):
        structure.stack(table, groups, structure.PLACE, keep=True)
        stacked = [at for group in groups.values() for at in group.values()]
    return range(start, len(table.header) - 1), stacked


def _needs_columns(table: Table, at: int) -> bool:
    """Tell whether a column's lists of records must be unpacked into a column for each field.

    That is needed if the records are not ordinary chat messages. It is also needed if a field, such
    as a timestamp, suggests that the messages are listed out of order.
    """
    rows = [structure.fields_in(cells[at]) for _, cells in table.sample]
    fields = {plain(name): name for row in rows for name in row}
    speaker = next((fields[one] for one in SPEAKER_FIELDS.split() if one in fields), "")
    if fields.keys().isdisjoint(TEXT_FIELDS.split()):
        return bool(fields)
    if not speaker:
        return len(fields) > 1

    def items(name: str) -> list[list[str]]:
        return [structure.items_in(row.get(name, "")) for row in rows]

    others = (name for own, name in fields.items() if own not in TEXT_FIELDS.split())
    return any(order.first_out_of_order(one, items(one), items(speaker)) >= 0 for one in others)


def _lists_of_one_length(table: Table, mapped: dict[int, str]) -> list[int]:
    """Find the columns that hold a conversation as parallel lists, such as speakers and texts.

    Lists of posts and replies count too. Any other column whose lists have the same lengths is
    included.
    """
    firsts = table.first_rows
    lists = [at for at in range(len(table.header)) if structure.holds(table, at, list)]
    lists = [at for at in lists if not any(structure.fields_in(row[at]) for row in firsts)]
    taken = {at: meaning for at, meaning in mapped.items() if at in lists and meaning in SAID}
    if not (lists[1:] and any(names.take(table, one, taken, lists) for one in names.PARTS)):
        return []
    text = next(at for at in taken if taken[at] in ("text", "reply"))
    if not any(re.match(r"""\s*\[\s*["']""", row[text]) for row in firsts):
        return []  # A list without strings, such as `[1, 2]`, is not a list of turns.
    lengths = {at: [len(structure.items_in(row[at])) for row in firsts] for at in lists}
    return [at for at in lists if at in taken or lengths[at] == lengths[text]]


def _numbered_columns(
    table: Table, mapped: dict[int, str], shapes: Sequence[Usual]
) -> structure.Groups:
    """Find columns like `Client 1`, `Therapist 1` and `Client 2`, or `turn_1` and `turn_2`."""
    by_name: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for at, header in enumerate(table.header):
        if found := re.fullmatch(r"(?:turn|round)?(\d{1,4})(\D+)|(\D+)(\d{0,4})", plain(header)):
            name, number = found[2] or found[3], int(found[1] or found[4] or -1)
            if mapped.get(at, "text") in SAID:
                by_name["text" if name == "turn" and number >= 0 else name][number] = at
    usual = names.PARTS[0] | names.PARTS[1]

    def has_turns(name: str, meaning: str) -> bool:
        own = [at for n, at in by_name.get(name, {}).items() if n >= 0]
        is_free = all(mapped.get(at, meaning) == meaning for at in own)
        return is_free and any(table.values(at).is_prose for at in own)

    for name in list(by_name):
        own = by_name[name]
        # A column that the user maps gives its meaning to its whole numbered series. If `Frage 1`
        # is mapped as the post, so is `Frage 2`. The series is then merged with any series that has
        # a usual name for a post, such as `Client 3`.
        if meaning := next((mapped[at] for at in own.values() if at in mapped), ""):
            del by_name[name]
            name = next((one for one in usual[meaning].split() if has_turns(one, meaning)), meaning)
            by_name[name] = own = by_name[name] | own
        # A column without a number (key -1) gets one from its position among the numbered columns.
        if -1 in own and (meaning or len(own) > 1):
            at = own.pop(-1)
            own[max((n + 1 for n in own if own[n] < at), default=min(own, default=1) - 1)] = at
    known = " ".join(usual.values()).split()
    said = {name: own for name, own in by_name.items() if name in known and max(own) >= 0}
    # If only the replies are numbered, they are different systems' replies to one post, not turns.
    if not any(len(own) > 1 and name not in REPLY_NAMES.split() for name, own in said.items()):
        return {}
    taken = names.with_text(table, mapped, shapes)
    texts = {at for at, meaning in taken.items() if meaning in (*SAID, *WHOLE)}
    places = {at for own in said.values() for at in own.values()}
    if names.has_text(taken.values(), shapes) and not texts <= places:
        return {}
    numbers = sorted({n for own in said.values() for n in own})
    fields = said | {name: own for name, own in by_name.items() if sorted(own) == numbers}
    # Put first the numbers that have all their columns, such as both post and reply. The first
    # group sets the order of the new columns, and only a complete group shows who speaks first.
    whole = set(numbers).intersection(*said.values())
    cells = sorted((n not in whole, n, at, f) for f, own in fields.items() for n, at in own.items())
    groups: structure.Groups = {}
    for _, number, at, name in cells:
        groups.setdefault(str(numbers.index(number) + 1), {})[name] = at
    return groups
