"""Recognising which columns of a ratings file hold what."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from frameworks.exchange import columns, published_names
from frameworks.exchange.columns import ASK_COLUMNS, ID
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile
from frameworks.exchange.ratings.values import unambiguous
from frameworks.exchange.reading.table import Table, plain
from frameworks.models import Dimension
from frameworks.wording import listed, quoted

USUAL = {
    ID: columns.ID_NAMES + " conversation item",
    "rater": "rater raterid ratername annotator annotatorid annotatorname annotationmethod coder "
    "coderid judge workerid worker labeler labeller reviewer evaluator prolificpid userid "
    "username yourname emailaddress email recipientemail",
    "kind": "kind raterkind ratertype annotatortype",
    "pooled": "pooled",
    "study": "study",
    "turn": "turn turnnumber",
    "dimension": "dimension dimensionkey subcomponent criterion question variable metric measure",
    "value": "value rating score answer label",
    "quote": "quote",
    "quote_turn": "quoteturn",
    "quote_start": "quotestart",
    "comment": "comment comments",
}
MEANINGS = (ID, "rater", "kind", "turn", "dimension", "value", "quote", "comment")

# Columns by which survey and labelling tools mark a row that should not count.
_LEFT_OUT = {
    "assignmentstatus": ({"rejected"}, "rejected"),
    "finished": ({"false", "0"}, "unfinished"),
    "status": ({"surveypreview", "surveytest", "spam"}, "preview or spam"),
    "distributionchannel": ({"preview", "test"}, "preview or spam"),
    "wascancelled": ({"true"}, "cancelled"),
    "counted": ({"false"}, "uncounted rater's"),  # Attune's own, under --include-uncounted
}
_NOT_A_RATER = re.compile(
    r"text|transcript|fullconversation|notes?|time(stamp)?|date"
    r"|origin|batch|wave|round|split|group|condition|avg|std|var|min|max|mean|median|average|sd|total|sum|n"
)
_RATER_NAMES = set(USUAL["rater"].split())
# These may name the rater, or as well what was rated.
_PERHAPS_RATER = {
    "name",
    "fullname",
    "model",
    "participant",
    "participantid",
    "respondent",
    "user",
    "expert",
}
# Qualtrics's numbers for previews, tests and spam, in an export of numeric values.
_QUALTRICS_STATUS = {"1", "2", "8", "9", "12", "17"}
_FAMILIAR = {name for names in USUAL.values() for name in names.split()} | _LEFT_OUT.keys()


@dataclass(eq=False)
class AnswerColumn:
    """A column of answers. If its header names no dimension or rater, each row does."""

    at: int
    dimension: Dimension | None = None
    rater: str | None = None
    quotes_at: int | None = None
    point: str | None = None  # MTurk can give each point of a scale a true-or-false column


@dataclass
class Layout:
    ids: list[int]
    answers: list[AnswerColumn]
    at: dict[str, int | None]  # the column of each other meaning
    meanings: dict[int, str]  # for the preview
    left_out: list[tuple[int, set[str], str]] = field(default_factory=list)
    is_paper: bool = False


class Dimensions:
    """A framework's dimensions, found by key, label or question, in any of its languages."""

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self.all = list(dimensions)
        self._by_name: dict[str, Dimension] = {}
        for name in ("question", "label"):
            self._by_name |= unambiguous(
                (texts.get(name, ""), dimension)
                for dimension in dimensions
                for texts in (vars(dimension), *dimension.translations.values())
            )
        self._by_name |= {plain(d.key): d for d in dimensions if plain(d.key)}

    def named(self, name: str) -> Dimension | None:
        return self._by_name.get(plain(name))

    def knows(self, header: str) -> bool:
        return bool(_names(header) & (_FAMILIAR | self._by_name.keys()))

    def resembling(self, header: str) -> Dimension | None:
        close = difflib.get_close_matches(plain(header), self._by_name, n=1, cutoff=0.88)
        return self._by_name[close[0]] if close else None


