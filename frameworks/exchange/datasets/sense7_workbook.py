"""Reading the workbook of SENSE-7's authors: a sheet of tasks (chats), and one of messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from typing import Any

from django.conf import settings

from frameworks.exchange.imports.columns import clean_id
from frameworks.exchange.imports.ratings.values import GAP, read_value
from frameworks.exchange.options import Options
from frameworks.exchange.problems import MOST_PROBLEMS, BadCell, BadFile, Problems
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.column_values import GAPS
from frameworks.exchange.reading.file import File, Line
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.table import grids_in, plain, read_table
from frameworks.llm import assistants
from frameworks.models import WHOLE, Allocation, Dimension, Role, Turn, match_key, rating_writes
from frameworks.models.chat import PARTICIPANT
from frameworks.refusal import Refusal
from frameworks.storable import storable
from frameworks.studies import raters
from frameworks.studies.fields import group_key
from frameworks.studies.systems import SYSTEM
from frameworks.wording import counted, listed, quoted

# Maps a column's header, without case or punctuation, to the key of the built-in questionnaire item
# that the column answers.
ITEMS = {
    "pretaskchoice": "topic",
    "pretaskimportance": "importance",
    "pretaskdesiredempathy": "empathy_wanted",
    "posttaskexperiencesuccessful": "success",
    "posttaskexperienceengaged": "engagement",
    "posttaskexperiencepositiveinteraction": "positive_interaction",
    "posttaskexperienceuseagain": "use_again",
}
_ROLES = {"user": Role.SEEKER.value, "assistant": Role.SUPPORTER.value}
_NO_ANSWER = {*GAPS, "n/a", "unknown"}
_OF_THE_WHOLE = "posttaskempathy"
_MOST_CELLS = 5_000_000  # A whole sheet is held in memory, so its size is limited.
# The authors' README gives the words for each scale's ends. The middle words are the usual ones.
_SCALES_IN_WORDS = (
    "strongly disagree, disagree, neutral/neither agree nor disagree, agree, strongly agree",
    "strongly disagree, somewhat disagree, neutral/neither agree nor disagree, somewhat agree, "
    "strongly agree",
    "not at all important, slightly important, moderately important/somewhat important, "
    "very important, extremely important",
    "minimal empathy, moderate empathy, high empathy",
)


@dataclass
class Task:
    key: str
    participant: str
    assistant: str
    row: int
    arrival: int  # participants are numbered from 1, in the order in which they first appear
    cells: dict[str, tuple[str, int]]  # by questionnaire item: the answer's text and its column
    ratings: rating_writes.Answers
    # Keyed by when the questionnaire is asked (before or after the chat), and then by item.
    answers: dict[str, dict[str, Any]] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    @property
    def comment(self) -> str:
        return "\n".join(self.comments)

    @property
    def metadata(self) -> dict[str, str]:
        return {SYSTEM: self.assistant, PARTICIPANT: str(Allocation(number=self.arrival))}


class Sheet:
    def __init__(self, file: File, name: str, required: list[str], problems: Problems) -> None:
        wanted = set(map(plain, required))
        self.table = read_table(file, Options(sheet=name), lambda header: plain(header) in wanted)
        self.problems = problems
        self.columns = {plain(header): at for at, header in enumerate(self.table.header) if header}
        if missing := [one for one in required if plain(one) not in self.columns]:
            raise file.fault(f"the sheet {name} has no column {listed(missing)}.")
        named = [plain(header) for header in self.table.header if header]
        if twice := [one for one in self.table.header if one and named.count(plain(one)) > 1]:
            raise file.fault(f"the sheet {name} has the column {twice[0]} twice.")
        self._used = wanted
        self._value_in = cache(_value_in)
        most = _MOST_CELLS // len(self.table.header)
        self.rows = [(n, storable(row)) for n, row in islice(self.table.rows(problems), most + 1)]
        if len(self.rows) > most:
            raise file.fault(f"the sheet {name} has more than {_MOST_CELLS:,} cells.")

    def use(self, name: str) -> int | None:
        """Return the index of an optional column, or None. Mark the column as used."""
        self._used.add(name)
        return self.columns.get(name)

    def put_numbers_for_words(self, column: int) -> None:
        """Replace a column's words, such as “agree”, with their numbers on a scale.

        Of the known scales, use the one that contains most of the column's words.
        """
        words = {plain(cells[column]) for _, cells in self.rows}
        scales = map(_points_by_word, _SCALES_IN_WORDS)
        points = max(scales, key=lambda one: len(words & one.keys()))
        for _, cells in self.rows:
            cells[column] = points.get(plain(cells[column]), cells[column])

    @contextmanager
    def at(self, row: int, column: int) -> Iterator[None]:
        """Record any fault that is raised inside as a problem of this cell, and carry on."""
        try:
            yield
        except (BadCell, Refusal) as fault:
            # Drop the message's closing advice (“If it ...”). It suggests an option that only the
            # `import_ratings` command has.
            message = str(fault).partition(" If it ")[0]
            problem = self.table.problem(message, row, column)
            self.problems.add(
                replace(problem, file=f"{problem.file}, sheet {self.table.grid.sheet}")
            )
            if len(self.problems) >= MOST_PROBLEMS:
                raise BadFile(self.problems) from None

    def filled(
        self, row: int, cells: list[str], name: str, clean: Callable[[str], str] = str
    ) -> str:
        with self.at(row, self.columns[name]):
            if not cells[self.columns[name]].strip():
                raise BadCell("it is empty.")
            return clean(clean_id(self.table, [cells[self.columns[name]]]))
        return ""

    def ratings(
        self, row: int, cells: list[str], columns: dict[int, Dimension], turn: int
    ) -> rating_writes.Answers:
        found = {}
        for at, dimension in columns.items():
            with self.at(row, at):
                if (value := self._value_in(cells[at], dimension)) is not GAP:
                    found[dimension.pk, turn] = value
        return found

    @property
    def unused(self) -> list[str]:
        return [
            self.table.header[at] for name, at in self.columns.items() if name not in self._used
        ]


def _value_in(cell: str, dimension: Dimension) -> float | None:
    return read_value("N/A" if plain(cell) == "unknown" else cell, dimension, Options())


def _points_by_word(scale: str) -> dict[str, str]:
    points = enumerate(scale.split(", "), 1)
    return {plain(word): str(point) for point, words in points for word in words.split("/")}


class Workbook:
    def __init__(self, file: File, dimensions: list[Dimension]) -> None:
        self.problems = Problems()
        self.tasks: dict[str, Task] = {}
        self.notes: list[str] = []
        if not file.content.startswith(b"PK\x03\x04"):
            raise file.fault("it is not an XLSX workbook.")
        sheets = {plain(grid.sheet): grid.sheet for grid in grids_in(file, Options())[0]}
        if not {"tasks", "messages"} <= sheets.keys():
            has = listed(sheets.values())
            raise file.fault(f"it needs the sheets Tasks and Messages, and has {has}.")
        columns = ["TaskId", "PID", "Model"]
        self.task_sheet = Sheet(file, sheets.pop("tasks"), columns, self.problems)
        columns = ["TaskId", "MessageId", "Role", "Content"]
        messages = Sheet(file, sheets.pop("messages"), columns, self.problems)
        self._read_tasks([one for one in dimensions if one.is_of_whole])
        self._read_messages(messages, [one for one in dimensions if one.is_of_turns])
        if not self.tasks:
            raise file.fault("the sheet Tasks has no rows.")
        self._check_limits()
        self._note_oddities()
        if sheets:
            self.notes.append(f"Sheets not used: {listed(sheets.values(), 100)}.")
        for sheet in (self.task_sheet, messages):
            if sheet.unused:
                name = sheet.table.grid.sheet
                self.notes.append(f"Columns of {name} not used: {listed(sheet.unused, 2000)}.")

    def check(self) -> None:
        if self.problems:
            raise BadFile(self.problems)

    def _check_limits(self) -> None:
        most = settings.ATTUNE_MAX_COMMENT_LENGTH
        for task in self.tasks.values():
            with self.task_sheet.at(task.row, self.task_sheet.columns["taskid"]):
                if fault := limits.broken_by(task.turns, task.metadata):
                    raise BadCell(f"the chat {quoted(task.key)} {fault}.")
                if len(task.comment) > most:
                    raise BadCell(
                        f"the comments on {quoted(task.key)} are over {most:,} characters long "
                        "(ATTUNE_MAX_COMMENT_LENGTH)."
                    )

    def _note_oddities(self) -> None:
        if empty := [key for key, task in self.tasks.items() if not task.turns]:
            self.notes.append(
                f"Warning: there is no message for {counted(len(empty), 'task')} "
                f"({listed(empty, 5)}). Their ratings of the whole are kept."
            )
        first = {task.participant: task.assistant for task in reversed(self.tasks.values())}
        if mixed := {
            task.participant: None
            for task in self.tasks.values()
            if task.assistant != first[task.participant]
        }:
            self.notes.append(
                f"Warning: more than one Model is given for {listed(mixed, 5)}. Each chat keeps "
                "its own, and the participant is counted under their first."
            )

    def _read_tasks(self, dimensions: list[Dimension]) -> None:
        sheet = self.task_sheet
        rated = self._rated_columns(sheet, _OF_THE_WHOLE, dimensions)
        answered = {item: at for name, item in ITEMS.items() if (at := sheet.use(name)) is not None}
        for column in (*rated, *(at for item, at in answered.items() if item != "topic")):
            sheet.put_numbers_for_words(column)
        people: dict[str, tuple[str, int]] = {}  # each participant's first spelling and number
        models: dict[str, str] = {}
        for row, cells in sheet.rows:
            key = sheet.filled(row, cells, "taskid")
            name = sheet.filled(row, cells, "pid", raters.clean_name)
            name, arrival = people.setdefault(group_key(name), (name, len(people) + 1))
            model = sheet.filled(row, cells, "model", assistants.clean_name)
            model = models.setdefault(group_key(model), model)
            with sheet.at(row, sheet.columns["taskid"]):
                if key and (first := self.tasks.get(match_key(key))):
                    raise BadCell(f"{quoted(key)} is also on row {first.row}.")
            answers = {
                item: (cells[at].strip(), at)
                for item, at in answered.items()
                if cells[at].strip().casefold() not in _NO_ANSWER
            }
            ratings = sheet.ratings(row, cells, rated, WHOLE)
            self.tasks[match_key(key)] = Task(key, name, model, row, arrival, answers, ratings)

    def _read_messages(self, sheet: Sheet, dimensions: list[Dimension]) -> None:
        rated, comment = self._rated_columns(sheet, "", dimensions), sheet.use("comment")
        failed, empty, ratings_of_empty, unknown = 0, 0, 0, []
        for row, cells in _in_order(sheet):
            key, role = sheet.filled(row, cells, "taskid"), plain(cells[sheet.columns["role"]])
            if (task := self.tasks.get(match_key(key))) is None:
                unknown.append(key)
                continue
            turn, text = len(task.turns) + 1, cells[sheet.columns["content"]]
            if comment is not None and cells[comment].strip():
                is_turn = role != "error" and text.strip()
                place = f"Turn {turn}" if is_turn else "On a message that is left out"
                task.comments.append(f"{place}: {cells[comment].strip()}")
            if role == "error":
                failed += 1
                continue
            ratings = sheet.ratings(row, cells, rated, turn)
            if not text.strip():  # The authors' script calls such a message “pending”.
                empty += 1
                ratings_of_empty += len(ratings)
                continue
            with sheet.at(row, sheet.columns["role"]):
                if role not in _ROLES:
                    raise BadCell(f"{quoted(role)} is not user, assistant or error.")
                if role == "assistant":
                    task.ratings |= ratings
                elif any(value is not None for value in ratings.values()):
                    raise BadCell("this row has ratings, but is not the assistant's.")
                task.turns.append(Turn(role=_ROLES[role], text=text))
        if failed:
            self.notes.append(
                f"Left out, as no turn: {counted(failed, 'row')} whose Role is error."
            )
        if empty:
            self.notes.append(
                f"Left out, as no turn: {counted(empty, 'row')} whose Content is empty, "
                f"with {counted(ratings_of_empty, 'rating')}."
            )
        if unknown:
            self.notes.append(
                f"Left out: {counted(len(unknown), 'message')} whose TaskId is not in Tasks "
                f"({listed(dict.fromkeys(unknown), 5)})."
            )

    def _rated_columns(
        self, sheet: Sheet, prefix: str, dimensions: list[Dimension]
    ) -> dict[int, Dimension]:
        """Find each dimension's column by its first word, as in PostTaskEmpathy_Affective."""
        found = {}
        for dimension in dimensions:
            word = dimension.key.partition("_")[0]
            starts = (prefix + word, f"{prefix}empathy{word}")
            names = [name for name in sheet.columns if name.startswith(starts)]
            if len(names) == 1 or prefix + word in names:
                sheet.use(name := min(names, key=len))
                found[sheet.columns[name]] = dimension
        if missing := [one.key for one in dimensions if one not in found.values()]:
            name = sheet.table.grid.sheet
            self.notes.append(f"Warning: no column of {name} was found for {listed(missing)}.")
        return found


def _in_order(messages: Sheet) -> list[Line]:
    """Sort the messages by MessageId, since the sheet may have been sorted by anything."""
    at, found = messages.columns["messageid"], dict[tuple[str, float], Line]()
    for row, cells in messages.rows:
        with messages.at(row, at):
            if (number := number_in(cells[at])) is None:
                raise BadCell(f"{quoted(cells[at])} is not a number, so it gives no order.")
            if (place := (cells[messages.columns["taskid"]].strip(), number)) in found:
                raise BadCell(f"this message of its task is also on row {found[place][0]}.")
            found[place] = row, cells
    return [found[place] for place in sorted(found)]
