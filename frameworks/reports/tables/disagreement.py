"""The `disagreement` table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from frameworks.models import Rater
from frameworks.reliability.group import Group
from frameworks.reports.analysis import Analysis
from frameworks.reports.levels import AtLevel
from frameworks.reports.tables.table import Row


def ranked(analysis: Analysis) -> Iterator[Row]:
    raters = [rater for rater in analysis.chosen(analysis.active_raters) if not rater.pooled]
    for rank, row in enumerate(
        by_disagreement(analysis, raters, analysis.dimensions).itertuples(), 1
    ):
        yield {
            "rank": rank,
            "conversation_id": row.id,
            "n": row.n,
            "disagreement": row.disagreement,
            "most_disputed": row.most_disputed,
        }


def by_disagreement(
    analysis: Analysis, raters: list[Rater], dimensions: list[AtLevel]
) -> pd.DataFrame:
    """A row for each conversation that two of these raters rated, the most disputed first."""
    frames = []
    for dimension in dimensions:
        group = Group([analysis.answers(rater, dimension) for rater in raters])
        pairs = (group.sizes * (group.sizes - 1)).clip(min=1)
        sd = np.sqrt(group.squared_differences(group.values).round(9) / pairs / 2)
        frame = pd.DataFrame(
            {"sd": sd, "n": group.sizes, "key": dimension.name}, group.conversations
        )
        frames.append(frame[group.sizes > 1])
    by_spread = pd.concat(frames).sort_values("sd", ascending=False, kind="stable").groupby(level=0)
    table = by_spread.agg(
        disagreement=("sd", "mean"), n=("n", "max"), most_disputed=("key", "first")
    )
    table["most_disputed"] = table["most_disputed"].where(table["disagreement"] > 0, "")
    table["id"] = table.index.map(analysis.snapshot.conversations.by_number)
    return table.round(12).sort_values(["disagreement", "id"], ascending=[False, True])
