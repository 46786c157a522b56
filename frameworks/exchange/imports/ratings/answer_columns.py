"""Finding the columns of answers in a file whose rows each name a conversation."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.evidence import Evidence
from frameworks.exchange.options import IGNORE
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.structure import PLACE, two_parts
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.wording import listed, quoted


@dataclass(eq=False)
class AnswerColumn:
    """A column of answers. What its header does not say, each row does."""

    at: int
    dimension: Dimension | None = None
    rater: str | None = None
    quotes_at: int | None = None
    conversation: str | None = None


def take_named(file: Evidence) -> None:
    """Give each column that is named after a dimension the dimension's key as its meaning."""
    dimensions = file.dimensions
    has_raters = file.places("rater", PLACE) or any(file.is_named(at, "rater") for at in file.free)
    for dimension in [] if dimensions.is_open else dimensions.all:
        exact = [at for at in file.free if dimensions.named(file.header(at)) is dimension]
        inner = [at for at in file.free if dimension in map(dimensions.named, file.names[at])]
        if has_raters and not inner:
            fields = {at: file.header(at).rpartition(".")[2] for at in file.likely_answers}
            inner = [at for at, name in fields.items() if dimensions.named(name) is dimension]
        is_by_rater = not exact and len(inner) > 1 and not has_raters
        if not file.places(dimension.key) and not is_by_rater:
            file.taken |= dict.fromkeys(exact or inner, dimension.key)


def is_wide(file: Evidence) -> bool:
    """Whether the file has a column for each dimension."""
    keys = [dimension.key for dimension in file.dimensions.all]
    return not file.dimensions.is_open and bool(file.places(*keys))


def answer_columns(file: Evidence) -> list[AnswerColumn]:
    if is_wide(file):
        named = {d: own for d in file.dimensions.all if (own := file.places(d.key))}
    else:
        named = _own_dimensions(file)
    return list(_by_dimension(file, named)) if named else _other_columns(file)


def single_dimension(file: Evidence) -> Dimension | None:
    """Return the dimension of ratings for which the file names none."""
    dimensions, given = file.dimensions, file.options.dimension
    if given:
        if found := dimensions.adopt(given):
            return found
        keys = listed(d.key for d in dimensions.all)
        raise file.refusal(f"--dimension is {quoted(given)}, not one of {keys}.")
    if len(dimensions.all) == 1:
        return dimensions.all[0]
    return dimensions.adopt("Rating") if dimensions.is_open else None


def _by_values(file: Evidence) -> list[int]:
    """Choose the columns of answers by their values, where their headers cannot tell."""
    if file.likely_answers or file.places("value"):
        return file.likely_answers
    # Reading these fails, with a message that says how to map their words or numbers.
    others = [at for at in file.unexplained if not names.names_no_answer(file.header(at))]
    others = [at for at in others if not file.may_hold_raters(at)]
    numbers = [at for at in others if file.values(at).is_numeric]
    return numbers or [at for at in others if not file.values(at).is_prose] or others


def _own_dimensions(file: Evidence) -> dict[Dimension, list[int]]:
    """With no study, once the rater is known, each column on the scale is a dimension."""
    has_rater = file.places("rater") or file.others
    if not (file.dimensions.is_open and has_rater) or file.places("dimension"):
        return {}
    places = sorted([*_by_values(file), *file.places("value")])
    if len(places) == 1 and (file.places("value") or file.options.dimension):
        return {}
    own = {at: names.inner_name(file.table.captions[at]) for at in places}
    if len({name.rpartition(".")[0] for name in own.values()}) == 1:  # the fields of one record
        own = {at: name.rpartition(".")[2] for at, name in own.items()}
    named, raters = defaultdict(list), file.keys(file.places("rater"))
    for at, name in own.items():
        if set(compress(raters, file.values(at).cells)) == {("",)}:
            raise file.question(
                at,
                "its numbers are on the scale, but only in rows with no rater. Name the columns of "
                "ratings with --dimensions A,B.",
            )
        if dimension := file.dimensions.adopt(name):
            named[dimension].append(at)
            file.taken[at] = dimension.key
    return named


def _by_dimension(file: Evidence, named: dict[Dimension, list[int]]) -> Iterator[AnswerColumn]:
    quotes = {}
    for at in file.free:
        header = file.header(at)
        stem = re.sub(r"(?i)^rationales?[_ ]|[_ ](example|quote|rationale)s?$", "", header)
        if stem != header and (dimension := file.dimensions.named(stem)):
            quotes[dimension] = at
    if len(named) == 1 and (mapped := file.mapped.intersection(file.places("quote"))):
        quotes = dict.fromkeys(named, mapped.pop())
    for dimension, places in named.items():
        at = columns.only_column(file.table, places, dimension.key)
        yield AnswerColumn(at, dimension, quotes_at=quotes.get(dimension))
        if dimension in quotes:
            file.taken[quotes[dimension]] = f"quotes for {dimension.key}"


