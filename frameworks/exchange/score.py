"""Reading ratings files for `attune score`, where no study says what the dimensions and ids are."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import PurePath

import numpy as np

from frameworks.exchange.imports.columns import clean_id
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.imports.ratings.dimensions import DimensionsOnOneScale
from frameworks.exchange.imports.ratings.merging import Collection
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, read_table
from frameworks.models import Framework, GoldSet, Rater, Study, match_key
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import at_each_level
from frameworks.reports.data.snapshot import ConversationIds, Snapshot, split_by_level
from frameworks.studies.raters import among


class AnyConversation(ConversationLookup):
    """A lookup that accepts every id, and numbers the ids in the order that they come."""

    def __init__(self) -> None:
        super().__init__(Study())
        self.numbers = {}

    def id_in(self, table: Table, cells: Sequence[str]) -> str:
        """Join the cells. A text of any length and spacing serves as an id through its digest."""
        if is_prose(words := " ".join(match_key(cells[0]).split())) or len(words) > 255:
            cells = ["t-" + sha256(words.encode(errors="replace")).hexdigest()[:12], *cells[1:]]
        return clean_id(table, cells)

    def find(self, key: str) -> int:
        return self.numbers.setdefault(match_key(key), len(self.numbers))

    def check_turn(self, number: int, turn: int) -> None:
        """Accept any turn, since without the text it could be the supporter's."""


def analysis_of(
    files: Sequence[File],
    dimensions: DimensionsOnOneScale,
    options: Options,
    gold: Sequence[str],
    rule: str,
) -> tuple[list[str], Analysis]:
    """Return remarks on how the files were read, and an analysis of their ratings."""
    tables = [read_table(file, options, dimensions.knows) for file in files]
    collection = Collection(dimensions, lookup := AnyConversation(), options)
    for table in tables:
        others = [other for other in tables if other is not table]
        collection.add(table, options.from_study, others)
    collection.finish()
    if (parsed := collection.parsed).problems:
        raise BadFile(parsed.problems)

    names = dict.fromkeys(name for name, _ in parsed.submissions)
    raters = {
        name: Rater(
            pk=pk,
            name=name,
            kind=parsed.kinds.get(name, "rater"),
            pooled=name in parsed.pooled,
        )
        for pk, name in enumerate(names, 1)
    }
    columns = defaultdict(list)
    for (name, conversation), given in parsed.submissions.items():
        for (dimension, turn), value in given.items():
            columns[raters[name].pk, dimension].append((conversation * ITEM_BASE + turn, value))
    answers = {}
    for column, found in columns.items():
        items, values = zip(*sorted(found), strict=True)
        answers[column] = Answers(np.array(items, np.int64), np.array(values, float))

    stem = PurePath(files[0].name).stem
    snapshot = Snapshot(split_by_level(answers), ConversationIds(lookup.ids))
    rated = {column[1:] for column in snapshot.answers}
    return [*map(str, collection.understood), *collection.notes], Analysis(
        study=Study(slug=stem, name=stem, framework=Framework()),
        dimensions=[entry for entry in at_each_level(dimensions.all) if entry.place in rated],
        raters=list(raters.values()),
        snapshot=snapshot,
        gold_set=GoldSet(name="panel", rule=rule) if gold else None,
        members=sorted(among(raters.values(), gold, "The file"), key=lambda rater: rater.pk),
    )
