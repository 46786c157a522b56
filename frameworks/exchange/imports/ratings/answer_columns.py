"""Finding the columns of answers in a file whose rows each name a conversation."""

import re
from collections import defaultdict
from itertools import compress

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.ratings import names
from frameworks.exchange.imports.ratings.ratings_file import AnswerColumn, RatingsFile
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading.structure import PLACE
from frameworks.exchange.reading.table import plain
from frameworks.models import Dimension
from frameworks.wording import listed, quoted


def take_dimensions(file: RatingsFile) -> None:
    """Find the columns that are named after a dimension, and map each to that dimension's key."""
    named = file.dimensions.named
    has_raters = file.places("rater", PLACE) or file.named(names.USUAL["rater"])
    for dimension in [] if file.dimensions.is_open else file.dimensions.all:
        exact = [at for at in file.free if named(file.header(at)) is dimension]
        inner = [at for at in file.free if dimension in map(named, file.names[at])]
        if has_raters and not inner:
            fields = {at: file.header(at).rpartition(".")[2] for at in file.likely_answers}
            inner = [at for at, name in fields.items() if named(name) is dimension]
        # The file may have a column for each rater and dimension, as in `Ana - Empathy`.
        is_by_rater = not exact and len(inner) > 1 and not has_raters
        if not file.places(dimension.key) and not is_by_rater:
            file.taken |= dict.fromkeys(exact or inner, dimension.key)


def find(file: RatingsFile) -> list[AnswerColumn]:
    """Find the file's columns of answers, by trying each layout in turn.

    The layouts are: a column for each dimension, a column for each rater and dimension, and last a
    row for each rating or a column for each rater.
    """
    known = [] if file.dimensions.is_open else file.dimensions.all
    wide = {one: places for one in known if (places := file.places(one.key))}
    found = _by_dimension(file, wide or _adopt_dimensions(file))
    return found or _by_rater_and_dimension(file) or _by_rating_or_rater(file)


def single_dimension(file: RatingsFile) -> Dimension | None:
    """Return the dimension to use where the file names none, or None if that is unclear."""
    dimensions, given = file.dimensions, file.options.dimension
    if given and not dimensions.adopt(given):
        raise file.refusal(f"--dimension is {quoted(given)}, not one of {listed(dimensions.keys)}.")
    if not given and len(dimensions.all) == 1:
        return dimensions.all[0]
    return dimensions.adopt(given or "Rating") if given or dimensions.is_open else None


def _likeliest_answers(file: RatingsFile) -> list[int]:
    """List the unassigned columns that hold ratings. If there are none, list the best candidates.

    Reading such a candidate will fail, but with a useful message that tells the user how to map its
    words or numbers to the scale.
    """
    if file.likely_answers or file.places("value"):
        return file.likely_answers
    others = [at for at in file.unexplained if not names.names_no_answer(file.header(at))]
    others = [at for at in others if not file.may_hold_raters(at)]
    numbers = [at for at in others if file.values(at).is_numeric]
    return numbers or [at for at in others if not file.values(at).is_prose] or others


def _adopt_dimensions(file: RatingsFile) -> dict[Dimension, list[int]]:
    """Create a dimension for each column of ratings, if no study or option names the dimensions.

    This needs the rater to be known, from a column or because each rater has a separate file.
    Otherwise the columns could just as well be raters.
    """
    raters = file.places("rater")
    if not (file.dimensions.is_open and (raters or file.others)) or file.places("dimension"):
        return {}
    places = sorted([*_likeliest_answers(file), *file.places("value")])
    if len(places) == 1 and (file.places("value") or file.options.dimension):
        return {}
    labels = {at: names.inner_name(file.table.captions[at]) for at in places}
    # Drop a prefix that all the labels share, such as `eval.` in `eval.warmth`.
    if len({label.rpartition(".")[0] for label in labels.values()}) == 1:
        labels = {at: label.rpartition(".")[2] for at, label in labels.items()}
    named = defaultdict(list)
    for at, label in labels.items():
        if set(compress(file.keys(*raters), file.values(at).cells)) == {("",)}:
            message = (
                "its numbers are on the scale, but only in rows with no rater. Name the columns of "
                "ratings with --dimensions A,B."
            )
            raise BadFile(columns.about_column(file.table, at, message))
        if dimension := file.dimensions.adopt(label):
            named[dimension].append(at)
            file.taken[at] = dimension.key
    return named


