"""Flattening a ratings file's nested records, lists and repeated columns into plain rows."""

import re
from collections import defaultdict
from functools import partial

from frameworks.exchange.imports.columns import ID, ID_NAMES
from frameworks.exchange.imports.conversations.names import REPLY_NAMES
from frameworks.exchange.imports.conversations.turns import ROLES
from frameworks.exchange.imports.ratings import codes, names, questions
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.options import IGNORE
from frameworks.exchange.reading import structure
from frameworks.exchange.reading.column_values import cleaned
from frameworks.exchange.reading.json_records import as_text
from frameworks.exchange.reading.structure import PLACE
from frameworks.exchange.reading.table import Table, plain
from frameworks.models.question_types import SEPARATOR
from frameworks.studies.systems import SYSTEM
from frameworks.wording import listed, quoted

_MOST_LEVELS = 3  # how deeply lists may be nested
# Matches a header that names a question and one point of its scale, such as `empathy_3`.
_POINT = re.compile(r"(.+?):::(?i:scale.)?(.+)|(.+?)[._ ](\d{1,3})")
_TICKED, _UNTICKED = {"true", "yes", "on", "x", "1"}, {"false", "no", "off", ""}
CHECKED, UNCHECKED = _TICKED | {"checked", "y"}, {"false", "no", "n", "off", "0", "unchecked"}
_SPEAKER_FIELDS = {"role", "speaker", "from", "sender", "author"}


def flatten(file: RatingsFile) -> None:
    """Reshape the table until each cell holds at most one answer."""
    for level in range(_MOST_LEVELS):
        structure.spread_records(file.table, [at for at in file.free if _has_fields(file, at)])
        file.refresh()
        lists = [at for at in file.free if _lists_records_of_answers(file, at)]
        headers = list(map(file.header, lists))
        structure.spread_records(file.table, lists)
        file.refresh()
        if not (level == 0 and _stack_groups(file)) and len(headers) > 1:
            raise file.refusal(
                f"{listed(map(quoted, headers))} each list ratings, and only one can be read. "
                f'Leave the others out, as with --column "{headers[-1]}={IGNORE}".',
                "columns",
            )
        if not _unpack_lists(file):
            break
    _join_options(file)
    _join_points(file)


def _has_fields(file: RatingsFile, at: int) -> bool:
    is_named = structure.is_named_within(file.table, at, file.options.columns)
    return is_named or (structure.holds(file.table, at, dict) and not _lists_options(file, at))


def _lists_options(file: RatingsFile, at: int) -> bool:
    """Tell whether a column's lists or records are each one answer, as `["work", "family"]` is."""
    cells = [cell for cell in file.values(at).counts if cell[0] in "[{"][:50]
    return 2 * sum(map(file.dimensions.is_code, cells)) >= len(cells) > 0


def _lists_records_of_answers(file: RatingsFile, at: int) -> bool:
    """Tell whether a column has lists of records that hold ratings, and are not a chat's turns."""
    if not structure.holds(file.table, at, list) or file.holds_answers(at):
        return False
    cells = list(file.values(at).counts)[:50]
    fields = {plain(name) for cell in cells for name in structure.fields_in(cell)}
    is_chat = fields & _SPEAKER_FIELDS or len(set(map(ROLES.get, fields)) - {None}) > 1
    return bool(fields) and not is_chat and any(_has_answer(file, cell) for cell in cells)


def _has_answer(file: RatingsFile, cell: str) -> bool:
    if (value := structure.nested(cell)) is None:
        # Mechanical Turk writes "true" in the field of the scale point that was chosen.
        return file.is_answer(cell) or cell == "true"
    inside = list(value.values()) if isinstance(value, dict) else value[:5]
    return any(_has_answer(file, as_text(one)) for one in inside)


def _stack_groups(file: RatingsFile) -> bool:
    """Turn each repeated group of columns into its own row, and return whether there were any.

    For example, a file may repeat the columns `reply` and `score` for each AI system.
    """
    for is_key in (names.is_raters_field, _is_reply, _is_id, file.dimensions.named):
        groups = structure.repeated_groups(file.table, file.free, is_key)
        if meaning := groups and _meaning_of_labels(file, groups):
            if meaning == "dimension":
                groups = {label.rpartition(".")[2]: own for label, own in groups.items()}
            name = "system in the header" if meaning == SYSTEM else "group of columns"
            # The groups' labels are surely dimensions if they are words like `empathy`, or if the
            # groups hold lists, as the Argilla tool writes for each question. Other labels, such as
            # `first` and `second`, may only tell raters apart.
            has_lists = any(_lists_answers(file, at) for at in next(iter(groups.values())).values())
            is_clear = has_lists or all(map(names.is_quality, groups)) or meaning != "dimension"
            structure.stack(file.table, groups, name)
            file.made |= {name: meaning} if is_clear or not file.dimensions.is_open else {}
            file.refresh()
            doubt = f"{listed(map(quoted, groups))} may be dimensions, or only tell raters apart."
            questions.ask(file, file.named(plain(name)), doubt, "dimension", IGNORE)
            return True
    return False