def inner_name(header: str) -> str:
    """Take the name from `Rate it [name]`, `Rate it - name`, `Q1. name` or `Answer.name`."""
    header = header.strip()[:500]
    if bracketed := re.search(r"\[(.+)\]", header):
        return bracketed[1]
    last = re.split(r"\s[-–]\s|:\s|\.\.|^\w?\d+[.)]\s", header)[-1]
    return re.sub(r"(?i)^(answers?|input|data|ratings?|scores?|labels?)\.", "", last)


def _names(*headers: str) -> set[str]:
    forms = ((h, inner_name(h), re.sub(r"\s?\(.*\)$", "", h.strip()[:500])) for h in headers)
    return {plain(name) for own in forms for name in own} - {""}


def names_in(table: Table) -> list[set[str]]:
    """Return, for each column, the names that its header could stand for."""
    names = [_names(*pair) for pair in zip(table.header, table.captions, strict=True)]
    if any("annotationid" in own for own in names):  # Label Studio's `id` numbers its own tasks.
        return [own - {"id"} for own in names]
    return names


def recognise(
    table: Table, dimensions: Dimensions, framework: str, options: Options, taken: dict[int, str]
) -> Layout:
    """Work out the layout of a ratings file.

    The meaning of each column goes into `taken` as it is found, so that a preview can show the
    meanings even if the file is then refused.
    """
    by_key = {dimension.key: dimension for dimension in dimensions.all}
    taken |= columns.mapped_by_user(table, options, (*by_key, *MEANINGS))
    is_paper = keep_own_block(table, framework, taken)
    names = names_in(table)

    for dimension in dimensions.all:
        free = [at for at in range(len(names)) if at not in taken]
        exact = [at for at in free if dimensions.named(table.header[at]) is dimension]
        inner = [at for at in free if any(dimensions.named(n) is dimension for n in names[at])]
        by_rater = not exact and len(inner) > 1 and not any(own & _RATER_NAMES for own in names)
        if dimension.key not in taken.values() and inner and not by_rater:
            taken[columns.only_column(table, exact or inner, dimension.key)] = dimension.key
    is_wide = bool(by_key.keys() & taken.values())
    long_only = ("dimension", "value", "quote", "quote_turn", "quote_start") if is_wide else ()
    columns.by_usual_name(table, names, {m: USUAL[m] for m in USUAL if m not in long_only}, taken)

    at = {m: columns.place_of(taken, m, table) for m in USUAL if m not in (ID, "value")}
    ids = [place for place, meaning in taken.items() if meaning == ID]
    if not ids:
        raise columns.missing_column(
            table, "the conversation's id", f'Name it with --column "HEADER={ID}".'
        )
    layout = Layout(ids, [], at, taken, is_paper=is_paper)
    layout.left_out = [
        (place, *_LEFT_OUT[name])
        for place, name in enumerate(map(plain, table.header))
        if name in _LEFT_OUT and place not in taken
    ]
    if table.captions != table.header and "Status" in table.header:
        layout.left_out.append((table.header.index("Status"), _QUALTRICS_STATUS, "preview or spam"))
    free = [
        place for place in range(len(names)) if place not in taken and not table.is_index(place)
    ]
    if is_wide:
        layout.answers = list(_columns_by_dimension(table, dimensions, taken, free))
    else:
        layout.answers = _other_answer_columns(table, dimensions, layout, free, options)
    if at["rater"] is None and not (
        options.rater or any(column.rater for column in layout.answers)
    ):
        _refuse_ambiguous_rater(table, free)
    return layout


def _refuse_ambiguous_rater(table: Table, free: list[int]) -> None:
    """Refuse a file with no rater column if an unused column, such as `name`, could be one."""
    for at in free:
        if plain(header := table.header[at]) in _PERHAPS_RATER:
            message = f'it may name the rater. Say so with --column "{header}=rater", or ={IGNORE}.'
            raise BadFile(table.problem(message, table.header_end, at, ASK_COLUMNS))


def keep_own_block(table: Table, framework: str, taken: dict[int, str]) -> bool:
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


