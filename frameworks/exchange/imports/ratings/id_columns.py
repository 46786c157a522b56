"""Finding or making the column that says which conversation a row is about."""

import hashlib
from itertools import product

from frameworks.exchange.imports import columns, remembered
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.conversations import layout
from frameworks.exchange.imports.conversations.parsing import Parser
from frameworks.exchange.imports.conversations.turns import Speakers
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.evidence import Evidence
from frameworks.exchange.imports.ratings.shape import SYSTEM
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.table import Table, read_table
from frameworks.models import Study, match_key
from frameworks.studies.fields import CONTEXT_NAMES, SYSTEM_NAMES
from frameworks.wording import quoted

# Tools also give these names to a row, or to a rater's visit.
VAGUE_NAMES = {"id", "sessionid"}
_MADE = "id from the text"


def by_name(file: Evidence) -> None:
    """Take the first column with a usual name whose values can be ids, or else the first."""
    if _found(file):
        return
    aliases = names.USUAL[ID].split()
    # Label Studio's `id` numbers its own tasks, which a study knows nothing of.
    if file.has_study and any("annotationid" in own for own in file.names):
        aliases.remove("id")
    named = [own for alias in aliases if (own := [a for a in file.free if alias in file.names[a]])]
    if named := [own for own in named if _fits(file, own[0])] or named:
        file.taken[columns.only_column(file.table, named[0], ID)] = ID


def settle(file: Evidence) -> None:
    """Check the column that was found by its name, or ask for one."""
    ids = _found(file)
    if not (file.mapped.intersection(ids) or _take_context_and_system(file, ids)):
        (_compare_with_study if file.has_study else _without_study)(file, ids)
    elif ids and not file.has_study and file.values(ids[0]).is_prose:
        _shorten(file, ids[0])


def known_share(file: Evidence, at: int) -> float:
    return file.values(at).share(lambda cell: file.lookup.has(cell[:300]))


def columns_of_known_ids(file: Evidence) -> list[int]:
    return [
        at for at in file.unexplained if known_share(file, at) > 0.5 and not file.holds_answers(at)
    ]


def _found(file: Evidence) -> list[int]:
    """The id's columns, without the system's name that a group of columns adds to it."""
    return [at for at in file.places(ID) if file.header(at) != SYSTEM]


def _fits(file: Evidence, at: int) -> bool:
    """Whether a column has the study's ids, or with no study, values that raters share."""
    if file.has_study:
        return known_share(file, at) > 0
    raters = file.places("rater")
    return file.distinct(*raters) < 2 or file.distinct(at, *raters) > file.distinct(at) > 1


def _take_context_and_system(file: Evidence, ids: list[int]) -> bool:
    """Take two columns as the id, if the study's replies are named after both."""
    contexts, systems = (
        [at for at in file.free if file.names[at].intersection(own.split())]
        for own in (CONTEXT_NAMES, SYSTEM_NAMES)
    )
    for places in product([*ids, *contexts], systems):
        keys = file.keys(places)
        if 2 * sum(file.lookup.has("_".join(key)[:300]) for key in keys) > len(keys):
            for at in ids:
                del file.taken[at]
            file.taken |= dict.fromkeys(places, ID)
            return True
    return False


def _compare_with_study(file: Evidence, ids: list[int]) -> None:
    rivals = [at for at in columns_of_known_ids(file) if file.keys([at]) != file.keys(ids)]
    if rivals and (not ids or known_share(file, rivals[0]) >= known_share(file, ids[0])):
        other = f" If not, give {file.mapping(ids[0], ID)}." if ids else ""
        raise file.question(
            rivals[0],
            f"it seems to be the {ID}, since it holds this study's ids. If so, give "
            f"{file.mapping(rivals[0], ID)}.{other}",
        )
    if not ids:
        raise _missing(file)


def _without_study(file: Evidence, ids: list[int]) -> None:
    if ids and file.names[ids[0]] & VAGUE_NAMES and not _fits(file, ids[0]) and file.codes:
        del file.taken[ids.pop()]
    if not ids and len(likely := _likely_ids(file)) == 1:
        file.taken[likely[0]], ids = ID, likely
    if ids:
        _check_pairing(file, ids[0])
    elif file.options.by_position or not (file.places("rater") or file.others):
        _number_rows(file)
    else:
        raise _missing(file)


