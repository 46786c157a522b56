"""Choosing the records, lists and repeated groups of columns that hold a file's ratings."""

import re
from collections import defaultdict
from functools import partial

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, ID_NAMES
from frameworks.exchange.imports.conversations.names import REPLY_NAMES
from frameworks.exchange.imports.conversations.turns import ROLES
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.evidence import Evidence
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading import structure
from frameworks.exchange.reading.json_records import as_text
from frameworks.exchange.reading.table import Table, plain
from frameworks.wording import listed, quoted

SYSTEM = "system in the header"
_LABEL = "group of columns"
_MOST_LEVELS = 3  # of lists within lists
_POINT = re.compile(r"(.+?):::(?i:scale.)?(.+)|(.+?)[._ ](\d{1,3})")
_TICKED, _UNTICKED = {"true", "yes", "on", "x", "1"}, {"false", "no", "off", ""}
_SPEAKER_FIELDS = {"role", "speaker", "from", "sender", "author"}


def flatten(file: Evidence) -> dict[str, str]:
    """Make the table flat. Return the meanings of the columns that this made, by their names."""
    table, meanings = file.table, dict[str, str]()
    for _ in range(_MOST_LEVELS):
        structure.spread_records(table, list(filter(partial(_has_fields, file), file.free)))
        file = file.afresh()
        lists = [at for at in file.free if _lists_ratings(file, at)]
        headers = [file.header(at) for at in lists]
        structure.spread_records(table, lists)
        groups = {} if meanings else _stack_groups(file.afresh())
        if headers[1:] and not groups:
            raise BadFile(
                table.problem(
                    f"{listed(map(quoted, headers))} each list ratings, and only one can be read. "
                    f'Leave the others out, as with --column "{headers[-1]}={IGNORE}".',
                    asks=("columns", "\n".join(headers)),
                )
            )
        meanings |= groups
        if not (places := _lists_of_answers(file := file.afresh())):
            break
        raters = [at for at in range(len(table.header)) if _names_rater(file, at)]
        if set(raters) <= set(places):  # Then what stands beside the lists is no rater's own.
            meanings |= {
                table.header[at]: "common to all raters"
                for at in file.likely_answers
                if at not in places
                and not (file.is_named(at, ID) or file.names_an_id(at) or file.is_named(at, "turn"))
            }
        structure.unpack_lists(table, places, are_of_one_length=bool(set(raters) & set(places)))
        meanings[structure.PLACE], file = structure.PLACE, file.afresh()
    return meanings


def _has_fields(file: Evidence, at: int) -> bool:
    is_named = structure.is_named_within(file.table, at, file.options.columns)
    return is_named or structure.holds(file.table, at, dict)


def _names_rater(file: Evidence, at: int) -> bool:
    return file.taken.get(at) == "rater" or (at in file.free and file.is_named(at, "rater"))


def _lists_ratings(file: Evidence, at: int) -> bool:
    """Whether a column has lists of records that hold ratings, and are not a chat's turns."""
    if not structure.holds(file.table, at, list) or file.holds_answers(at):
        return False
    cells = list(file.values(at).counts)[:50]
    own = {plain(name) for cell in cells for name in structure.fields_in(cell)}
    if not own or own & _SPEAKER_FIELDS or len({ROLES.get(name) for name in own} - {None}) > 1:
        return False
    return any(_has_answer(file, cell) for cell in cells)


def _has_answer(file: Evidence, cell: str) -> bool:
    if (value := structure.nested(cell)) is None:
        return file.is_answer(cell) or cell == "true"  # MTurk ticks a field for each point.
    inside = list(value.values()) if isinstance(value, dict) else value[:5]
    return any(_has_answer(file, as_text(one)) for one in inside)


def _stack_groups(file: Evidence) -> dict[str, str]:
    """Make a row of each system's columns, or of each group that has a rater's name of its own.

    Where the headers themselves name the raters or conversations, the columns can stay as they are.
    """
    for is_key in (names.is_raters_field, _is_reply, _is_id, file.dimensions.named):
        groups = structure.repeated_groups(file.table, file.free, is_key)
        if meaning := groups and _meaning_of_labels(file, groups):
            groups = {
                label.rpartition(".")[2] if meaning == "dimension" else label: own
                for label, own in groups.items()
            }
            structure.stack(file.table, groups, name := SYSTEM if meaning == ID else _LABEL)
            return {name: meaning}
    return {}


