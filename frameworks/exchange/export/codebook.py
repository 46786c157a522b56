"""The codebook: what each dimension, scale, rater and gold set in an export means."""

from collections.abc import Iterator
from typing import Any

from frameworks.exchange.export.selection import Selection, Sheet
from frameworks.models import Study

_HEADER = (
    "study", "entry", "name", "label", "description",
    "scale_min", "scale_max", "point_labels", "higher_is_worse", "kind", "pooled",
)  # fmt: skip


def codebook_layout(selection: Selection) -> Sheet:
    entries = (
        {"study": s.slug} | entry for s in selection.studies for entry in _entries(s, selection)
    )
    return _HEADER, ([entry.get(column) for column in _HEADER] for entry in entries)


def _entries(study: Study, selection: Selection) -> Iterator[dict[str, Any]]:
    framework = study.framework
    about = " ".join(
        filter(None, [framework.source and f"After {framework.source}.", framework.wording])
    )
    yield {
        "entry": "framework",
        "name": framework.key,
        "label": framework.name,
        "description": about,
    }
    for dimension in framework.dimensions.all():
        yield {
            "entry": "dimension",
            "name": dimension.key,
            "label": dimension.label,
            "description": dimension.question,
            "scale_min": dimension.scale_min,
            "scale_max": dimension.scale_max,
            "point_labels": "; ".join(
                f"{label} ({point})" for point, label in dimension.points if label
            ),
            "higher_is_worse": dimension.higher_is_worse,
        }
    for rater in selection.raters(study):
        yield {
            "entry": "rater",
            "name": selection.name_of(rater),
            "kind": rater.kind,
            "pooled": rater.pooled,
        }
    for gold in study.gold_sets.all():
        members = [selection.name_of(member) for member in gold.members.all()]
        needed = gold.min_members or min(2, len(members))
        yield {
            "entry": "gold set",
            "name": gold.name,
            "label": "default" if gold.is_default else None,
            "description": f"The {gold.rule} of {', '.join(members)}, "
            f"where at least {needed} rated",
        }