def _other_columns(file: Evidence) -> list[AnswerColumn]:
    """Read a row for each rating, a column for each rater, or one for each rater and dimension."""
    table, has_raters, is_long = file.table, file.places("rater"), file.places("dimension")
    fixed = None if is_long else single_dimension(file)
    if not (has_raters or file.dimensions.is_open) and (found := list(_two_part_columns(file))):
        return found
    if not (fixed or is_long):
        if has_raters and file.places("comment") and "skipreason" in map(plain, table.header):
            return []  # Attune's own export of comments
        raise columns.missing_column(
            table,
            f"a dimension of this framework ({listed(d.key for d in file.dimensions.all)})",
            'Map one with --column "HEADER=KEY". If each column is a rater, give --dimension KEY.',
            ("dimension", ""),
        )
    values = file.places("value")
    is_one_of_raters = file.mapped.intersection(values) or not (is_long or file.has_study)
    if values and is_one_of_raters and file.likely_answers and not (has_raters or file.others):
        values = sorted([*values, *_rater_columns(file)])
    if len(values) == 1 or (values and has_raters):
        at = columns.only_column(table, values, "value")
        return [AnswerColumn(at, fixed, quotes_at=columns.place_of(file.taken, "quote", table))]
    if has_raters or not (raters := values or _rater_columns(file)):
        raise columns.missing_column(table, "the ratings", 'Name it with --column "HEADER=value".')
    for at in raters:
        same = [other for other in raters if file.header(other) == file.header(at)]
        columns.only_column(table, same, "A rater's name")
        file.taken[at] = f"ratings by {file.header(at)}"
    return [AnswerColumn(at, fixed, table.header[at]) for at in raters]


def _rater_columns(file: Evidence) -> list[int]:
    """Choose the columns that are each a rater, and ask about any that is unlike the rest."""
    named = [
        at for at in file.free if file.header(at) and not names.is_descriptive(file.header(at))
    ]
    found = [at for at in _by_values(file) if at in named]
    stems = {names.stem(file.header(at)) for at in found} - {""}
    for at in named:
        # A column with only words such as “None” seems empty, and may yet be a rater's.
        is_empty = not file.values(at).filled and not names.names_no_answer(file.header(at))
        if at not in found and (is_empty or names.stem(file.header(at)) in stems):
            found.append(at)
    filled = [at for at in found if file.values(at).filled]
    no_codes = [at for at in filled if not names.is_rater_code(file.header(at))]
    fractions = [at for at in filled if file.values(at).share(lambda n: (number_in(n) or 0) % 1)]
    numbers = [at for at in file.codes if file.values(at).is_numeric and not file.names_an_id(at)]
    conversations = file.distinct(*(ids := file.places(ID)))
    has_many_rows = 2 < conversations <= len(file.table.sample) / 2
    odd = [
        *(no_codes if 2 * len(no_codes) < len(filled) and not file.has_study else ()),
        *(fractions if len(fractions) == 1 and len(filled) > 2 else ()),
        *(at for at in filled if names.may_be_summary(file.header(at)) and len(filled) > 2),
        # A rater's number, for example, is the same on all of a conversation's rows.
        *(at for at in no_codes if has_many_rows and file.distinct(*ids, at) == conversations),
        *(at for at in numbers if at not in found and file.values(at).has_groups),
    ]
    for at in dict.fromkeys(odd):
        if file.header(at) not in file.lookup.raters and not file.is_metadata(at):
            file.ask(
                at,
                "it may be one more rater, or something else such as the others' mean. Give "
                f"{file.mapping(at, 'value')} if it is a rater, or else ={IGNORE} or ={ID}.",
            )
    return sorted(found)


def _two_part_columns(file: Evidence) -> Iterator[AnswerColumn]:
    """Read `ana_empathy` or `empathy_ana`."""
    for at in file.free:
        for name, rater in two_parts(file.header(at)):
            dimension = file.dimensions.named(name) or file.dimensions.named(names.inner_name(name))
            if dimension and not (names.is_descriptive(rater) or names.is_bookkeeping(rater)):
                file.taken[at] = f"{dimension.key}, {rater}"
                yield AnswerColumn(at, dimension, rater)
                break
