"""Working out which columns of a ratings file hold what, for an import or for `attune score`.

Known headers map by themselves. Any other column that could change a result is a question.
"""

from dataclasses import dataclass

from frameworks.exchange.datasets import published_names
from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import (
    answer_columns,
    id_columns,
    names,
    rater_columns,
    respondents,
    shape,
)
from frameworks.exchange.imports.ratings.answer_columns import AnswerColumn
from frameworks.exchange.imports.ratings.evidence import Evidence
from frameworks.exchange.options import IGNORE
from frameworks.exchange.reading.structure import two_parts
from frameworks.exchange.reading.table import Table, plain
from frameworks.wording import quoted

# Qualtrics's numbers for previews, tests and spam, in an export of numeric values.
_QUALTRICS_STATUS = {"1", "2", "8", "9", "12", "17"}
_NOT_TO_COUNT = {"ignore", "ignored", "reject", "rejected", "skip", "skipped", "excluded", "spam"}
_OF_LONG_FILES = ("dimension", "value", "quote", "quote_turn", "quote_start")


@dataclass
class Layout:
    file: Evidence
    ids: list[int]
    answers: list[AnswerColumn]
    at: dict[str, int | None]  # the column of each other meaning
    left_out: list[tuple[int, set[str], str]]  # a column, its values that mark a row, and why
    numbers_raters: bool  # They are named like `ratings 1` and `ratings 2`.
    is_paper: bool


def recognise(file: Evidence, framework: str, slug: str) -> Layout:
    """Work out the layout of a ratings file.

    Each column's meaning goes into `file.reading` as it is found, so that a preview can show the
    meanings even if the file is then refused.
    """
    table, reading, options = file.table, file.reading, file.options
    study = [at for at in file.free if file.is_named(at, "study")]
    of_studies = columns.keep_one_study(table, next(iter(study), None), slug, options)
    made: dict[str, str] = {}  # the meanings that reshaping gives, by header
    if options.generate_ids and not file.places(ID):
        made |= id_columns.add_ids_from_texts(table, file.lookup.study, options)
    made |= shape.flatten(file.afresh())
    points = shape.join_points(table, options)
    file = file.afresh()
    taken = file.taken
    taken |= points | {at: made[table.header[at]] for at in file.free if table.header[at] in made}
    file.mapped.update(at for at in file.places(ID) if file.header(at) != shape.SYSTEM)
    is_paper = _keep_own_block(table, framework, taken)
    reading.notes += [] if is_paper else of_studies

    answer_columns.take_named(file)
    _by_usual_name(file, "kind", "pooled", "study", "turn", "dimension")
    rater_columns.by_name(file)
    id_columns.by_name(file)
    if respondents.are_the_rows(file):
        answers = respondents.answer_columns_of(file)
    else:
        for place in file.free if file.dimensions.is_open and file.likely_answers else ():
            # Beside numbers, an `answer` in words is no rating. `empathy.score` names a dimension.
            is_field = "." in file.header(place) and not file.places("dimension")
            if is_field or not file.holds_answers(place):
                file.names[place] -= set(names.USUAL["value"].split())
        _by_usual_name(file, "value", "quote", "quote_turn", "quote_start", "comment")
        id_columns.settle(file)
        rater_columns.settle(file)
        answers = answer_columns.answer_columns(file)
        rater_columns.check_unused(file, answers)

    at = {m: columns.place_of(taken, m, table) for m in names.USUAL if m not in (ID, "value")}
    left_out = _marks_of_tools(file)
    _ask_about_marked_rows(file, {place for place, _, _ in left_out})
    _ask_about_unused_answers(file)
    return Layout(
        file=file,
        ids=sorted(file.places(ID), key=lambda place: file.header(place) == shape.SYSTEM),
        answers=answers,
        at=at,
        left_out=left_out,
        numbers_raters=(at["rater"] or 0) >= reading.width,
        is_paper=is_paper,
    )


def _ask_about_unused_answers(file: Evidence) -> None:
    """Ask, unless it is known whose ratings these are and each dimension has its column."""
    dimensions, is_named = file.dimensions, file.places("rater") or file.options.rater
    has_all = not dimensions.is_open and all(file.places(one.key) for one in dimensions.all)
    is_chosen = not (file.has_study or dimensions.is_open)  # with --dimensions
    for at in [] if is_chosen else file.likely_answers:
        header = file.header(at)
        rests = [rest for name, rest in two_parts(header) if dimensions.named(name)]
        is_described = any(map(names.is_descriptive, [header, *rests])) or file.is_metadata(at)
        if not (is_described or (has_all and is_named and not rests)):
            file.ask(
                at,
                "its values look like ratings, but Attune does not know of what. Name their "
                f"dimension with {file.mapping(at, 'KEY')}, or give ={IGNORE}, or =rater.",
            )


def _by_usual_name(file: Evidence, *meanings: str) -> None:
    skipped = _OF_LONG_FILES if answer_columns.is_wide(file) else ()
    usual = {meaning: names.USUAL[meaning] for meaning in meanings if meaning not in skipped}
    columns.by_usual_name(file.table, file.names, usual, file.taken)


def _marks_of_tools(file: Evidence) -> list[tuple[int, set[str], str]]:
    headers = {at: plain(file.header(at).rpartition(".")[2]) for at in file.free}
    found = [(at, *names.LEFT_OUT[name]) for at, name in headers.items() if name in names.LEFT_OUT]
    if any("responseid" in own for own in file.names):
        statuses = [at for at, name in headers.items() if name == "status"]
        found += [(at, _QUALTRICS_STATUS, "preview or spam") for at in statuses]
    return found


def _ask_about_marked_rows(file: Evidence, known: set[int]) -> None:
    for at in file.free:
        cells = [] if at in known else {row[at].strip()[:20] for _, row in file.table.sample}
        for mark in sorted(cell for cell in cells if cell.casefold() in _NOT_TO_COUNT):
            pair = f"{file.header(at)}={mark}"
            message = (
                f"some rows say {quoted(mark)}, and may not be meant to count. To leave them "
                f'out, give --leave-out "{pair}", and to count them, {file.mapping(at, IGNORE)}.'
            )
            problem = file.table.problem(message, column=at, asks=("leave_out", pair))
            file.reading.questions.append(problem)


def _keep_own_block(table: Table, framework: str, taken: dict[int, str]) -> bool:
    """Ignore the other three studies' columns in the published combined file.

    Return whether the table is that file.
    """
    starts = [
        at for at, name in enumerate(table.header) if name in published_names.ID_COLUMNS.values()
    ]
    own = [at for at in starts if table.header[at] == published_names.ID_COLUMNS.get(framework)]
    if not own or "annotation_method" not in table.header:
        return False
    end = min((at for at in starts if at > own[0]), default=len(table.header))
    taken.update({at: IGNORE for at in range(len(table.header)) if not own[0] <= at < end})
    taken[own[0]] = ID
    return True