def _columns_by_dimension(
    table: Table, dimensions: Dimensions, taken: dict[int, str], free: list[int]
) -> Iterator[AnswerColumn]:
    """Yield the answer columns of a file with a column for each dimension."""
    quotes = {}
    for at in free:
        header = table.header[at].strip()
        stem = re.sub(r"(?i)^rationales?[_ ]|[_ ](example|quote|rationale)s?$", "", header)
        if stem != header and (dimension := dimensions.named(stem)):
            quotes[dimension.key] = at
        elif (like := dimensions.resembling(header)) and (
            like.key not in taken.values() or re.search(r"\.\d+$", header)
        ):
            message = (
                f'it looks like {like.key}. Say so with --column "{header}={like.key}", '
                f"or leave it out with ={IGNORE}."
            )
            raise BadFile(table.problem(message, table.header_end, at, ASK_COLUMNS))
    for dimension in dimensions.all:
        if (place := columns.place_of(taken, dimension.key, table)) is not None:
            yield AnswerColumn(place, dimension, quotes_at=quotes.get(dimension.key))
            if dimension.key in quotes:
                taken[quotes[dimension.key]] = f"quotes for {dimension.key}"


def _other_answer_columns(
    table: Table, dimensions: Dimensions, layout: Layout, free: list[int], options: Options
) -> list[AnswerColumn]:
    """Find the answer columns of a file that has no column for each dimension.

    Such a file has a row for each rating, a column for each rater, or a column for each rater and
    dimension.
    """
    fixed = dimensions.named(options.dimension) if options.dimension else None
    if options.dimension and fixed is None:
        keys = listed(d.key for d in dimensions.all)
        raise BadFile(
            table.problem(f"--dimension is {quoted(options.dimension)}, not one of {keys}.")
        )
    if layout.at["dimension"] is not None:
        fixed = None
    elif len(dimensions.all) == 1:
        fixed = dimensions.all[0]

    has_raters = layout.at["rater"] is not None
    if found := [c for at in free if (c := _two_part_column(table, at, dimensions, has_raters))]:
        for column in found:
            assert column.dimension
            layout.meanings[column.at] = f"{column.dimension.key}, {column.rater or column.point}"
        return found
    if fixed or layout.at["dimension"] is not None:
        values = [at for at, meaning in layout.meanings.items() if meaning == "value"]
        if len(values) == 1 or (values and has_raters):
            at = columns.only_column(table, values, "value")
            return [AnswerColumn(at, fixed, quotes_at=layout.at["quote"])]
        raters = values or [
            at for at in free if not _NOT_A_RATER.fullmatch(plain(table.header[at]))
        ]
        if raters and not has_raters:
            layout.meanings.update({at: f"ratings by {table.header[at].strip()}" for at in raters})
            return [AnswerColumn(at, fixed, table.header[at]) for at in raters]
        raise columns.missing_column(table, "the ratings", 'Name it with --column "HEADER=value".')
    if has_raters and layout.at["comment"] is not None and "skipreason" in map(plain, table.header):
        return []  # Attune's own export of comments
    raise columns.missing_column(
        table,
        f"a dimension of this framework ({listed(d.key for d in dimensions.all)})",
        'Map one with --column "HEADER=KEY". If each column is a rater, give --dimension KEY.',
    )


def _two_part_column(
    table: Table, at: int, dimensions: Dimensions, has_raters: bool
) -> AnswerColumn | None:
    """Read `ana_empathy` or `empathy_ana`, or `Answer.empathy.4` if the rows name raters."""
    header = table.header[at].strip()[:200]
    if has_raters:
        match = re.fullmatch(r"Answer\.(.+)\.(\d+)", header)
        dimension = dimensions.named(match[1]) if match else None
        return AnswerColumn(at, dimension, point=match[2]) if match and dimension else None
    splits = [(header[: j.start()], header[j.end() :]) for j in re.finditer(r"[\s_.:/-]+", header)]
    readings = [*splits, *((after, before) for before, after in splits)]
    for rater, name in sorted(readings, key=lambda reading: len(reading[0])):
        if _NOT_A_RATER.fullmatch(plain(rater)):
            continue
        if rater and (dimension := dimensions.named(name)):
            return AnswerColumn(at, dimension, rater.strip("()[]"))
    return None
