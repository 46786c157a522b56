"""Reading the rows of a ratings file, and checking every cell."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter

from django.conf import settings

from frameworks.exchange.datasets import published_names
from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.answers_seen import AnswersSeen
from frameworks.exchange.imports.ratings.conversation_lookup import (
    ErasedConversation,
    UnknownConversation,
)
from frameworks.exchange.imports.ratings.preferences import Preferences
from frameworks.exchange.imports.ratings.ratings_file import AnswerColumn, RatingsFile
from frameworks.exchange.imports.ratings.values import GAP, OffScale, read_value
from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadCell, Problems
from frameworks.exchange.reading.column_values import GAPS
from frameworks.exchange.reading.file import Line
from frameworks.exchange.reading.numbers import whole_number_in
from frameworks.exchange.reading.structure import fields_in
from frameworks.exchange.reading.table import plain
from frameworks.models import GOLD, WHOLE, Dimension, Kind, Role
from frameworks.models.question_types import Preference
from frameworks.models.rating_writes import Answers, Question
from frameworks.refusal import Refusal
from frameworks.storable import is_storable
from frameworks.studies.pairs import Found
from frameworks.studies.raters import clean_name
from frameworks.wording import listed, quoted

SubmissionKey = tuple[str, int]  # the rater's name, and the conversation
Key = tuple[SubmissionKey, Question]
# A quote's text, and its turn and start offset if the file gives them.
Quoted = tuple[str, tuple[int, int] | None]

_KINDS = {kind: kind for kind in Kind.values} | {"experts": "expert", "model": "llm", "ai": "llm"}
_ROLES = Role.values
_TRUE = {"true", "1", "yes"}
_FROM_PAPER = {method: name for name, method in published_names.METHODS.items()}
_ERASED, _WITHDRAWN = "erased rater's rating", "erased conversation's rating"

TAKES_NO_RATINGS = (
    "{} is a pool, kept at the mean of other raters. Give these ratings another name."
)


class Parsed:
    """The ratings, quotes and comments that the files hold for one study."""

    def __init__(self) -> None:
        self.submissions: defaultdict[SubmissionKey, Answers] = defaultdict(dict)
        self.quotes: defaultdict[Key, list[Quoted]] = defaultdict(list)
        self.comments: dict[SubmissionKey, str] = {}
        self.sides: dict[SubmissionKey, bool | None] = {}  # see `Submission.is_swapped`
        self.kinds: dict[str, str] = {}
        self.pooled: set[str] = set()
        self.problems = Problems()

    def discard(self, key: Key) -> None:
        """Remove a rating with its quotes, and its submission if that has no other rating."""
        submission, question = key
        del self.submissions[submission][question]
        self.quotes.pop(key, None)
        if not self.submissions[submission]:
            del self.submissions[submission]

    def add_side(self, submission: SubmissionKey, is_swapped: bool | None) -> None:
        """Record a pair's side. It is unknown if its rows have both orders."""
        if is_swapped is not None and self.sides.setdefault(submission, is_swapped) != is_swapped:
            self.sides[submission] = None

    def move_pairs(self, moved: Mapping[int, Found]) -> None:
        """Refer to pairs by the keys that they are stored under, and in their stored order."""
        for (name, pair), answers in self.submissions.items():
            if pair in moved and moved[pair].is_turned:
                answers |= {q: Preference.turned(v) for q, v in answers.items() if v is not None}
                if (side := self.sides.get((name, pair))) is not None:
                    self.sides[name, pair] = not side

        def new(key: SubmissionKey) -> SubmissionKey:
            return (key[0], moved[key[1]].pk) if key[1] in moved else key

        self.submissions = defaultdict(dict, {new(k): own for k, own in self.submissions.items()})
        self.comments = {new(key): text for key, text in self.comments.items()}
        self.sides = {new(key): side for key, side in self.sides.items()}

    def add_comment(self, submission: SubmissionKey, text: str) -> None:
        """Add a comment unless it is already there, since a file may repeat it on several rows."""
        earlier = self.comments.setdefault(submission, text)
        if text != earlier and text not in earlier.split("\n"):
            self.comments[submission] = _within_limit(f"{earlier}\n{text}")


