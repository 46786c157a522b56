"""Merging the ratings of one or more files, and checking that they agree with each other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.imports.ratings.dimensions import Dimensions
from frameworks.exchange.imports.ratings.layout import recognise
from frameworks.exchange.imports.ratings.parsing import Key, Parsed, Parser, Quoted
from frameworks.exchange.imports.ratings.ratings_file import RatingsFile
from frameworks.exchange.imports.ratings.values import shown
from frameworks.exchange.options import IGNORE, JOIN, RATERS, REPEATS, Options
from frameworks.exchange.problems import MOST_LISTED, Problem
from frameworks.exchange.reading.table import Table, plain
from frameworks.models.question_types import QuestionType
from frameworks.wording import counted, listed, quoted


class _Repeat(NamedTuple):
    """A repeated rating: an earlier row has the same rater, conversation, dimension and turn."""

    value: float | None
    quotes: list[Quoted]
    table: Table
    line: int


def _rules_for(answers: QuestionType, values: Sequence[float | None]) -> list[str]:
    """List the choices of --repeats that can make one rating of these differing values."""
    # “None of these” is stored as 0. Like “not applicable”, it contradicts a chosen option.
    can_join = answers.takes_several and all(values)
    return ["first", "last", *["mean"] * answers.has_mean, *[JOIN] * can_join, IGNORE]


class Collection:
    """The ratings of all the files that have been read so far."""

    def __init__(
        self, dimensions: Dimensions, lookup: ConversationLookup, options: Options
    ) -> None:
        self.parsed = Parsed()
        self.understood: list[FileReading] = []
        self.notes: list[str] = []
        self._dimensions, self._lookup, self._options = dimensions, lookup, options
        self._parsers: list[Parser] = []
        self._repeated: defaultdict[Key, list[_Repeat]] = defaultdict(list)

    def add(self, table: Table, framework: str, others: Sequence[Table] = ()) -> None:
        """Read one file's ratings into the collection.

        `framework` matters only for the published study's combined file, which has columns for
        several rating frameworks. It says which framework's columns to read.
        """
        self.understood.append(reading := FileReading(table))
        file = RatingsFile(reading, self._dimensions, self._lookup, self._options, others)
        recognise(file, framework)
        parser = Parser(file)
        parsed, has_ratings = self.parsed, False
        before = len(parsed.problems), len(parsed.comments)
        for number, row in parser.answers(parsed):
            for submission, question, value, quotes in row:
                answers, has_ratings = parsed.submissions[submission], True
                if question in answers:
                    self._add_again(
                        (submission, question), _Repeat(value, quotes or [], table, number)
                    )
                    continue
                answers[question] = value
                if quotes:
                    parsed.quotes[submission, question] = quotes
        reading.holds_taken_back = parser.holds_taken_back
        self._refuse_merged_raters(parser)
        left_out = listed(counted(count, what) for what, count in parser.left_out.items())
        if not has_ratings and before == (len(parsed.problems), len(parsed.comments)):
            besides = f", once {left_out} are left out" if left_out else ""
            parsed.problems.add(table.problem(f"it holds no ratings{besides}."))
        notes = [*([f"left out {left_out}."] if left_out else []), *reading.notes, *table.notes]
        self.notes += [f"{table.file.name}: {note}" for note in notes]
        self._parsers.append(parser)

    def _add_again(self, key: Key, given: _Repeat) -> None:
        first = self.parsed.submissions[key[0]][key[1]]
        if given.value != first or self._options.repeats == "mean" or key in self._repeated:
            self._repeated[key].append(given)
        elif given.quotes:
            self.parsed.quotes[key] += given.quotes

    def finish(self) -> None:
        tables = [understood.table for understood in self.understood]
        self.parsed.problems.absorb(columns.unmatched_mappings(tables, self._options))
        self.parsed.problems.add(*self._alike_raters())
        if unsettled := self._unsettled():
            self._ask_about_repeats(unsettled)
        elif count := sum(map(self._settle, self._repeated)):
            chosen = REPEATS[self._options.repeats].lower()
            self.notes.append(
                f"Rows disagree about {counted(count, 'rating')}. You chose to {chosen}."
            )

    def _unsettled(self) -> dict[Key, _Repeat]:
        """Find the ratings that --repeats does not settle, each with a row that disagrees."""
        types, found = {one.pk: one.answers for one in self._dimensions.all}, {}
        for (submission, question), later in self._repeated.items():
            first = self.parsed.submissions[submission][question]
            rules = _rules_for(types[question[0]], [first, *(one.value for one in later)])
            others = [one for one in later if one.value != first]
            if others and self._options.repeats not in rules:
                found[submission, question] = others[0]
        return found

    def _ask_about_repeats(self, repeated: Mapping[Key, _Repeat]) -> None:
        first = self.places(set(islice(repeated, MOST_LISTED)))
        are_named = all(parser.file.places("rater") for parser in self._parsers)
        unnamed = "" if are_named else f" If each row is another rater's, give --repeats {RATERS}."
        for key, (table, number) in first.items():
            other, dimension = repeated[key], self._dimensions.with_pk(key[1][0])
            both = self.parsed.submissions[key[0]][key[1]], other.value
            values = " and ".join(shown(value, dimension) for value in both)
            every = [*both, *(one.value for one in self._repeated[key])]
            *rules, last_rule = _rules_for(dimension.answers, every)
            advice = f"Remove one, or give --repeats with {', '.join(rules)} or {last_rule}."
            if JOIN in rules:
                advice += f" If each chosen option has its own row, {JOIN} keeps them all."
            if self._options.repeats == "mean":
                values += ", and options have no mean"
            place = f"{table.grid.unit}s {number} and {other.line}"
            # Both values come from a list in one row.
            if other.table is table and other.line == number:
                place = table.place(number)
            elif other.table is not table:
                there = f"{other.table.place(other.line)} of {other.table.file.name}"
                place = f"{table.place(number)}, and {there}"
            message = f"they disagree about {self.describe(key)}: {values}. {advice}{unnamed}"
            self.parsed.problems.add(Problem(message, table.file.name, place, asks=("repeats", "")))
        self.parsed.problems.count += len(repeated) - len(first)

    def _settle(self, key: Key) -> bool:
        """Resolve a rating that several rows give, by the rule that the user chose with --repeats.

        Return whether the rows had different values.
        """
        (submission, question), later, rule = key, self._repeated[key], self._options.repeats
        answers, quotes = self.parsed.submissions[submission], self.parsed.quotes
        values = [answers[question], *(one.value for one in later)]
        if rule == "last":
            answers[question], quotes[key] = later[-1].value, later[-1].quotes
        elif rule == "mean" and (numbers := [value for value in values if value is not None]):
            answers[question] = fmean(numbers) if len(set(numbers)) > 1 else numbers[0]
            quotes[key] += [quote for one in later for quote in one.quotes]
        elif rule == JOIN:
            of_type = self._dimensions.with_pk(question[0]).answers
            answers[question] = of_type.value_of(
                [one for value in values if value for one in of_type.keys_of(value)]
            )
            quotes[key] += [quote for one in later for quote in one.quotes]
        elif rule == IGNORE:
            self.parsed.discard(key)
        return len(set(values)) > 1

    def _alike_raters(self) -> Iterable[Problem]:
        """Ask whether names that differ only in case, spacing or punctuation are one rater."""
        own, spellings = {name: None for name, _ in self.parsed.submissions}, defaultdict(list)
        for name in dict.fromkeys([*sorted(self._lookup.raters), *own]):
            # Punctuation between digits still counts, so that gpt-4.1 and gpt-41 are not alike.
            spellings[tuple(map(plain, re.split(r"(?<=\d)\W(?=\d)", name)))].append(name)
        for first, *others in spellings.values():
            asked = [n for n in others if n in own and n not in self._lookup.raters and plain(n)]
            if asked := [name for name in asked if name not in self._options.rater_names]:
                options = " ".join(f'--rater-name "{name}={first}"' for name in asked[:5])
                message = (
                    f"The names {listed(map(quoted, [first, *asked]))} are alike, and may be one "
                    f"rater. To join them, give {options}, and to keep one apart, "
                    f'--rater-name "{asked[0]}={asked[0]}".'
                )
                yield Problem(message, asks=("rater_names", "\n".join(asked)))

    def places(self, keys: set[Key]) -> dict[Key, tuple[Table, int]]:
        """Find the first line of each of these ratings.

        Reading the files again is cheaper than remembering the line of every rating.
        """
        found: dict[Key, tuple[Table, int]] = {}
        for parser in self._parsers if keys else ():
            for number, row in parser.answers(Parsed()):
                for key in keys.intersection(answer[:2] for answer in row):
                    found.setdefault(key, (parser.table, number))
                if len(found) == len(keys):
                    return found
        return found

    def describe(self, key: Key) -> str:
        (rater, conversation), (dimension, turn) = key
        name = self._dimensions.with_pk(dimension).key
        of_turn = f"turn {turn} of " if turn else ""
        rated = " vs ".join(self._lookup.ids_of(conversation))
        return f"{rater}'s {name} for {of_turn}{quoted(rated)}"

    def _refuse_merged_raters(self, parser: Parser) -> None:
        """Refuse if --rater or a shared file name would merge several raters into one."""
        file, names = parser.file, parser.names_in_file
        if self._options.rater and len(names) > 1 and not file.numbers_raters:
            message = (
                f"--rater gives one name, but the file has its own: {listed(names)}. "
                "Leave the option out, or read the column as ignore if it names no raters."
            )
            # Drop the repeated ratings. They are different raters' ratings, not real conflicts.
            self._repeated.clear()
            raise file.refusal(message)
        name = file.name_by_file
        is_by_file = not (self._options.rater or file.places("rater")) and name in names
        if is_by_file and any(name == one.file.name_by_file for one in self._parsers):
            message = f"two files would both be the rater {name}. Rename one, or give --rater."
            raise file.refusal(message, "rater")
