"""What `estimates` and `contrasts` compare: each scale and option, the scales' mean, or a field.

The mean and a field are represented by an unsaved dimension, so that tables treat them all alike.
"""

from collections.abc import Sequence

import numpy as np

from frameworks.models import Kind, Role
from frameworks.refusal import Refusal
from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import LEVELS, AtLevel, by_level
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.systems import named_field
from frameworks.wording import listed, quoted

MEAN = "mean"


def available(analysis: Analysis) -> list[str]:
    """List what `Analysis.outcome` can name."""
    return [*([MEAN] if _averaged(analysis) else []), *fields.numeric(analysis)]


def chosen(analysis: Analysis) -> list[AtLevel]:
    """Return what is compared between groups, as a list of dimensions.

    By default these are the chosen dimensions, with each category replaced by its options. If the
    reader named an outcome (the mean, or a numeric field), unsaved dimensions represent it.
    """
    if not analysis.outcome:
        return [one for whole in analysis.chosen_dimensions for one in whole.each_option or [whole]]
    if analysis.outcome == MEAN and (levels := _averaged(analysis)):
        return [
            _unstored(MEAN, "Mean of the dimensions", first.asked_of, first.scale, bool(at))
            for at, (first, *_) in enumerate(levels)
        ]
    try:
        name, _ = named_field(analysis.study, fields.fields_of(analysis), analysis.outcome)
    except Refusal:
        name = ""
    if name not in fields.numeric(analysis):
        raise Refusal(
            f"The study {analysis.study.slug} has no outcome {quoted(analysis.outcome)}. Besides "
            f"each dimension's ratings, it can compare {listed(available(analysis)) or 'nothing'}."
        )
    return [_unstored(name, name, LEVELS[0], _scale_of(analysis, name))]


def whole_of(outcome: AtLevel) -> AtLevel:
    """Return the dimension that an option belongs to. Any other outcome is returned as it is."""
    return outcome.category or outcome


def is_averaged(dimension: AtLevel) -> bool:
    """Tell whether a mean over the dimensions takes this one in.

    It must be a scale that is always asked. A question on turns must be about the supporter's.
    """
    is_of_supporter = dimension.is_of_whole or dimension.speaker == Role.SUPPORTER
    return dimension.has_mean and is_of_supporter and not dimension.only_if


def items_of(dimension: AtLevel) -> str:
    """Name what the question is asked of, such as “the seeker's turns”."""
    if dimension.is_of_whole:
        return "conversations"
    return "all turns" if dimension.speaker == "both" else f"the {dimension.speaker}'s turns"


def condition_of(analysis: Analysis, dimension: AtLevel) -> str:
    """Put `only_if` into words, such as “after the answer “Reflection” on Behaviour”, or ""."""
    parts = []
    for key, wanted in dimension.only_if.items():
        first = analysis.dimension(key)
        labels = (
            {one.option: quoted(one.option_label) for one in first.each_option} if first else {}
        )
        answers = " or ".join(labels.get(one, one) for one in wanted)
        parts.append(f"the answer {answers} on {first.label if first else key}")
    return f"after {listed(parts)}" if parts else ""


def conditions_behind(analysis: Analysis, dimension: AtLevel) -> list[AtLevel]:
    """Return the earlier dimensions whose answers decide whether this one is asked."""
    direct = filter(None, (analysis.dimension(k, dimension.asked_of) for k in dimension.only_if))
    return [one for first in direct for one in (first, *conditions_behind(analysis, first))]


def parts_of(analysis: Analysis, outcome: AtLevel) -> list[AtLevel]:
    """Return the dimensions whose ratings give the outcome. A field has none."""
    if outcome.pk is not None:
        return [outcome]
    levels = _averaged(analysis) if outcome.key == MEAN else []
    return next((own for own in levels if own[0].asked_of == outcome.asked_of), [])


def joined(parts: Sequence[AtLevel], each: Sequence[Answers]) -> Answers:
    """Combine the answers on several dimensions, as if they were items of the first dimension.

    Values are stretched to the first dimension's scale, and reversed where higher is worse. The
    answers on a single dimension are returned unchanged.
    """
    if len(parts) == 1:
        return each[0]
    (low, high), items, values = parts[0].scale, [], []
    for at, (part, own) in enumerate(zip(parts, each, strict=True)):
        worst, best = part.scale[:: -1 if part.higher_is_worse else 1]
        values.append(low + (own.values - worst) * ((high - low) / (best - worst)))
        items.append(own.conversations * ITEM_BASE + own.items % ITEM_BASE * len(parts) + at)
    order = np.concatenate(items).argsort(kind="stable")
    return Answers(np.concatenate(items)[order], np.concatenate(values)[order])


def _averaged(analysis: Analysis) -> list[list[AtLevel]]:
    """Return the dimensions that the outcome “mean” averages, as one list for each level.

    A level (conversation or turn) needs at least two dimensions. If people have rated anything,
    only the dimensions that they rated are used. So trying an LLM judge on more dimensions does not
    change the mean.
    """
    people = [rater for rater in analysis.active_raters if rater.kind != Kind.LLM]
    rated = [
        dimension
        for dimension in filter(is_averaged, analysis.dimensions)
        if any(len(analysis.answers(r, dimension)) for r in people or analysis.active_raters)
    ]
    return [own for own in by_level(rated) if len(own) > 1]


def _scale_of(analysis: Analysis, name: str) -> tuple[int, int]:
    """Return the scale of a questionnaire's item, or (0, 0) for a field that has no scale."""
    for document in analysis.study.questionnaires.values_list("document", flat=True):
        if (item := Content(document).items.get(name)) and item.scale:
            return item.scale["min"], item.scale["max"]
    return 0, 0


def _unstored(
    key: str, label: str, level: str, scale: tuple[int, int], is_second: bool = False
) -> AtLevel:
    outcome = AtLevel(key=key, label=label, asked_of=level, scale_min=scale[0], scale_max=scale[1])
    outcome.name = f"{key}:{level}" if is_second else key
    return outcome