Answer = tuple[SubmissionKey, Question, float | None, list[Quoted] | None]


class Parser:
    """Reads the rows of one ratings file.

    It caches what each distinct cell means, so that a million rows cost little more than look-ups.
    """

    def __init__(self, file: RatingsFile) -> None:
        self.file, self.table, self._options = file, file.table, (options := file.options)
        self._dimensions, self._lookup = file.dimensions, file.lookup
        self._seen, self.left_out = AnswersSeen(file), Counter[str]()
        self._problems = Problems()
        self._given_name = "" if file.numbers_raters else options.rater
        self._rater_names = {old.strip(): new for old, new in options.rater_names.items()}
        self._dimension_names = {plain(old): new for old, new in options.dimension_names.items()}
        self.names_in_file: dict[str, None] = {}
        single = (meaning for meaning in names.USUAL if meaning not in (ID, "value"))
        self._at = at = {one: columns.place_of(file.taken, one, self.table) for one in single}
        at |= {one: next(iter(file.places(one)), None) for one in (names.VERSUS, names.LEFT)}
        self._preferences = Preferences(file) if file.lookup.has_pairs else None
        at[ID] = next(iter(file.ids), None)
        has_own_columns = None not in (at["study"], at["rater"], at["kind"])
        self._is_export = (has_own_columns or file.is_paper) and not options.rater
        self._marks = list(file.marks.items())
        self._source = _picker([at["study"]])
        self._ids = _picker(file.full_id)
        self._who = _picker([at["rater"], at["kind"], at["pooled"]])
        self._what = _picker([at["dimension"], at["turn"]])
        self._place = _picker([at["quote_turn"], at["quote_start"]])
        self._rater = cache(self._read_rater)
        self._conversation = cache(self._read_conversation)
        self._is_erased = cache(file.lookup.is_erased)
        self._answer = cache(self._read_answer)

    @property
    def holds_taken_back(self) -> bool:
        """Whether the file has data of an erased rater or conversation, which is not shown."""
        return _ERASED in self.left_out or _WITHDRAWN in self.left_out

    def answers(self, parsed: Parsed) -> Iterator[tuple[int, list[Answer]]]:
        """Yield each row's line and ratings, and add comments, kinds and problems to `parsed`."""
        self._problems, last = Problems(), deque[Line](maxlen=4)
        for number, cells in self.table.rows(self._problems):
            last.append((number, cells))
            yield number, self._row(number, cells, parsed)
        parsed.problems.absorb(self._seen.check(self._problems, last))

    def _row(self, number: int, cells: list[str], parsed: Parsed) -> list[Answer]:
        """Return the row's ratings, and add its comment and problems to `parsed`."""
        for at, (marks, reason) in self._marks:
            if plain(cells[at]) in marks:
                self.left_out[f"{reason} row"] += 1
                return []
        found: list[Answer] = []
        submission, what = None, self._what(cells)
        try:
            for column in self.file.answers:
                if not (cell := cells[column.at]):
                    continue
                try:
                    question, value, roles = self._answer(column, what, cell)
                except BadCell as fault:
                    self._report(fault, number, column.at)
                    if isinstance(fault, OffScale):
                        self._seen.add_off_scale(fault, number, column.at)
                    continue
                if value is GAP:
                    continue
                if submission is None or column.rater or column.conversation:
                    submission = self._submission_key(cells, column, parsed)
                if isinstance(submission, str):
                    self.left_out[submission] += 1
                    continue
                if self._preferences and value is not None:
                    found += self._preference(number, cells, column, (submission, question), parsed)
                    continue
                if question[1] and not self._lookup.is_spoken_by(submission[1], question[1], roles):
                    if value is None:  # "N/A" only confirms that the question was not asked.
                        continue
                    dimension = self._dimensions.with_pk(question[0])
                    self._lookup.check_turn(submission[1], question[1], dimension)
                quotes = None if column.quotes_at is None else self._quotes(cells, column.quotes_at)
                found.append((submission, question, value, quotes))
            if (at_comment := self._at["comment"]) is not None and cells[at_comment].strip():
                if submission is None and not self.file.answers:
                    submission = self._submission_key(cells, AnswerColumn(at_comment), parsed)
                if submission is None:
                    self.left_out["unrated row's comment"] += 1
                elif not isinstance(submission, str):
                    parsed.add_comment(submission, self._free_text(cells[at_comment]))
        except BadCell as fault:
            if isinstance(fault, UnknownConversation) and self._options.skip_unknown:
                self.left_out["unknown conversation's row"] += 1
            else:
                self._report(fault, number)
        return found

    def _preference(
        self, number: int, cells: list[str], column: AnswerColumn, key: Key, parsed: Parsed
    ) -> list[Answer]:
        """Read an answer that depends on its row's two conversations, and record the row's side."""
        assert self._preferences
        (name, _), dimension = key[0], self._dimensions.with_pk(key[1][0])
        stored_kind, was_pooled = self._lookup.kinds.get(name, ("", False))
        kind = self._options.kind or parsed.kinds.get(name) or stored_kind
        is_mean = kind == Kind.LLM or self._options.pooled or name in parsed.pooled or was_pooled
        try:
            parsed.add_side(key[0], self._preferences.is_swapped(cells))
            return [(*key, self._preferences.value(cells, column.at, dimension, is_mean), None)]
        except BadCell as fault:
            self._report(fault, number, column.at)
            return []

    def _report(self, fault: BadCell, number: int, at: int | None = None) -> None:
        at = self._at.get(fault.about, at)
        self._problems.add(self.table.problem(str(fault), number, at, fault.asks))

    def _submission_key(
        self, cells: list[str], column: AnswerColumn, parsed: Parsed
    ) -> SubmissionKey | str:
        """Return the rating's rater and conversation, or the reason why it is left out."""
        name, kind, pooled = self._rater(column.rater, self._who(cells))
        if name == GOLD:
            return "gold value"
        if name in self._lookup.live_pools:
            if self._is_export:
                return "live pool's value"
            raise BadCell(TAKES_NO_RATINGS.format(name), about="rater")
        if self._is_erased(name, *self._source(cells)):
            return _ERASED
        if kind and parsed.kinds.setdefault(name, kind) != kind:
            raise BadCell(f"{name} is of kind {kind} here, but {parsed.kinds[name]} further up.")
        if pooled:
            parsed.pooled.add(name)
        ids = (column.conversation,) if column.conversation else self._ids(cells)
        try:
            return name, self._conversation(ids)
        except ErasedConversation:
            return _WITHDRAWN
        except UnknownConversation:
            if column.conversation and self._options.skip_unknown:
                return "unknown conversation's rating"
            raise

    def _read_rater(self, heading: str | None, cells: tuple[str, ...]) -> tuple[str, str, bool]:
        """Return the rater's name and kind, and whether the values are means of several people.

        `heading` is the rater's name from the column's header, in a file with a column for each
        rater.
        """
        name, kind, pooled = (self.table.text(cell.strip()) for cell in cells)
        if heading or self._at["rater"] is None:
            name = heading or self._given_name or self.file.name_by_file
        name = self._rater_names.get(name.strip(), name)
        if self.file.is_paper:
            name = _FROM_PAPER.get(name, name)
            kind, pooled = published_names.KINDS.get(name, ""), str(name == published_names.POOLED)
        if GOLD in (name.strip().casefold(), kind.casefold()):
            return GOLD, "", False
        if not (name or self._given_name):
            raise BadCell("the rater's name is empty.", about="rater")
        self.names_in_file[name] = None
        if kind and plain(kind) not in _KINDS and not self._options.kind:
            raise BadCell(
                f"the kind {quoted(kind)} is not one of {listed(Kind.values)}. "
                "Set one for the whole file with --kind.",
                ("kind", ""),
                about="kind",
            )
        try:
            name = clean_name(self._given_name or name)
        except Refusal as refusal:
            raise BadCell(str(refusal), about="rater") from refusal
        return name, _KINDS.get(plain(kind), ""), plain(pooled) in _TRUE

    def _read_conversation(self, cells: tuple[str, ...]) -> int:
        try:
            if self._preferences:
                return self._preferences.pair(cells).pk
            return self._lookup.find(self._lookup.id_in(self.table, cells))
        except BadCell as fault:
            fault.about = fault.about or ID
            raise

    def _read_answer(
        self, column: AnswerColumn, what: tuple[str, ...], cell: str
    ) -> tuple[Question, float | None, Sequence[str]]:
        """Return the (dimension, turn) that a cell rates, the rating, and the roles it is asked of.

        `what` holds the row's cells that name the dimension and the turn.
        """
        name = self._dimension_names.get(plain(what[0]), what[0])
        if column.dimension is None and name == IGNORE:
            return (0, WHOLE), GAP, ()
        if (dimension := column.dimension or self._dimensions.adopt(name)) is None:
            if not name.strip():
                pair = f"{self.file.header(self._at['dimension'] or 0)}="
                advice = f'Fill it in, or leave such rows out with --leave-out "{pair}".'
                raise BadCell(f"no dimension is named. {advice}", ("leave_out", pair), "dimension")
            raise BadCell(
                f"the dimension {quoted(name)} is not one of "
                f"{listed(d.key for d in self._dimensions.all)}. Say which it is with "
                f'--dimension-name "{what[0].strip()[:60]}=KEY", or ={IGNORE} to leave it out.',
                ("dimension_names", what[0].strip()),
                about="dimension",
            )
        if (fields := fields_in(cell)) and not self.file.is_answer(cell):
            key = dimension.key if column.dimension and self._dimensions.keys else "value"
            raise BadCell(
                f"it holds a record with the fields {listed(map(quoted, fields))}. Name the one "
                f'that is the rating with --column "{self.file.header(column.at)}.FIELD={key}".',
                columns.ASK_COLUMNS,
            )
        self._dimensions.learn(cell, dimension, self.file)
        if self._preferences:
            value = self._preferences.presence(cell, dimension)
        else:
            value = read_value(cell, dimension, self._options, self._dimensions.all)
            self._seen.add(cell, dimension, value)
        if value is GAP:
            return (dimension.pk, WHOLE), GAP, ()
        roles = tuple(filter(dimension.is_asked_of, _ROLES))
        return (dimension.pk, _read_turn(what[1], dimension)), value, roles

    def _quotes(self, cells: list[str], at: int) -> list[Quoted]:
        if not cells[at].strip():
            return []
        # The EPITOME data set calls its quotes rationales, and joins several with a vertical bar.
        is_joined = self.table.header[at].casefold().startswith("rationales")
        parts = cells[at].split("|") if is_joined else [cells[at]]
        turn, start = map(whole_number_in, self._place(cells))
        place = (turn, start) if turn and start is not None and start >= 0 else None
        return [(self._free_text(part).strip(), place) for part in parts if part.strip()]

    def _free_text(self, cell: str) -> str:
        return self.table.text(_within_limit(cell))


