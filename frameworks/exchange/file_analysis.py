"""Building an `Analysis` straight from ratings files, for `attune score`, which has no study."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from frameworks.exchange.ratings.parsing import Parsed
from frameworks.models import Dimension, Framework, GoldSet, Rater, Study
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.analysis import Analysis
from frameworks.reports.checksum import ConversationIds
from frameworks.reports.levels import at_each_level
from frameworks.reports.snapshot import Snapshot, split_by_level
from frameworks.studies.raters import among


def analysis_of(
    file_name: str,
    parsed: Parsed,
    dimensions: list[Dimension],
    ids: dict[int, str],
    gold: Sequence[str],
    rule: str,
) -> Analysis:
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

    stem = PurePath(file_name).stem
    snapshot = Snapshot(split_by_level(answers), ConversationIds(ids))
    rated = {column[1:] for column in snapshot.answers}
    return Analysis(
        study=Study(slug=stem, name=stem, framework=Framework()),
        dimensions=[entry for entry in at_each_level(dimensions) if entry.place in rated],
        raters=list(raters.values()),
        snapshot=snapshot,
        gold_set=GoldSet(name="panel", rule=rule) if gold else None,
        members=sorted(among(raters.values(), gold, "The file"), key=lambda rater: rater.pk),
    )
