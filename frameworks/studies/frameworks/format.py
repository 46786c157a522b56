"""A framework as a document of plain tables, which a file or the editor gives."""

from typing import Any

from frameworks.models import Dimension, Framework
from frameworks.refusal import Refusal
from frameworks.studies.documents import (
    Fields,
    checked,
    labels_in,
    scale_in,
    translation_of,
    translations_in,
    within_size,
)
from frameworks.wording import listed

FRAMEWORK_TEXTS = ("name", "summary", "source", "wording", "guidance")
DIMENSION_TEXTS = ("label", "question", "guidance", "example_low", "example_high")

_MOST_DIMENSIONS, _MOST_LANGUAGES = 200, 5
# The exports have columns of these names beside a column for each dimension.
_RESERVED = {"study", "conversation_id", "turn", "rater", "kind", "dimension", "value"}
_FRAMEWORK = {**dict.fromkeys(("key", *FRAMEWORK_TEXTS), str), "translations": dict}
_DIMENSION = {
    **dict.fromkeys(("key", *DIMENSION_TEXTS, "asked_of"), str),
    **dict.fromkeys(("higher_is_worse", "allows_not_applicable"), bool),
    "translations": dict,
}


def document_of(framework: Framework) -> Fields:
    """What `parse` reads back as this framework."""
    dimensions = [
        _entries(d, _DIMENSION)
        | {"scale": {"min": d.scale_min, "max": d.scale_max, "labels": d.point_labels}}
        for d in framework.dimensions.all()
    ]
    return _entries(framework, _FRAMEWORK) | {"dimensions": dimensions}


def parse(document: Fields) -> tuple[Fields, list[Fields]]:
    """The model fields of the framework and of each dimension, or a refusal with the fault."""
    own = {name: value for name, value in document.items() if name not in ("dimensions", "scale")}
    fields = checked(own, _FRAMEWORK, ("key", "name"), "the framework")
    languages = translations_in(fields["translations"], FRAMEWORK_TEXTS, "the framework")
    shared = {code: one.pop("labels") for code, one in languages.items() if "labels" in one}
    if shared and "scale" not in document:
        raise Refusal("the framework has no scale whose labels could be translated.")
    fields["translations"] = {code: one for code, one in languages.items() if one}

    tables = document.get("dimensions")
    if not tables or not isinstance(tables, list):
        raise Refusal("a framework needs at least one [[dimensions]] table.")
    if len(tables) > _MOST_DIMENSIONS:
        raise Refusal(f"a framework has at most {_MOST_DIMENSIONS} dimensions.")
    scale = document.get("scale")
    dimensions = within_size(
        fields,
        (_dimension(one, scale, shared, f"dimension {n}") for n, one in enumerate(tables, 1)),
    )
    taken = set(_RESERVED)
    for number, key in enumerate((one["key"] for one in dimensions), 1):
        if key in taken:
            raise Refusal(f"dimension {number} cannot have the key {key}, which is taken.")
        taken.add(key)
    codes = {code for one in (fields, *dimensions) for code in one["translations"]}
    if len(codes) > _MOST_LANGUAGES:
        raise Refusal(f"a framework has translations into at most {_MOST_LANGUAGES} languages.")
    return fields, dimensions


def _entries(stored: Framework | Dimension, types: Fields) -> Fields:
    entries = {name: getattr(stored, name) for name in types if name != "translations"}
    translations = {
        code: {name.removeprefix("point_"): value for name, value in one.items()}
        for code, one in stored.translations.items()
    }
    return entries | ({"translations": translations} if translations else {})


def _dimension(table: Any, scale: Any, scale_labels: Fields, where: str) -> Fields:
    """`scale` is the framework's, and `scale_labels` the translations of its labels."""
    if isinstance(table, dict) and "scale" in table:
        table = dict(table)
        scale, scale_labels = table.pop("scale"), {}
    dimension = checked(table, _DIMENSION, ("key", "label", "question"), where)
    dimension |= scale_in(scale, f"the scale of {where}")
    dimension["asked_of"] = dimension["asked_of"] or Dimension.AskedOf.CONVERSATION.value
    if dimension["asked_of"] not in Dimension.AskedOf.values:
        raise Refusal(f"asked_of in {where} must be conversation, turn or both.")

    languages = translations_in(dimension["translations"], DIMENSION_TEXTS, where)
    for code in [*languages, *scale_labels]:
        one = languages.setdefault(code, {})
        if labels := one.pop("labels", scale_labels.get(code)):
            inside = translation_of(where, code)
            one["point_labels"] = labels_in(labels, dimension, inside)
            # They replace the labels as a whole, so a point left out would be shown bare.
            if bare := [p for p in dimension["point_labels"] if not labels.get(p)]:
                raise Refusal(f"{inside} has no label for {listed(bare)}: translate all, or none.")
    return dimension | {"translations": languages}