def _likely_ids(file: Evidence) -> list[int]:
    """Find columns such as `sample_id`, or else those that name each row of a table of raters."""
    found = list(filter(file.names_an_id, file.unexplained))
    if file.places("rater") or file.others or found:
        return [at for at in found if _fits(file, at)]
    odd = [at for at in file.likely_answers if not names.is_rater_code(file.header(at))]
    numbers = [at for at in odd if len(odd) == 1 < len(file.likely_answers) and file.values(at).run]
    return [at for at in (*file.codes, *numbers) if file.values(at).is_unique][:1]


def _check_pairing(file: Evidence, at: int) -> None:
    """Ask if the ids may only number the rows, since another column pairs the files otherwise."""
    rivals = [one for one in file.unexplained if file.values(one).is_unique]
    for rival in rivals if file.values(at).counts_rows else ():
        own = {key[0]: key[1] for key in file.keys([rival, at])}
        for other in file.others if not file.holds_answers(rival) else ():
            places = [*other.named(file.header(rival))[:1], *other.named(file.header(at))[:1]]
            pairs = ([row[p].strip() for p in places] for _, row in other.sample if places[1:])
            if any(own.get(value, key) != key for value, key in pairs):
                raise file.question(
                    rival,
                    f"either this column or {quoted(file.header(at))} may name the conversation, "
                    f"and they pair the rows differently. Say which with "
                    f"{file.mapping(rival, ID)} or {file.mapping(at, ID)}.",
                )


def _missing(file: Evidence) -> BadFile:
    way, option = names.IF_ROWS_ARE_RATERS, "rows_are_raters"
    if file.others:
        way = "If all the files have the same conversations in the same order, give --by-position."
    elif file.has_study and any(file.values(at).is_prose for at in file.unexplained):
        way = "If the conversations were imported from these texts, give --generate-ids."
        option = "generate_ids"
    words = [at for at in file.unexplained if not file.holds_answers(at)]
    likely = max(words, key=lambda at: (_fits(file, at), len(file.values(at).counts)), default=None)
    example = f'--column "HEADER={ID}"' if likely is None else file.mapping(likely, ID)
    advice = f"Name it, as with {example}. {way}"
    return columns.missing_column(file.table, "the conversation's id", advice, (option, ""))


def _shorten(file: Evidence, at: int) -> None:
    """Let a text of any length and spacing serve as an id."""

    def digest(number: int, cells: list[str]) -> str:
        words = " ".join(match_key(cells[at]).split())
        return words and "t-" + hashlib.sha256(words.encode(errors="replace")).hexdigest()[:12]

    file.taken[at] = "the text that pairs the rows"
    file.add_column(file.header(at), digest, ID)


def _number_rows(file: Evidence) -> None:
    """Give each row an id from its position. An empty row keeps its place."""
    table = file.table
    below = (number for number, _ in table.grid.lines() if number > table.header_end)
    positions = {number: f"row {at}" for at, number in enumerate(below, 1)}
    file.add_column(ID, lambda number, cells: positions[number], ID)


def add_ids_from_texts(ratings: Table, study: Study, given: Options) -> dict[str, str]:
    """Add the ids that `--generate-ids` made when the file was imported as conversations.

    Return the meaning of the new column, and of those that it was made from, by their names.
    """
    _, earlier = remembered.latest(study, "conversations", [ratings])
    options = Options(
        sheet=given.sheet,
        encoding=given.encoding,
        leave_out=given.leave_out,
        generate_ids=True,
        columns=earlier.get("columns", {}),
        speakers=earlier.get("speakers", {}) | given.speakers,
        turn_separator=given.turn_separator or earlier.get("turn_separator", ""),
        first_speaker=given.first_speaker or earlier.get("first_speaker", ""),
    )
    table = read_table(ratings.file, options, layout.knows)
    layout.recognise(reading := FileReading(table), options)
    problems = Problems()
    parser = Parser(table, reading.meanings, Speakers(options))
    ids: dict[int, str] = {}
    parser.ids_by_line = ids
    parser.parse(study.slug, options, problems)
    if problems:
        raise BadFile(problems)
    if list(reading.meanings.values()).count("reply") > 1:
        raise BadFile(table.problem("a row has several replies, so its texts give no single id."))
    unused = layout.METADATA, IGNORE
    texts = [at for at, meaning in reading.meanings.items() if meaning not in unused]
    ratings.add_column(_MADE, lambda number, cells: ids.get(number, ""))
    return {table.header[at]: "the text that gives the id" for at in texts} | {_MADE: ID}
