"""Working out what each column of a file holds, from its header or from the --column option."""

import re
from collections.abc import Collection, Mapping, Sequence

from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadCell, BadFile, Problem, Problems
from frameworks.exchange.reading.table import Table
from frameworks.storable import is_storable
from frameworks.wording import listed, quoted

ID = "conversation_id"
METADATA = "metadata"
ASK_COLUMNS = ("columns", "")
ID_NAMES = (
    "conversationid convid convoid dialogueid dialogid chatid threadid sessionid transcriptid "
    "spid originaldiscloserid itemid postid id"
)

_ROUNDED = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")
ROUNDED_ID = (
    "a spreadsheet rounded the id {} and its last digits are lost. Go back to the original file, "
    "and open or import it with the id column set to Text."
)


def named_by_user(table: Table, options: Options) -> set[int]:
    """Return the positions of the columns that the user mapped with --column."""
    return {at for name in options.columns for at in table.named(name)}


def mapped_by_user(table: Table, options: Options, meanings: Collection[str]) -> dict[int, str]:
    """Return the meaning of each column that the user mapped with --column, by its position."""
    found = {}
    for name, meaning in options.columns.items():
        if meaning not in (*meanings, IGNORE):
            message = (
                f"--column cannot map to {quoted(meaning)}, "
                f"only to {listed([*meanings, IGNORE], 40)}."
            )
            raise BadFile(table.problem(message))
        found.update(dict.fromkeys(table.named(name), meaning))
    return found


def unmatched_mappings(tables: Sequence[Table], options: Options) -> Problems:
    """Report each --column or --leave-out whose header is in none of the files."""
    given = [
        *(("--column", name) for name in options.columns),
        *(("--leave-out", pair.partition("=")[0]) for pair in options.leave_out),
    ]
    problems = Problems(
        Problem(f"{option} names {quoted(name)}, which is in no header.")
        for option, name in given
        if tables
        and not any(table.named(name, [*table.own_header, *table.header]) for table in tables)
    )
    for pair in options.leave_out:
        if "=" not in pair:
            problems.add(Problem(f"--leave-out is {quoted(pair)}. Write it as HEADER=VALUE."))
    return problems


def by_usual_name(
    table: Table, names: Sequence[Collection[str]], usual: Mapping[str, str], taken: dict[int, str]
) -> None:
    """Recognise columns by their headers, and record them in `taken` (position to meaning).

    A meaning is what a column holds, such as "rater". Meanings already in `taken` are skipped.
    `usual` gives each meaning's usual headers, separated by spaces, the most reliable first.
    `names` gives the names that each column of the table goes by.
    """
    for meaning, aliases in usual.items():
        if meaning in taken.values():
            continue
        for alias in aliases.split():
            found = [at for at, own in enumerate(names) if alias in own and at not in taken]
            if found:
                taken[only_column(table, found, meaning)] = meaning
                break


def only_column(table: Table, columns: Sequence[int], meaning: str) -> int:
    """Return the one column in `columns`, or refuse the file if there are several."""
    if len(columns) > 1:
        named = listed(f"{at + 1} ({quoted(table.header[at])})" for at in columns)
        message = (
            f"{meaning} appears twice in the header: the columns {named} are read as the same "
            f'thing. Remove or rename one, or give --column "HEADER={IGNORE}".'
        )
        raise BadFile(table.problem(message, table.header_end, asks=ASK_COLUMNS))
    return columns[0]


def places(meanings: Mapping[int, str], *wanted: str) -> list[int]:
    """List the positions of the columns that have any of the `wanted` meanings, such as "rater".

    They come in the same order as in `meanings`.
    """
    return [at for at, meaning in meanings.items() if meaning in wanted]


def place_of(taken: Mapping[int, str], meaning: str, table: Table) -> int | None:
    found = places(taken, meaning)
    return only_column(table, found, meaning) if found else None


def missing_column(
    table: Table, what: str, hint: str, asks: tuple[str, str] = ASK_COLUMNS
) -> BadFile:
    """Make the error for a file that has no column for `what`."""
    header = listed(quoted(name) for name in table.header if name)
    message = f"no column holds {what}. The header has {header or 'nothing'}. {hint}"
    return BadFile(table.problem(message, asks=asks))


def about_column(table: Table, at: int, message: str) -> Problem:
    """Make a problem that the user answers by saying what this column holds."""
    return table.problem(message, column=at, asks=("columns", table.header[at].strip()))


def mapping(table: Table, at: int, meaning: str) -> str:
    """Return the command-line option that gives a column this meaning, to quote in a message."""
    return f'--column "{table.header[at].strip()}={meaning}"'


def clean_id(table: Table, parts: Sequence[str]) -> str:
    """Make a conversation's id from its cells, joining several with underscores."""
    # ="007" is how some programs keep Excel from reading an id as a number.
    cells = [re.sub(r'^="([^"]*)"$', r"\1", table.text(part.strip())).strip() for part in parts]
    key = "_".join(cells)
    if not all(cells):
        raise BadCell("the conversation's id is empty.", about=ID)
    if any(map(_ROUNDED.fullmatch, cells)):
        raise BadCell(ROUNDED_ID.format(quoted(key)), about=ID)
    if len(key) > 255 or not is_storable(key):
        message = f"{quoted(ascii(key)[1:-1])} cannot be an id: use up to 255 characters of text."
        raise BadCell(message, about=ID)
    return key


def keep_one_study(table: Table, at: int | None, slug: str, options: Options) -> list[str]:
    """Keep only one study's rows, in a file whose column `at` names each row's study.

    The study is the one given with --from-study. Without that option, it is the file's only study,
    or `slug` if the file has several. Return notes for the user on what was left out.
    """
    rows = () if at is None else (cells[at].strip() for _, cells in table.rows(Problems()))
    if at is None or not (found := dict.fromkeys(rows)):
        return ["it names no study, so --from-study was not used."] if options.from_study else []
    wanted = options.from_study or (next(iter(found)) if len(found) == 1 else slug)
    if wanted not in found:
        message = f"it holds the studies {listed(found)}. Choose one with --from-study."
        raise BadFile(table.problem(message, asks=("from_study", "\n".join(list(found)[:100]))))
    if others := [quoted(study) for study in found if study != wanted]:
        table.reshape((), [], lambda _, cells: [[]] if cells[at].strip() == wanted else [])
    return [f"left out the rows of the study {listed(others)}."] if others else []
