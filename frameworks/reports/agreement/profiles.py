"""Builds `profiles` and `over_time`: how a rater uses the scale, and how agreement changes."""

import statistics
from collections.abc import Iterator

import numpy as np

from frameworks.models import Origin, Rater, Status
from frameworks.reliability.answers import Floats, Ints
from frameworks.reliability.intervals import Estimate, Figures
from frameworks.reliability.kappa import kappa_between
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare_each
from frameworks.reports.data.gold import picks
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.units import units_of
from frameworks.reports.table import NO_RATINGS, Row, table, with_interval

_MOST_BLOCKS = 10
_WITHOUT_ORDER = (Origin.IMPORT, Origin.POOL)


@table(
    title="Bias and use of the scale",
    reading="These figures use the conversations that have gold. A bias above 0 means that the "
    "rater rates higher than gold. A standard deviation (SD) below gold's means that the rater "
    "uses less of the scale.",
    columns="rater dimension option n mean gold_mean bias sd gold_sd points_used note",
    last_in_files="option",
    on_categories="An option's mean is its share, so a bias above 0 means that the rater picks it "
    "more often than the panel does.",
    empty=NO_RATINGS,
    needs_gold=True,
    only_for="conversation",
)
def profiles(analysis: Analysis) -> Iterator[Row]:
    pairs = [(None, rater) for rater in analysis.chosen(analysis.active_raters)]
    dimensions = analysis.amounts
    columns = [compare_each(analysis, pairs, d, "closeness") for d in dimensions]
    for (_, rater), *comparisons in zip(pairs, *columns, strict=True):
        for dimension, comparison in zip(dimensions, comparisons, strict=True):
            row: Row = {"rater": rater.name, "dimension": dimension, "n": comparison.paired.n}
            if comparison.closeness is None:
                yield row | {"note": ["No overlap"]}
                continue
            if dimension.option:
                gold, own = _shares(analysis, rater, dimension)
            else:
                gold, own = comparison.paired.expanded()
                row["points_used"] = len(np.unique(own.round()))
                if len(own) > 1:
                    row |= {"sd": float(own.std(ddof=1)), "gold_sd": float(gold.std(ddof=1))}
            row |= {"mean": float(own.mean()), "gold_mean": float(gold.mean())}
            notes = comparison.early_notes + analysis.notes_on(rater, [dimension])
            yield row | {"bias": comparison.closeness.bias, "note": notes}


def _shares(analysis: Analysis, rater: Rater, option: AtLevel) -> tuple[Floats, Floats]:
    """Return gold's share of the option and the rater's 0 or 1, on the items that both have."""
    gold, own = (
        picks(analysis.snapshot, one, option) for one in analysis.sides(None, rater, option)
    )
    shares = gold.at(own.items)
    return shares[~np.isnan(shares)], own.values[~np.isnan(shares)]


@table(
    title="Agreement over time",
    reading="A rater's conversations are split into up to ten blocks, in the order that they were "
    "first submitted. Each block shows the kappa with gold, averaged over the dimensions. Small "
    "blocks vary a lot by chance.",
    columns="rater block first last n kappa_mean median_seconds note",
    intervals="kappa_mean",
    empty="This needs ten conversations rated in the browser. Imported ratings have no order.",
    needs_gold=True,
    needs_study=True,
)
def over_time(analysis: Analysis) -> Iterator[Row]:
    for rater in analysis.chosen(analysis.regular_raters):
        work = rater.submissions.filter(status=Status.SUBMITTED).exclude(origin__in=_WITHOUT_ORDER)
        done = list(work.order_by("submitted_at", "pk").values_list("conversation", "seconds"))
        if not (blocks := min(len(done) // ENOUGH_CONVERSATIONS, _MOST_BLOCKS)):
            continue
        for number, indexes in enumerate(np.array_split(np.arange(len(done)), blocks), 1):
            block = done[indexes[0] : indexes[-1] + 1]
            seconds = [spent for _, spent in block if spent]
            n, kappa = mean_kappa(analysis, rater, np.array([pk for pk, _ in block]))
            notes = ["Undefined: too little gold, or no variation"] if kappa.value is None else []
            yield with_interval("kappa_mean", kappa) | {
                "rater": rater.name,
                "block": number,
                "first": int(indexes[0]) + 1,
                "last": int(indexes[-1]) + 1,
                "n": n,
                "median_seconds": statistics.median(seconds) if seconds else None,
                "note": notes + analysis.notes_on(rater, analysis.dimensions),
            }


def mean_kappa(analysis: Analysis, rater: Rater, conversations: Ints) -> tuple[int, Estimate]:
    """Return a count, and the rater's kappa with gold on these conversations.

    The count is of the conversations that have both the rater's answer and gold. The kappa is
    averaged over the dimensions.
    """
    kappas, rated = [], []
    for dimension in analysis.dimensions:
        gold, own = analysis.sides(None, rater, dimension)
        own = own[np.isin(own.conversations, conversations) & ~np.isnan(gold.at(own.items))]
        kappas.append(
            kappa_between(gold, own, units_of(analysis), dimension.space, analysis.spacing)
        )
        rated.append(own.conversations)
    return len(np.unique(np.concatenate(rated))), Figures.joined(kappas).mean().estimate(raters=2)
