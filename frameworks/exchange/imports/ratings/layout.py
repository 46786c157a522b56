"""Giving a ratings file's columns their meanings, for an import or for `attune score`.

1. A column that the user has mapped, or that has a known header, has that meaning.
2. Once the id and the rater are known, the columns of answers follow (`answer_columns.py`).
3. Any other column that could change a result is a question (`questions.py`).
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from frameworks.exchange.datasets import published_names
from frameworks.exchange.imports import columns, remembered
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.conversations import layout
from frameworks.exchange.imports.conversations.parsing import Parser
from frameworks.exchange.imports.conversations.turns import Speakers
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.imports.ratings import (
    answer_columns,
    names,
    pair_columns,
    questions,
    shape,
    surveys,
    verdict_columns,
)
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.options import IGNORE, RATERS
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.structure import PLACE
from frameworks.exchange.reading.table import plain, read_table

_ID_FROM_TEXT = "id from the text"


def recognise(file: RatingsFile, framework: str) -> None:
    """Work out what each column of a ratings file holds, and record it in `file`.

    Raise `BadFile` with a question for the user if a column is in doubt.
    """
    study = next(iter(file.named("study")), None)
    of_studies = columns.keep_one_study(file.table, study, file.lookup.study.slug, file.options)
    if file.options.generate_ids and not file.ids:
        _add_ids_from_texts(file)
    if has_pairs := file.lookup.has_pairs:
        pair_columns.take(file)
    else:
        pair_columns.refuse_pairs(file)
    shape.flatten(file)
    _keep_block_of_paper(file, framework)
    file.reading.notes += [] if file.is_paper else of_studies

    answer_columns.take_dimensions(file)
    _take_usual(file, "kind", "pooled", "study", "turn", "dimension")
    _take_rater(file)
    _take_id(file)
    if has_pairs:
        pair_columns.require_both(file)
        verdict_columns.take(file)
    if not has_pairs and surveys.is_survey(file):
        file.answers = surveys.answer_columns(file)
        _name_respondents(file)
    else:
        _take_usual(file, "value", "quote", "quote_turn", "quote_start", "comment")
        _settle_id(file)
        _settle_rater(file)
        file.answers = answer_columns.find(file)
        if has_pairs:
            verdict_columns.refuse_other_meanings(file)
        questions.check_raters(file)
    file.marks = names.marks_in(file.table, file.names, file.free)
    questions.check_unused(file)


def _take_usual(file: RatingsFile, *meanings: str) -> None:
    """Find the column for each of these meanings, such as "turn", by its usual headers."""
    # If each dimension has its own column, then a column called `question` or `score` does not hold
    # the dimension or the rating. Skip those meanings.
    skipped = names.OF_LONG_FILES if file.places(*file.dimensions.keys) else ()
    usual = {meaning: names.USUAL[meaning] for meaning in meanings if meaning not in skipped}
    own = list(file.names)
    if "value" in usual and file.dimensions.is_open and file.likely_answers:
        # Rule out two kinds of column as the rating's value. One holds words, such as a free-text
        # `answer`, while other columns hold ratings. The other has a header like `empathy.score`,
        # which names a dimension.
        for at in file.named(usual["value"]):
            is_field = "." in file.header(at) and not file.places("dimension")
            own[at] = set() if is_field or not file.holds_answers(at) else own[at]
    columns.by_usual_name(file.table, own, usual, file.taken)


def _take_rater(file: RatingsFile) -> None:
    """Find the column that names the rater by its header, preferring one that is filled in."""
    named = file.named(names.USUAL["rater"])
    filled = [at for at in named if set(map(plain, file.values(at).counts)) - {"anonymous"}]
    # Skip an empty email column: survey tools export one even for an anonymous survey.
    usable = filled or [at for at in named if "mail" not in plain(file.header(at))]
    own = [found if at in usable else set() for at, found in enumerate(file.names)]
    columns.by_usual_name(file.table, own, {"rater": names.USUAL["rater"]}, file.taken)


def _take_id(file: RatingsFile) -> None:
    """Find the column of conversation ids by its header, preferring one whose values can be ids."""
    aliases = names.USUAL[ID].split()
    if file.has_study and file.named("annotationid"):
        aliases.remove("id")  # In a Label Studio export, `id` is the task, not the conversation.
    named = [] if file.ids else list(filter(None, map(file.named, aliases)))
    if named := [own for own in named if file.can_be_id(own[0])] or named:
        file.taken[columns.only_column(file.table, named[0], ID)] = ID


def _settle_id(file: RatingsFile) -> None:
    """Check the column of conversation ids, unless it is already certain.

    If there is no such column, try to identify the conversations another way, and then ask the
    user.
    """
    if file.lookup.has_pairs or file.certain.intersection(file.ids):
        return
    if not file.has_study:
        _find_id_without_study(file)
    elif file.lookup.take_context_and_system(file.table, file.names, file.taken):
        return
    questions.check_id(file)


def _find_id_without_study(file: RatingsFile) -> None:
    """Find the id column for `attune score`, which has no study whose ids it could look for.

    Prefer a column with a header like `sample_id`. Next, try a column with a different value in
    every row. As a last resort, use row numbers as ids.
    """
    for at in file.ids:
        if file.names[at] & names.VAGUE_IDS and not file.can_be_id(at) and file.codes:
            del file.taken[at]
    if file.ids:
        return
    has_raters, answers = file.places("rater") or file.others, file.likely_answers
    found = [at for at in file.unexplained if file.names_an_id(at) and file.can_be_id(at)]
    if not (found or has_raters):
        # Next to raters' columns like `r1` and `r2`, a single column that counts 1, 2, 3 holds the
        # conversations' numbers, not ratings.
        odd = [at for at in answers if not names.is_rater_code(file.header(at))]
        counters = [at for at in odd if len(odd) == 1 < len(answers) and file.values(at).run]
        found = [at for at in (*file.codes, *counters) if file.values(at).is_unique][:1]
    if len(found) == 1:
        file.taken[found[0]] = ID
    elif file.options.by_position or not has_raters:
        # Number the empty rows too, so that the rows of different files stay aligned.
        below = (line for line, _ in file.table.grid.lines() if line > file.table.header_end)
        positions = {line: f"row {at}" for at, line in enumerate(below, 1)}
        file.add_column(ID, lambda line, cells: positions[line])


def _settle_rater(file: RatingsFile) -> None:
    """Check the column of raters' names, if it was guessed from its header.

    If there is no such column but each list item or row is a different rater's, number the raters.
    """
    # If the user says that a list's items are raters, they are numbered like any unnamed raters.
    said = [at for at in file.places("rater") if file.header(at) == PLACE]
    file.taken |= dict.fromkeys(said, PLACE)
    if named := file.places("rater"):
        at = named[0]
        is_one_each = file.distinct(*file.full_id, at) == file.distinct(*file.full_id)
        if at in file.certain or len(file.values(at).counts) < 2 or not is_one_each:
            return
        if not (file.has_study or file.others) and file.holds_answers(at):
            # Despite a header like `judge`, the column holds ratings, not names.
            del file.taken[at]
        elif file.names[at] & names.ANY_USER:
            doubt = "a conversation has one such user, who may be the one who chatted."
            more = "Or name the rater with --rater NAME."
            questions.ask(file, [] if file.options.rater else [at], doubt, "rater", more=more)
            file.taken[at] = IGNORE
    elif (in_list := file.places(PLACE)) and file.repeats(*file.subject):
        if not said:
            questions.check_list(file, in_list[-1])
        _number_raters(file, lambda line, cells: cells[in_list[-1]], "by their place in the row")
    elif file.options.repeats == RATERS:
        seen, numbers, subject = Counter[tuple[str, ...]](), {}, file.subject
        for line, cells in file.table.rows(Problems()):
            seen[key := tuple(cells[at].strip() for at in subject)] += 1
            numbers[line] = seen[key]
        _number_raters(file, lambda line, cells: numbers[line], "by the order of their rows")


def _name_respondents(file: RatingsFile) -> None:
    """Name a survey's raters, if no column is known to name them.

    Use a column with a different value in every row. If there is none, number the raters by row.
    """
    if file.places("rater"):
        return
    codes = [at for at in file.codes if not file.values(at).is_numeric]
    for at in (*file.named(names.PERHAPS_RATER), *file.response_ids, *codes):
        if at in file.free and file.values(at).is_unique and not file.options.rater:
            file.taken[at] = "rater"
            return
    lines = dict.fromkeys(line for line, _ in file.table.rows(Problems()))
    if len(numbers := {line: at for at, line in enumerate(lines, 1)}) > 1:
        _number_raters(file, lambda line, cells: numbers[line], "by their row")


def _number_raters(file: RatingsFile, number: Callable[[int, list[str]], object], how: str) -> None:
    name, file.numbers_raters = file.options.rater or file.name_by_file, True
    file.add_column("rater", lambda line, cells: f"{name} {number(line, cells)}")
    file.reading.notes.append(f"no column names the raters, so they are numbered {how}.")


def _keep_block_of_paper(file: RatingsFile, framework: str) -> None:
    """If this is the published study's combined file, keep only one framework's columns.

    That file has a block of columns for each of four rating frameworks, side by side.
    """
    header, id_names = file.table.header, published_names.ID_COLUMNS
    if id_names.get(framework) in header and "annotation_method" in header:
        start = header.index(id_names[framework])
        later = (at for at, name in enumerate(header) if at > start and name in id_names.values())
        block = range(start, next(later, len(header)))
        file.taken |= {at: IGNORE for at in range(len(header)) if at not in block} | {start: ID}
        file.is_paper = True


def _add_ids_from_texts(file: RatingsFile) -> None:
    """Add an id column, by hashing each row's text as `--generate-ids` does for conversations.

    The ids then match those that were made when the same file was imported as conversations.
    """
    study, given = file.lookup.study, file.options
    _, earlier = remembered.latest(study, "conversations", [file.table])
    options = replace(
        given,
        columns=earlier.get("columns", {}),
        speakers=earlier.get("speakers", {}) | given.speakers,
        turn_separator=given.turn_separator or earlier.get("turn_separator", ""),
        first_speaker=given.first_speaker or earlier.get("first_speaker", ""),
    )
    table = read_table(file.table.file, options, layout.knows)
    layout.recognise(reading := FileReading(table), options)
    parser = Parser(table, reading.meanings, Speakers(options))
    parser.parse(study.slug, options, problems := Problems())
    if problems:
        raise BadFile(problems)
    if list(reading.meanings.values()).count("reply") > 1:
        raise file.refusal("a row has several replies, so its texts give no single id.")
    file.table.add_column(_ID_FROM_TEXT, lambda line, cells: parser.ids_by_line.get(line, ""))
    texts = [at for at, own in reading.meanings.items() if own not in (columns.METADATA, IGNORE)]
    file.made |= {table.header[at]: "the text that gives the id" for at in texts}
    file.made[_ID_FROM_TEXT] = ID
    file.refresh()