def _meaning_of_labels(file: RatingsFile, groups: structure.Groups) -> str:
    """Return what distinguishes repeated groups of columns: the system, dimension or position.

    Return "" if the groups need not become rows. That is the case when the headers alone name the
    raters or conversations, as `empathy_ana` does.
    """
    fields = {at: name for group in groups.values() for name, at in group.items()}
    # Columns like `rater_1` and `rater_2` name raters only if their groups also have columns of
    # answers. Otherwise they hold the answers themselves, and the groups are left alone.
    raters = {at for at, name in fields.items() if names.is_raters_field(name)}
    answers = {at for at in fields if file.holds_answers(at) or _lists_answers(file, at)} - raters
    if 2 * sum(not answers.isdisjoint(own.values()) for own in groups.values()) <= len(groups):
        return ""
    replies = [at for at, name in fields.items() if _is_reply(name) and at not in answers]
    if _are_known_systems(file, groups) if file.has_study else len(replies) == len(groups):
        return SYSTEM
    if not all(len(label) == 1 or label.isdigit() for label in groups):
        return "dimension" if raters else ""
    unknown = [at for at in file.unexplained if at in fields and not file.values(at).is_prose]
    return PLACE if any(not file.dimensions.named(fields[at]) for at in unknown) else ""


def _is_id(name: str) -> bool:
    return not names.names_of(name).isdisjoint(ID_NAMES.split())


def _is_reply(name: str) -> bool:
    return plain(name) in REPLY_NAMES.split()


def _are_known_systems(file: RatingsFile, groups: structure.Groups) -> bool:
    """Tell whether the groups' labels are the names of AI systems in the study.

    They are if a cell and a label together make a conversation's id, and the cell alone does not.
    For example, the cell `7` and the label `cedar` make `7_cedar`.
    """
    cells = {cell.strip()[:300] for row in file.table.first_rows for cell in row}
    unknown, labels = [cell for cell in cells if not file.lookup.has(cell)], list(groups)[:20]
    return any(file.lookup.has(f"{cell}_{label}") for cell in unknown for label in labels)


def _unpack_lists(file: RatingsFile) -> bool:
    """Make a row of each item in the lists of answers, and return whether there were such lists.

    Lists of raters, and other lists of the same length, are unpacked with them.
    """
    table, raters = file.table, {*file.places("rater"), *file.named(names.USUAL["rater"])}
    kept = [at for at in range(len(table.header)) if file.taken.get(at) != IGNORE]
    lists = [at for at in kept if structure.holds(table, at, list)]
    if raters.isdisjoint(lists):
        lists = [at for at in lists if not _lists_options(file, at)]
    answers = [at for at in lists if _lists_answers(file, at)]
    has_ids = any(_is_id(file.header(at).removesuffix("s")) for at in lists)
    # If a row names one rater, a list of bare answers can only be that rater's repeated runs. It is
    # read so only with --repeats, and only if no other column holds answers.
    are_runs = file.options.repeats and not any(
        map(file.holds_answers, {*kept} - {*lists, *raters})
    )
    if raters.difference(lists) and not (has_ids or are_runs):
        answers = [at for at in answers if table.header[at] not in table.own_header]
    if not answers:
        return False
    rows = table.sample[:200]
    lengths = {at: [len(structure.items_in(cells[at])) for _, cells in rows] for at in lists}

    def is_as_long(at: int, other: int) -> bool:
        same = [a == b for a, b in zip(lengths[at], lengths[other], strict=True) if b]
        return 2 * sum(same) > len(same)

    places = [at for at in lists if at in raters or any(is_as_long(at, one) for one in answers)]
    # Unless one rater is named for the whole row, a lone number beside the lists belongs to no
    # particular rater. Mark its column so that it is not read as ratings.
    if raters.issubset(places):
        keys = file.named(f"{names.USUAL[ID]} {names.USUAL['turn']}")
        beside = [at for at in file.likely_answers if at not in (*places, *keys)]
        file.made |= dict.fromkeys((table.header[at] for at in beside), "common to all raters")
    structure.unpack_lists(table, places, are_of_one_length=not raters.isdisjoint(places))
    file.made[PLACE] = PLACE
    file.refresh()
    return True


