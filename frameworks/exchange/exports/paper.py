"""The `paper` layout, which has the format of the combined file of Kumar et al. (2025).

Each study has a block of columns, and each rater a band of rows. The authors' notebook pairs rows
by position. So every band has a row for every conversation, sorted by id, and the bands line up
across the blocks.
"""

from dataclasses import replace

from frameworks.exchange.datasets.published_names import BANDS, ID_COLUMNS, METHODS
from frameworks.exchange.exports.ratings import long_rows
from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import GOLD, Kind, Rater, Rating, Study
from frameworks.refusal import Refusal
from frameworks.wording import listed


def paper_layout(selection: Selection) -> Rows:
    if selection.include_uncounted:
        raise Refusal(
            "The paper layout has no column to mark uncounted raters. Choose the long or wide one."
        )
    by_slug = {s.slug: s for s in selection.studies if s.framework.key == s.slug}
    studies = [by_slug[slug] for slug in ID_COLUMNS if slug in by_slug]
    if not studies:
        raise Refusal(
            f"The paper layout covers only the published studies: {listed(ID_COLUMNS)}. "
            "Load them, or choose the long or wide layout."
        )
    if others := [study.slug for study in selection.studies if study not in studies]:
        selection.notes.append(
            f"The paper layout left out {listed(others)}: it covers only the published four."
        )

    raters = [rater for study in studies for rater in selection.raters(study)]
    is_asked = bool(selection.kinds or selection.names)
    names = dict.fromkeys(r.name for r in raters if (is_asked or _is_usual(r)) and _has_rated(r))
    if singles := {r.name for r in raters if not _is_usual(r)} - names.keys():
        selection.notes.append(
            f"It left out single crowd workers and self-ratings ({len(singles):,} raters). "
            "Ask for them by kind or by name."
        )
    if taken := names.keys() & set(METHODS.values()):
        raise Refusal(
            f"The paper layout keeps the name {listed(taken)} for its own band. Rename that rater."
        )
    bands = [name for name in BANDS if name in names or name == GOLD]
    bands += [name for name in names if name not in BANDS]

    shown = {rater.name: selection.name_of(rater) for rater in raters}
    methods = {name: METHODS.get(name) or shown[name] for name in bands}

    height = max(study.conversations.count() for study in studies)
    header: list[str] = []
    for study in studies:
        header += [ID_COLUMNS[study.slug], *_fields(study), *_keys(study), "annotation_method"]
    yield header
    with_gold = replace(selection, gold=True, names=(), pseudonyms=False)
    blocks = [_block(study, with_gold, methods, height) for study in studies]
    for parts in zip(*blocks, strict=True):
        yield [cell for part in parts for cell in part]


def _is_usual(rater: Rater) -> bool:
    """Tell whether the layout includes this rater by default."""
    return rater.pooled or rater.kind in (Kind.EXPERT, Kind.LLM)


def _has_rated(rater: Rater) -> bool:
    return Rating.objects.blind().filter(submission__rater=rater).exists()


def _fields(study: Study) -> list[str]:
    """List the metadata that the study's block has. The notebook needs EPITOME's id of a reply."""
    return ["rp_id"] if study.slug == "epitome" else []


def _keys(study: Study) -> list[str]:
    return [dimension.key for dimension in study.framework.dimensions.all()]


def _block(study: Study, selection: Selection, methods: dict[str, str], height: int) -> Rows:
    values = {
        (rater, key, dimension): value
        for _, key, turn, rater, _, dimension, value, *_ in long_rows(study, selection)
        if turn is None
    }
    keys = _keys(study)
    metadata = dict(study.conversations.values_list("key", "metadata"))
    ids = sorted(metadata)
    for name, method in methods.items():
        for key in [*ids, *[None] * height][:height]:
            fields = map(metadata.get(key or "", {}).get, _fields(study))
            yield [key, *fields, *(values.get((name, key, d)) for d in keys), method]
