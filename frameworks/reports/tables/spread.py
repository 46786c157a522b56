"""Builds `spread` and `ranking`, which summarise the kappas of many pairs of raters."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frameworks.models import GOLD, Dimension, Rater
from frameworks.reliability.kappa import kappa_value
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.analysis import Analysis
from frameworks.reports.gold_overlap import SHARED
from frameworks.reports.tables.table import Row

WITHIN_PANEL = "panel – panel"


class PairKappa(NamedTuple):
    kind: str
    pair: tuple[Rater | None, Rater]
    dimension: Dimension
    n: int
    conversations: int
    kappa: float


def kappas(
    analysis: Analysis, raters: list[Rater], least: int = ENOUGH_CONVERSATIONS
) -> Iterator[PairKappa]:
    """Yield the kappas within the panel, of gold with each other rater, and among those others."""
    members = [rater for rater in raters if rater in analysis.members]
    outsiders = [rater for rater in raters if rater not in members]
    pairs = [
        *((WITHIN_PANEL, pair) for pair in analysis.overlapping(members, least)),
        *((f"{GOLD} – {kind_of(r)}", (None, r)) for r in outsiders if analysis.members),
        *((" – ".join(sorted(map(kind_of, p))), p) for p in analysis.overlapping(outsiders, least)),
    ]
    for kind, pair in pairs:
        if SHARED in analysis.notes_between(*pair):  # A summary could not warn of this pair.
            continue
        for dimension in analysis.dimensions:
            paired = analysis.compare(*pair, dimension).paired
            if (
                paired.conversations >= least
                and (value := kappa_value(paired, analysis.spacing)) is not None
            ):
                yield PairKappa(kind, pair, dimension, paired.n, paired.conversations, value)


def kind_of(rater: Rater) -> str:
    return f"pooled {rater.kind}" if rater.pooled else rater.kind


def by_kind_of_pair(analysis: Analysis) -> Iterator[Row]:
    by_kind = defaultdict(list)
    for found in kappas(analysis, analysis.regular_raters):
        by_kind[found.kind].append(found)
    for kind, own in by_kind.items():
        quartiles = np.quantile([found.kappa for found in own], [0, 0.25, 0.5, 0.75, 1]).tolist()
        names = ("kappa_min", "kappa_q1", "kappa_median", "kappa_q3", "kappa_max")
        row: Row = {"pair_kind": kind, "pairs": len({found.pair for found in own}), "n": len(own)}
        if analysis.gold_overlap_warnings and any(found.pair[0] is None for found in own):
            row["note"] = [analysis.gold_overlap_warnings]
        yield row | dict(zip(names, quartiles, strict=True))


def ranking(analysis: Analysis) -> Iterator[Row]:
    every = list(kappas(analysis, analysis.members, least=2))
    if not every:
        return
    line = float(np.median([found.kappa for found in every]))
    rows, undefined = [], []
    for dimension in analysis.dimensions:
        own = [found for found in every if found.dimension == dimension]
        values, n = [found.kappa for found in own], min((found.n for found in own), default=0)
        conversations = min((found.conversations for found in own), default=0)
        row: Row = {"dimension": dimension, "n": n, "pairs": len(own), "line": line}
        if not own:
            undefined.append(row | {"note": ["No two members have a defined kappa"]})
            continue
        row |= {
            "kappa_median": float(np.median(values)),
            "kappa_min": min(values),
            "kappa_max": max(values),
        }
        row |= {
            "above_line": row["kappa_median"] >= line,
            "note": ["Too early to tell"] if conversations < ENOUGH_CONVERSATIONS else [],
        }
        rows.append(row)
    rows.sort(key=lambda row: -row["kappa_median"])
    yield from (row | {"rank": rank} for rank, row in enumerate(rows, 1))
    yield from undefined