def _lists_answers(file: RatingsFile, at: int) -> bool:
    """Tell whether a column holds lists of ratings.

    Any column of lists that was made by unpacking records of ratings counts too.
    """
    cells = list(file.values(at).counts)[:50]
    items = [item for cell in cells if cell[0] == "[" for item in structure.items_in(cell)[:5]]
    is_made = file.table.header[at] not in file.table.own_header
    return bool(items) and (is_made or 2 * sum(map(file.is_answer, items)) >= len(items))


def _join_options(file: RatingsFile) -> None:
    """Join the tick boxes of a question's options, such as `topics_work`, into one column."""
    table, by_question = file.table, defaultdict[str, dict[int, str]](dict)
    for at in file.free if file.dimensions.coded else ():
        found = [(name, option) for name, _, option in [file.header(at).partition(":::")] if option]
        for text in () if found else (file.header(at), table.captions[at]):
            for one, rest in file.dimensions.named_in(text):
                if one in file.dimensions.coded and (key := codes.names_of(one).one(rest)):
                    found.append((one.key, key))
        for name, option in found[:1]:
            dimension = file.dimensions.named(name)
            is_coded = dimension in file.dimensions.coded or not file.dimensions.scales
            if is_coded and (
                _holds_ticks(file, at, option) or _repeats_option(file, at, name, option)
            ):
                by_question[name][at] = option
    for name, boxes in by_question.items():
        if len(boxes) > 1 and not table.named(name):
            table.add_column(name, partial(_checked, boxes))
            file.made |= {table.header[at]: f"the option {key}" for at, key in boxes.items()}
    file.refresh()


def _holds_ticks(file: RatingsFile, at: int, option: str) -> bool:
    """Tell whether most of a column says no more than that this option was ticked, or was not."""
    ticks = {*CHECKED, *UNCHECKED, plain(option)}
    return file.values(at).share(lambda cell: plain(cell.removesuffix(".0")) not in ticks) < 0.5


def _repeats_option(file: RatingsFile, at: int, name: str, key: str) -> bool:
    """Tell whether a tick box holds its option's label when ticked, as in Qualtrics's files."""
    dimension = file.dimensions.named(name)
    return bool(
        dimension and {key} == set(map(codes.names_of(dimension).one, file.values(at).counts))
    )


def _checked(boxes: dict[int, str], line: int, cells: list[str]) -> str:
    """Return the options that are ticked in this row.

    A row in which the boxes say "no" gives an empty list. One with empty boxes gives no answer.
    """
    given = {at: text for at in boxes if (text := cleaned(cells[at]))}
    marks = {at: plain(text.removesuffix(".0")) for at, text in given.items()}
    ticked = [at for at in given if marks[at] not in UNCHECKED]
    found = SEPARATOR.join(boxes[at] if marks[at] in CHECKED else given[at] for at in ticked)
    return found or ("[]" if given else "")


def _join_points(file: RatingsFile) -> None:
    """Join the tick-box columns of one question into a single column of answers.

    The annotation tools Potato and Mechanical Turk write a column for each point of the scale.
    """
    table, by_question = file.table, defaultdict[str, dict[int, str]](dict)
    for at in file.free:
        if match := _POINT.fullmatch(file.header(at)[:200]):
            by_question[match[1] or match[3]][at] = match[2] or match[4]
    for name, points in by_question.items():
        if not (table.named(name) or names.is_rater_code(f"{name}1")) and _are_ticks(table, points):
            table.add_column(name, partial(_ticked, points))
            file.made |= {table.header[at]: f"the answer {point}" for at, point in points.items()}
    file.refresh()


def _are_ticks(table: Table, points: dict[int, str]) -> bool:
    """Tell whether these columns are tick boxes for the points of one scale.

    Tick boxes have one tick in a row. Columns like `run_1` and `run_2` have similar headers, but
    each holds a rating.
    """
    if ":::" in table.header[next(iter(points))]:
        return True
    rows = [{point: plain(row[at]) for at, point in points.items()} for _, row in table.sample]
    cells = {cell for row in rows for point, cell in row.items() if cell != point}
    ticks = [sum(cell not in _UNTICKED for cell in row.values()) for row in rows]
    is_one_each = any(ticks) and 10 * sum(count > 1 for count in ticks) <= len(rows)
    return is_one_each and cells <= _TICKED | _UNTICKED and (len(points) > 2 or "true" in cells)


def _ticked(points: dict[int, str], line: int, cells: list[str]) -> str:
    """Return the scale point that is ticked in this row.

    Several ticks give a text like "2 and 3", which is later refused as an invalid rating.
    """
    given = {at: cells[at].strip() for at in points if plain(cells[at]) not in _UNTICKED}
    return " and ".join(points[at] if plain(given[at]) in _TICKED else given[at] for at in given)
