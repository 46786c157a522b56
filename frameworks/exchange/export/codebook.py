"""The `codebook` layout, which says what each dimension, scale, rater and gold set means."""

from collections.abc import Iterator
from typing import Any

from frameworks.exchange.export.selection import HeaderAndRows, Selection
from frameworks.models import Pool, Study
from frameworks.wording import counted, listed

_HEADER = (
    "study", "entry", "name", "label", "description",
    "scale_min", "scale_max", "point_labels", "higher_is_worse", "kind", "pooled",
    "asked_of", "allows_not_applicable",
)  # fmt: skip


def codebook_layout(selection: Selection) -> HeaderAndRows:
    entries = (
        {"study": s.slug} | entry for s in selection.studies for entry in _entries(s, selection)
    )
    header = *_HEADER, *selection.added_columns
    return header, ([entry.get(column) for column in header] for entry in entries)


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
            "asked_of": dimension.asked_of,
            "allows_not_applicable": dimension.allows_not_applicable,
        }
    for rater in selection.raters(study):
        yield {
            "entry": "rater",
            "name": selection.name_of(rater),
            "description": _mean_of(rater.pool, selection) if rater.is_live_pool else None,
            "kind": rater.kind,
            "pooled": rater.pooled,
            "counted": rater.is_counted,
        }
    for gold in study.gold_sets.all():
        members = [selection.name_of(member) for member in gold.members.counted()]
        needed = gold.members_needed(len(members))
        adjudicated = gold.adjudications.filter(ended_at=None).count()
        yield {
            "entry": "gold set",
            "name": gold.name,
            "label": "default" if gold.is_default else None,
            "description": f"The {gold.rule} of {', '.join(members) or 'nobody who is counted'}, "
            f"where at least {needed or 1} rated"
            + (
                f", with {counted(adjudicated, 'value')} set by adjudication" if adjudicated else ""
            ),
        }
    for part in selection.left_out(study):
        yield {"entry": "left out", "description": part}


def _mean_of(pool: Pool, selection: Selection) -> str:
    return f"The mean of {listed(map(selection.name_of, pool.sources()), 100) or 'nobody yet'}"