def _meaning_of_labels(file: Evidence, groups: structure.Groups) -> str:
    """Say what tells the groups apart, or nothing if they need not become rows."""
    fields = {at: name for group in groups.values() for name, at in group.items()}
    # With no answers beside them, `rater_1` and `rater_2` hold answers, and not names.
    raters = {at for at, name in fields.items() if names.is_raters_field(name)}
    answers = {at for at in fields if file.holds_answers(at) or _lists_answers(file, at)} - raters
    if 2 * sum(not answers.isdisjoint(own.values()) for own in groups.values()) <= len(groups):
        return ""
    replies = [at for at, name in fields.items() if _is_reply(name) and at not in answers]
    if _are_known_systems(file, groups) if file.has_study else len(replies) == len(groups):
        return ID
    if not all(len(label) == 1 or label.isdigit() for label in groups):
        return "dimension" if raters else ""
    unknown = [at for at in file.unexplained if at in fields and not file.values(at).is_prose]
    return structure.PLACE if any(not file.dimensions.named(fields[at]) for at in unknown) else ""


def _is_id(name: str) -> bool:
    return not names.names_of(name).isdisjoint(ID_NAMES.split())


def _is_reply(name: str) -> bool:
    return plain(name) in REPLY_NAMES.split()


def _are_known_systems(file: Evidence, groups: structure.Groups) -> bool:
    """Whether some column's cells are the study's ids only once a group's label is added."""
    cells = (cell.strip()[:300] for row in file.table.first_rows for cell in row)
    return any(
        file.lookup.has(f"{cell}_{label}")
        for cell in cells
        if not file.lookup.has(cell)
        for label in list(groups)[:20]
    )


def _lists_of_answers(file: Evidence) -> list[int]:
    """Find the lists of answers, with the other lists that go with them."""
    table = file.table
    places = [at for at in range(len(table.header)) if file.taken.get(at) != IGNORE]
    lists = [at for at in places if structure.holds(table, at, list)]
    has_ids = any(_is_id(file.header(at).removesuffix("s")) for at in lists)
    has_rater = not has_ids and any(_names_rater(file, at) for at in places if at not in lists)
    # Beside one rater's name, a plain list is several ticks or something else, but not raters.
    answers = [
        at
        for at in lists
        if _lists_answers(file, at) and not (has_rater and table.header[at] in table.own_header)
    ]

    def lengths(at: int) -> list[int]:
        return [len(structure.items_in(cells[at])) for _, cells in table.sample[:200]]

    def goes_with(at: int, other: int) -> bool:
        pairs = [(a, b) for a, b in zip(lengths(at), lengths(other), strict=True) if b]
        return _names_rater(file, at) or 2 * sum(a == b for a, b in pairs) > len(pairs)

    return [at for at in lists if at in answers or any(goes_with(at, one) for one in answers)]


def _lists_answers(file: Evidence, at: int) -> bool:
    cells = list(file.values(at).counts)[:50]
    items = [item for cell in cells if cell[0] == "[" for item in structure.items_in(cell)[:5]]
    is_made = file.table.header[at] not in file.table.own_header
    return bool(items) and (is_made or 2 * sum(map(file.is_answer, items)) >= len(items))


def join_points(table: Table, options: Options) -> dict[int, str]:
    """Join the columns of tools that give each point of a scale a column, as Potato and MTurk do.

    Return the meaning of the columns that were joined.
    """
    mapped = columns.named_by_user(table, options)
    questions: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for at, header in enumerate(table.header):
        if at not in mapped and (match := _POINT.fullmatch(header.strip()[:200])):
            questions[match[1] or match[3]][at] = match[2] or match[4]
    meanings: dict[int, str] = {}
    for name, points in questions.items():
        if not (table.named(name) or names.is_rater_code(f"{name}1")) and _are_ticks(table, points):
            table.add_column(name, partial(_ticked, points))
            meanings |= {at: f"the answer {point}" for at, point in points.items()}
    return meanings


def _are_ticks(table: Table, points: dict[int, str]) -> bool:
    """Tell ticks from ratings, as in `rater_1` and `rater_2`."""
    if ":::" in table.header[next(iter(points))]:
        return True
    rows = [{point: plain(row[at]) for at, point in points.items()} for _, row in table.sample]
    cells = {cell for row in rows for point, cell in row.items() if cell != point}
    ticks = [sum(cell not in _UNTICKED for cell in row.values()) for row in rows]
    is_one_each = any(ticks) and 10 * sum(count > 1 for count in ticks) <= len(rows)
    return is_one_each and cells <= _TICKED | _UNTICKED and (len(points) > 2 or "true" in cells)


def _ticked(points: dict[int, str], number: int, cells: list[str]) -> str:
    """Return the point that is ticked. Several ticks give a text that is refused as no rating."""
    given = {at: cells[at].strip() for at in points if plain(cells[at]) not in _UNTICKED}
    return " and ".join(
        points[at] if plain(cell) in _TICKED else cell for at, cell in given.items()
    )
