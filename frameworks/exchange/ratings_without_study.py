"""Reading ratings files for `attune score`, where no study says what the dimensions and ids are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from frameworks.exchange import columns
from frameworks.exchange.columns import ID
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.ratings import layout
from frameworks.exchange.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.ratings.layout import Dimensions
from frameworks.exchange.ratings.merging import Collection
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, read_table
from frameworks.models import Dimension, Study, match_key

# Numbers that survey and labelling tools put beside the ratings.
_NOT_RATINGS = re.compile(
    r"(.* )?(id|time|timestamp|date|seconds|length|latitude|longitude|assignments|approval rate)"
    r"|progress|finished|status|reward|ip address|.* (example|quote)s?"
    r"|(duration|rationales|input) .*"
)


class AnyConversation(ConversationLookup):
    """A lookup that accepts every id, and numbers the ids in the order that they come."""

    def __init__(self) -> None:
        super().__init__(Study())
        self.numbers = {}

    def find(self, key: str) -> int:
        return self.numbers.setdefault(match_key(key), len(self.numbers))

    def check_turn(self, number: int, turn: int) -> None:
        """Accept any turn, since without the text it could be the supporter's."""


def read_without_study(
    files: Sequence[File], scale: tuple[int, int], names: Sequence[str], options: Options
) -> tuple[Collection, list[Dimension], dict[int, str]]:
    """Return the files' ratings, their dimensions, and the id of each conversation number."""
    tables = [read_table(file, options, Dimensions([]).knows) for file in files]
    found: dict[str, str] = {}
    for at, table in enumerate(tables):
        is_one_rater = len(files) > 1 or bool(names)
        tables[at], own = _find_dimensions(table, is_one_rater, options)
        found |= {_key(name): name for name in names or own}
    dimensions = [
        Dimension(
            pk=pk,
            key=key,
            label=label,
            scale_min=scale[0],
            scale_max=scale[1],
            asked_of=Dimension.AskedOf.BOTH,
        )
        for pk, (key, label) in enumerate(found.items() or [("rating", "Rating")], 1)
    ]
    lookup = AnyConversation()
    collection = Collection(Dimensions(dimensions), lookup, options)
    for table in tables:
        collection.add(table, options.from_study, "")
    collection.finish()
    if collection.parsed.problems:
        raise BadFile(collection.parsed.problems)
    return collection, dimensions, lookup.ids


def _find_dimensions(table: Table, is_one_rater: bool, options: Options) -> tuple[Table, list[str]]:
    """Find the names of a table's dimensions. If the table has no ids, number its rows."""
    taken = columns.mapped_by_user(table, options, layout.MEANINGS)
    layout.keep_own_block(table, options.from_study, taken)
    columns.by_usual_name(table, layout.names_in(table), layout.USUAL, taken)
    places = {meaning: at for at, meaning in taken.items()}
    cells: defaultdict[int, list[str]] = defaultdict(list)
    for _, row in islice(table.rows(Problems()), 2000):
        for at, cell in enumerate(row):
            cells[at] += [cell.strip()] if cell.strip() else []
    free = [at for at in range(len(table.header)) if at not in taken and not table.is_index(at)]
    numeric = [
        at
        for at in free
        if sum(bool(re.match(r"[-−+]?\.?\d|\[\{", cell)) for cell in cells[at]) > len(cells[at]) / 2
        and not _NOT_RATINGS.fullmatch(_words(table.header[at]))
    ]

    if "dimension" in places:
        rows = table.rows(Problems())
        names = [
            name
            for name in dict.fromkeys(row[places["dimension"]].strip() for _, row in rows)
            if name
        ]
    elif "rater" in places or is_one_rater:
        names = [layout.inner_name(table.captions[at]) for at in numeric]
        if numeric and "value" in places:
            names.append(table.header[places["value"]])
    else:  # A column for each rater: the other columns must not pass for raters.
        names = [options.dimension] if options.dimension else []
        hidden = {at for at in free if at not in numeric}
        table = replace(table, ignored=table.ignored | hidden)
    return table if ID in places else table.numbered(ID), names


def _words(header: str) -> str:
    """Split a header into lower-case words, so `HITId` ends in `id` but `David` does not."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", header[:500])
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _key(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip().casefold()).strip("_") or name
