"""Which sample a report's gold is taken from, and each conversation's weight."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from frameworks.models import Sample
from frameworks.reliability.answers import Answers, Ints, conversations_in
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.studies import samples
from frameworks.studies.fields import as_groups, named_field
from frameworks.wording import quoted

NO_SAMPLE = (
    "No sample is recorded, so this takes the conversations that have gold as chosen at random"
)


@dataclass(frozen=True, eq=False)
class SampleWeights:
    sample: Sample
    weights: Answers  # by conversation
    with_gold: int  # how many of them have gold, on any dimension
    without_gold: set[int]  # the others
    notes: list[str]
    # For every conversation, a number that it shares with those that had the same chance.
    strata: Answers

    def weights_for(self, rated: Ints) -> Answers:
        """Weight the conversations that someone rated, who need not have kept to the sample.

        If they favoured it, those of each stratum together stand for the whole stratum.
        """
        drawn = self.weights
        if np.isin(drawn.items, rated).sum() * len(self.strata) <= len(rated) * len(drawn):
            return Answers(rated, np.ones(len(rated)))
        numbered = (np.nan_to_num(self.strata.at(pks)) for pks in (rated, drawn.items))
        own, of_drawn = (one.astype(np.int64) for one in numbered)
        sizes = np.bincount(of_drawn, drawn.values, own.max() + 1)
        return Answers(rated, (sizes[own] / np.bincount(own)[own]).clip(min=1))


def weights_in(sample: Sample) -> Answers:
    chances = sample.drawn.values_list("conversation", "chance")
    return fields.as_answers({pk: 1 / chance for pk, chance in chances})


def sample_of(analysis: Analysis) -> SampleWeights | None:
    """Return the sample that the reader named. By default it is the one with the most gold."""
    return analysis.once_a_revision(("sample", analysis.sample), lambda: _sample_of(analysis))


def _sample_of(analysis: Analysis) -> SampleWeights | None:
    study, notes = analysis.study, []
    drawn = [samples.named(study, analysis.sample)] if analysis.sample else study.samples.all()
    if not (weights := {sample: weights_in(sample) for sample in drawn}):
        return None
    gold = conversations_in([analysis.answers(None, one) for one in analysis.dimensions])
    with_gold = {sample: int(np.isin(own.items, gold).sum()) for sample, own in weights.items()}
    sample = max(reversed(weights), key=with_gold.__getitem__)
    if len(weights) > 1:
        notes.append(
            f"Of the study's {len(weights)} samples this uses {quoted(sample.name)}, which has "
            "the most gold"
        )
    notes += samples.thin_coverage(sample)
    without_gold = set(np.setdiff1d(weights[sample].items, gold).tolist())
    key = "strata", sample.field, *(lasts := sorted(one["last"] for one in sample.draws))
    strata = analysis.snapshot.remember(key, lambda: _strata(analysis, sample.field, lasts))
    return SampleWeights(sample, weights[sample], with_gold[sample], without_gold, notes, strata)


def _strata(analysis: Analysis, field: str, lasts: list[int]) -> Answers:
    """Number the field's values, and apart from them those that came after each draw's last."""
    known = fields.descriptions_of(analysis)
    values = as_groups(named_field(analysis.study, known, field)[1]) if field in known else {}
    pks = sorted(analysis.snapshot.conversations.by_number)
    numbers: dict[tuple[str | None, int], int] = {}
    own = [numbers.setdefault((values.get(pk), bisect_left(lasts, pk)), len(numbers)) for pk in pks]
    return Answers(np.array(pks, np.int64), np.array(own, float))