def _within_limit(text: str) -> str:
    if len(text) > (most := settings.ATTUNE_MAX_COMMENT_LENGTH) or not is_storable(text):
        raise BadCell(
            f"a comment or quote must be text of at most {most:,} characters "
            "(ATTUNE_MAX_COMMENT_LENGTH)."
        )
    return text


def _picker(places: Sequence[int | None]) -> Callable[[list[str]], tuple[str, ...]]:
    """Make a fast function that takes these cells from a row. A missing column gives empty text."""
    if len(places) > 1 and None not in places:
        return itemgetter(*places)
    return lambda cells: tuple(["" if at is None else cells[at] for at in places])


def _read_turn(cell: str, dimension: Dimension) -> int:
    is_whole = cell.strip().casefold() in GAPS
    turn = WHOLE if is_whole else whole_number_in(cell)
    if turn is None or (turn < 1 and not is_whole):
        raise BadCell(f"{quoted(cell)} is not a turn. Turns count from 1; empty is the whole.")
    if turn > (most := settings.ATTUNE_MAX_TURNS):
        raise BadCell(f"a conversation has at most {most:,} turns (ATTUNE_MAX_TURNS).")
    if turn and dimension.asked_of == Dimension.AskedOf.CONVERSATION:
        raise BadCell(f"{dimension.key} is asked of the whole conversation, not of one turn.")
    if not turn and dimension.asked_of == Dimension.AskedOf.TURN:
        raise BadCell(f"{dimension.key} is asked of each turn, but none is named.")
    return turn
