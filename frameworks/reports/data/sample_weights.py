"""Which sample a report's gold is taken from, and each conversation's weight."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from frameworks.models import Sample
from frameworks.reliability.answers import Answers, Ints, conversations_in
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.studies import pairs, samples
from frameworks.studies.fields import as_groups
from frameworks.studies.systems import named_field
from frameworks.wording import quoted

NO_SAMPLE = (
    "No sample is recorded, so this takes the conversations that have gold as chosen at random"
)


@dataclass(frozen=True, eq=False)
class SampleWeights:
    sample: Sample
    weights: Answers  # by conversation
    with_gold: int  # the number of the sample's conversations that have gold, on any dimension
    without_gold: set[int]  # the sample's other conversations
    notes: list[str]  # cautions about how well it covers the study
    why_chosen: str  # empty, unless it was chosen among several
    # Each conversation's stratum, as a number. Conversations in one stratum had the same chance of
    # being drawn.
    strata: Answers

    def weights_for(self, rated: Ints) -> Answers:
        """Return weights for the conversations that a rater rated, in the sample or outside it.

        Weights correct for a rater who concentrated on the sample. If the rater rated no more of
        the sample than chance would give, every weight is 1. Otherwise each weight is the size of
        the conversation's stratum, divided by how many in that stratum the rater rated.
        """
        drawn = self.weights
        if np.isin(drawn.items, rated).sum() * len(self.strata) <= len(rated) * len(drawn):
            return Answers(rated, np.ones(len(rated)))
        numbered = (np.nan_to_num(self.strata.at(pks)) for pks in (rated, drawn.items))
        own, of_drawn = (one.astype(np.int64) for one in numbered)
        sizes = np.bincount(of_drawn, drawn.values, own.max() + 1)
        return Answers(rated, (sizes[own] / np.bincount(own)[own]).clip(min=1))


def weights_in(sample: Sample) -> Answers:
    """Return each drawn conversation's weight, which is one over its chance of being drawn."""
    chances = sample.drawn.values_list("conversation", "chance")
    return fields.as_answers({pk: 1 / chance for pk, chance in chances})


def sample_of(analysis: Analysis) -> SampleWeights | None:
    """Return the sample that the reader named. By default it is the one with the most gold."""
    return analysis.once_a_revision(("sample", analysis.sample), lambda: _sample_of(analysis))


def _sample_of(analysis: Analysis) -> SampleWeights | None:
    study, why_chosen = analysis.study, ""
    drawn = [samples.named(study, analysis.sample)] if analysis.sample else study.samples.all()
    if not (weights := {sample: weights_in(sample) for sample in drawn}):
        return None
    gold = conversations_in([analysis.gold.stored(one).gold for one in analysis.dimensions])
    with_gold = {sample: int(np.isin(own.items, gold).sum()) for sample, own in weights.items()}
    sample = max(reversed(weights), key=with_gold.__getitem__)
    if len(weights) > 1:
        why_chosen = (
            f"Of the study's {len(weights)} samples this uses {quoted(sample.name)}, which has "
            "the most gold"
        )
    notes = list(samples.thin_coverage(sample))
    without_gold = set(np.setdiff1d(weights[sample].items, gold).tolist())
    key = "strata", sample.field, *(lasts := sorted(one["last"] for one in sample.draws))
    strata = analysis.snapshot.remember(key, lambda: _strata(analysis, sample.field, lasts))
    return SampleWeights(
        sample, weights[sample], with_gold[sample], without_gold, notes, why_chosen, strata
    )


def _strata(analysis: Analysis, field: str, lasts: list[int]) -> Answers:
    """Give each conversation the number of its stratum.

    Two conversations share a stratum if they have the same value of `field`, and already existed at
    the same draws of the sample. `lasts` has the primary key of the newest conversation at each
    draw.
    """
    known = pairs.systems_field(analysis.study) | fields.descriptions_of(analysis)
    values = as_groups(named_field(analysis.study, known, field)[1]) if field in known else {}
    pks = sorted(analysis.snapshot.conversations.by_number)
    numbers: dict[tuple[str | None, int], int] = {}
    own = [numbers.setdefault((values.get(pk), bisect_left(lasts, pk)), len(numbers)) for pk in pks]
    return Answers(np.array(pks, np.int64), np.array(own, float))
