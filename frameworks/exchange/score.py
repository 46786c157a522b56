"""Reading ratings files for the `attune score` command.

That command runs without a study, so the dimensions and ids are not known in advance.
"""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import PurePath

import numpy as np

from frameworks.exchange.imports.columns import ID, clean_id
from frameworks.exchange.imports.plan import FileReading
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.imports.ratings.dimensions import DimensionsAlike
from frameworks.exchange.imports.ratings.found_options import misspelt_codes
from frameworks.exchange.imports.ratings.merging import Collection
from frameworks.exchange.options import IGNORE, Options
from frameworks.exchange.problems import BadFile, Problem, Problems
from frameworks.exchange.reading.column_values import is_prose
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, read_table
from frameworks.models import Framework, GoldSet, Rater, Study, match_key
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import at_each_level
from frameworks.reports.data.snapshot import ConversationIds, Snapshot, split_by_level
from frameworks.studies.raters import among
from frameworks.wording import listed

_IF_CODES = (
    "The answers are words. If they are categories, give --type choice in place of --scale, or "
    "--type choices if an answer can have several."
)


class AnyConversation(ConversationLookup):
    """A conversation lookup that accepts any id, and numbers the ids in order of appearance."""

    def __init__(self) -> None:
        super().__init__(Study())
        self.numbers = {}

    def id_in(self, table: Table, cells: Sequence[str]) -> str:
        """Join a row's id cells into one conversation id.

        If the first cell is prose or very long, a hash of its words is used in its place. A
        conversation's text can thus serve as its id, whatever its length or spacing.
        """
        if is_prose(words := " ".join(match_key(cells[0]).split())) or len(words) > 255:
            cells = ["t-" + sha256(words.encode(errors="replace")).hexdigest()[:12], *cells[1:]]
        return clean_id(table, cells)

    def find(self, key: str) -> int:
        return self.numbers.setdefault(match_key(key), len(self.numbers))

    def is_spoken_by(self, number: int, turn: int, wanted: Sequence[str]) -> bool:
        """Accept any turn number. There is no conversation text to check it against."""
        return True


def _has_only_words(reading: FileReading) -> bool:
    """Tell whether the columns that could hold a file's ratings have words, and no numbers."""
    others = (ID, "turn", "rater", IGNORE)
    places = (
        at for at in range(len(reading.table.header)) if reading.meanings.get(at) not in others
    )
    columns = [reading.table.values(at) for at in places]
    columns = [one for one in columns if one.filled and not (one.is_prose or one.counts_rows)]
    return bool(columns) and not any(one.is_numeric for one in columns)


def analysis_of(
    files: Sequence[File],
    dimensions: DimensionsAlike,
    options: Options,
    gold: Sequence[str],
    rule: str,
) -> tuple[list[str], Analysis]:
    """Return remarks on how the files were read, and an analysis of their ratings."""
    tables = [read_table(file, options, dimensions.knows) for file in files]
    collection = Collection(dimensions, lookup := AnyConversation(), options)
    try:
        for table in tables:
            others = [other for other in tables if other is not table]
            collection.add(table, options.from_study, others)
        collection.finish()
        parsed = collection.parsed
        parsed.problems.add(*misspelt_codes(dimensions.all, parsed, options))
        if parsed.problems:
            raise BadFile(parsed.problems)
    except BadFile as bad:
        if not (dimensions.scales and all(map(_has_only_words, collection.understood))):
            raise
        problems = Problems([Problem(_IF_CODES)])
        problems.absorb(bad.problems)
        raise BadFile(problems) from bad
    found_options = [
        f"The options of {one.key} are {listed((o.key for o in one.answers.options), 50)}."
        for one in dimensions.all
        if one.options
    ]

    stem = PurePath(files[0].name).stem
    study = Study(slug=stem, name=stem, framework=Framework())
    names = dict.fromkeys(name for name, _ in parsed.submissions)
    raters = {
        name: Rater(
            pk=pk,
            study=study,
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

    snapshot = Snapshot(split_by_level(answers), ConversationIds(lookup.ids))
    rated = {column[1:] for column in snapshot.answers}
    return [*map(str, collection.understood), *collection.notes, *found_options], Analysis(
        study=study,
        dimensions=[entry for entry in at_each_level(dimensions.all) if entry.place in rated],
        raters=list(raters.values()),
        snapshot=snapshot,
        gold_set=GoldSet(name="panel", rule=rule) if gold else None,
        members=sorted(among(raters.values(), gold, "The file"), key=lambda rater: rater.pk),
    )