def _by_dimension(file: RatingsFile, named: dict[Dimension, list[int]]) -> list[AnswerColumn]:
    """Pair each dimension's column with its column of quotes, such as `empathy_quote`."""
    quotes = {}
    for at in file.free:
        stem = re.sub(r"(?i)^rationales?[_ ]|[_ ](example|quote|rationale)s?$", "", file.header(at))
        if stem != file.header(at) and (dimension := file.dimensions.named(stem)) in named:
            quotes[dimension] = at
    if len(named) == 1 and (mapped := file.certain.intersection(file.places("quote"))):
        quotes = dict.fromkeys(named, mapped.pop())
    file.taken |= {quotes[one]: f"quotes for {one.key}" for one in named if one in quotes}
    return [
        AnswerColumn(columns.only_column(file.table, own, one.key), one, quotes_at=quotes.get(one))
        for one, own in named.items()
    ]


def _by_rater_and_dimension(file: RatingsFile) -> list[AnswerColumn]:
    """Find the columns whose header names both a rater and a dimension, such as `ana_empathy`."""
    found = []
    for at in [] if file.places("rater") or file.dimensions.is_open else file.free:
        for dimension, rater in file.dimensions.named_in(file.header(at)):
            if not (names.is_descriptive(rater) or names.is_bookkeeping(rater)):
                file.taken[at] = f"{dimension.key}, {rater}"
                found.append(AnswerColumn(at, dimension, rater))
                break
    return found


def _by_rating_or_rater(file: RatingsFile) -> list[AnswerColumn]:
    """Find the columns of answers, where each row is a rating or each column is a rater."""
    table, has_raters, is_long = file.table, file.places("rater"), file.places("dimension")
    if not ((dimension := None if is_long else single_dimension(file)) or is_long):
        if has_raters and file.places("comment") and "skipreason" in map(plain, table.header):
            return []  # Attune's own export of comments has no ratings.
        raise columns.missing_column(
            table,
            f"a dimension of this framework ({listed(file.dimensions.keys)})",
            'Map one with --column "HEADER=KEY". If each column is a rater, give --dimension KEY.',
            ("dimension", ""),
        )
    places = file.places("value")
    # If other columns also hold ratings, a column such as `Score` may be just one of the raters.
    may_be_rater = file.certain.intersection(places) or not (is_long or file.has_study)
    if not has_raters and (
        not places or (may_be_rater and file.likely_answers and not file.others)
    ):
        places = sorted([*places, *_raters_columns(file)])
    if not places:
        raise columns.missing_column(table, "the ratings", 'Name it with --column "HEADER=value".')
    if has_raters or (len(places) == 1 and places == file.places("value")):
        at = columns.only_column(table, places, "value")
        return [AnswerColumn(at, dimension, quotes_at=columns.place_of(file.taken, "quote", table))]
    for at in places:
        same = [other for other in places if file.header(other) == file.header(at)]
        columns.only_column(table, same, "A rater's name")
        file.taken[at] = f"ratings by {file.header(at)}"
    return [AnswerColumn(at, dimension, file.header(at)) for at in places]


def _raters_columns(file: RatingsFile) -> list[int]:
    """List the columns that may each hold one rater's answers.

    Columns that seem empty are included, since the answer “None” looks like a missing value.
    """
    empty = [at for at in file.free if not file.values(at).filled]
    empty = [at for at in empty if not names.names_no_answer(file.header(at))]
    named = filter(file.header, (*_likeliest_answers(file), *empty))
    return [at for at in named if not names.is_descriptive(file.header(at))]
