"""The `analysis` layout: a row for each conversation, ready for a model in R or pandas."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from frameworks.exchange.exports import pairs
from frameworks.exchange.exports.ratings import conversation_batches, number
from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import GOLD, Study

if TYPE_CHECKING:
    from frameworks.exchange.exports.redaction import Codes
    from frameworks.reports.data.levels import AtLevel

_WHICH = ("study", "conversation_id")
_SAMPLE, _WEIGHT = "sample", "weight"


@pairs.naming_pairs
def analysis_layout(selection: Selection) -> Rows:
    from frameworks.exchange.exports.redaction import Redaction  # This loads pydantic.

    codes = Redaction(selection).field_codes if selection.pseudonyms else {}
    studies = [_Columns(study, selection, codes) for study in selection.studies]
    fields = list(dict.fromkeys(name for one in studies for name in one.fields))
    numbers = list(dict.fromkeys(name for one in studies for name in one.numbers))
    # A metadata field gets a prefix only if another column has its name.
    taken = {*_WHICH, _SAMPLE, *numbers, *(pairs.COLUMNS if selection.has_pairs else ())}
    names = [f"metadata.{n}" if n in taken else selection.without_names(n) for n in fields]
    if selection.include_uncounted:
        selection.notes.append("This layout has only the raters who count. Use long or wide.")
    yield *_WHICH, *names, _SAMPLE, *numbers
    for one in studies:
        yield from one.rows(fields, numbers)


def _name(who: str, dimension: "AtLevel", selection: Selection) -> str:
    """Name a column, such as `gold.warmth`, or `gold.behaviour.advice.turn` for an option."""
    level = "turn" if dimension.is_of_turns else ""
    return ".".join(filter(None, [who, selection.column_of(dimension), dimension.option, level]))


class _Columns:
    """The values that one study adds to the `analysis` export, by column name.

    The methods import what they need, so that importing this module does not load NumPy.
    """

    def __init__(self, study: Study, selection: Selection, codes_by_field: "Codes") -> None:
        from frameworks.reliability.answers import NO_ANSWERS, Answers
        from frameworks.reliability.means import conversation_means
        from frameworks.reports.data import fields, participants
        from frameworks.reports.data.analysis import Analysis
        from frameworks.reports.data.sample_weights import sample_of, weights_in

        analysis = Analysis.of(study, selection.gold_of(study))
        system_field, systems = fields.systems_of(analysis)
        self._study, self._drawn = study, sample_of(analysis)
        self.fields: dict[str, Mapping[int, Any]] = {
            **fields.descriptions_of(analysis),
            **({system_field: systems} if systems and not study.has_pairs else {}),
        }
        # A ranking has a field for each option, such as `ranking.option`.
        for name in self.fields.keys() - set(selection.fields or ()):
            if selection.dropped_fields & {name, name.partition(".")[0]}:
                del self.fields[name]
        for name, codes in codes_by_field.items():
            if given := self.fields.get(name):
                self.fields[name] = {pk: codes.get(value, value) for pk, value in given.items()}
        for name, values in fields.measured_fields(analysis).items():
            self.fields[name] = {pk: number(value) for pk, value in values.items()}
        self.numbers: dict[str, Answers] = {
            _WEIGHT: self._drawn.weights if self._drawn else NO_ANSWERS
        }
        if len(samples := study.samples.all()) > 1:
            self.numbers |= {f"{_WEIGHT}.{sample}": weights_in(sample) for sample in samples}
        wanted = set(selection.raters(study))
        for rater in analysis.series:
            if rater is None or rater in wanted:
                who = selection.name_of(rater) if rater else GOLD
                for d in analysis.amounts:
                    means = conversation_means(analysis.answers(rater, d))
                    if study.has_pairs:
                        means = Answers(means.items, means.values / 2)  # a score, from 0 to 1
                    self.numbers[_name(who, d, selection)] = means
        together = [one for one in participants.participants_in(analysis) if one in wanted]
        for d in analysis.amounts if together else ():
            own = conversation_means(participants.answers_of(analysis, together, d))
            self.numbers.setdefault(_name(participants.PARTICIPANTS, d, selection), own)
        if few := len(wanted & set(analysis.active_raters) - {*analysis.regular_raters, *together}):
            selection.notes.append(
                f"In {study.slug}, raters with few conversations have no columns ({few:,} of them)."
            )

    def rows(self, fields: list[str], numbers: list[str]) -> Rows:
        import numpy as np

        from frameworks.reliability.answers import NO_ANSWERS

        own = [self.fields.get(name, {}) for name in fields]
        for ids in conversation_batches(self._study):
            pks = np.array(list(ids))
            table = np.column_stack([self.numbers.get(n, NO_ANSWERS).at(pks) for n in numbers])
            for (pk, key), values in zip(ids.items(), table.tolist(), strict=True):
                cells = [None if math.isnan(value) else number(value) for value in values]
                sample = self._drawn.sample.name if self._drawn and cells[0] else None
                yield self._study.slug, key, *(field.get(pk) for field in own), sample, *cells
