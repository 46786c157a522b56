"""Frameworks as TOML files, in the format that docs/studies.md describes.

A "document" is such a file's content as plain tables. The admin's editor and the API use it too.
"""

from typing import Any

import tomli_w
from django.conf import settings

from frameworks.models import Dimension, Framework
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.changes import save_framework
from frameworks.studies.toml_files import (
    Fields,
    checked,
    labels_in,
    parsed_file,
    scale_in,
    translation_of,
    translations_in,
    within_size,
)
from frameworks.wording import counted, listed

FRAMEWORK_TEXTS = ("name", "summary", "source", "wording", "guidance")
DIMENSION_TEXTS = ("label", "question", "guidance", "example_low", "example_high")

_MOST_DIMENSIONS, _MOST_LANGUAGES = 200, 5
# A dimension cannot have one of these keys. Exports name a column after each dimension's key, and
# already have columns with these names.
_RESERVED = {"study", "conversation_id", "turn", "rater", "kind", "dimension", "value"}
_FRAMEWORK = {**dict.fromkeys(("key", *FRAMEWORK_TEXTS), str), "translations": dict}
_DIMENSION = {
    **dict.fromkeys(("key", *DIMENSION_TEXTS, "asked_of"), str),
    **dict.fromkeys(("higher_is_worse", "allows_not_applicable"), bool),
    "translations": dict,
}
BUILT_IN = (
    "empatheticdialogues",
    "epitome",
    "perceived_empathy",
    "lend_an_ear",
    "sense7",
    "aeconvs",
)


def load_built_in() -> None:
    """Add any built-in frameworks that are missing. Existing ones are left alone, to keep edits."""
    present = set(Framework.objects.values_list("key", flat=True))
    for key in BUILT_IN:
        if key not in present:
            path = settings.ASSETS_DIR / "fixtures" / "frameworks" / f"{key}.toml"
            load_framework(path.name, path.read_bytes())


def load_framework(file_name: str, content: bytes) -> tuple[Framework, str]:
    """Create, update or copy a framework from a file. Return it, and a message for the user."""
    fields, dimensions = parsed_file(file_name, content, parse)
    framework, why_a_copy = save_framework(fields, dimensions, reuse_copy=True)
    said = f"Loaded {framework.key}, with {counted(len(dimensions), 'dimension')}."
    if reached := listed(one.slug for one in framework.studies.all() if one.is_open):
        said += f" Its wording reaches the raters of {reached}."
    return framework, f"{said} This is a copy: {why_a_copy}" if why_a_copy else said


def framework_file(framework: Framework) -> str:
    """Write the framework as a file that `load_framework` reads back."""
    return tomli_w.dumps(document_of(framework), multiline_strings=True)


def document_of(framework: Framework) -> Fields:
    """Write the framework as a document that `parse` reads back."""
    dimensions = [
        _entries(d, _DIMENSION)
        | {"scale": {"min": d.scale_min, "max": d.scale_max, "labels": d.point_labels}}
        for d in framework.dimensions.all()
    ]
    return _entries(framework, _FRAMEWORK) | {"dimensions": dimensions}


def parse(document: Fields) -> tuple[Fields, list[Fields]]:
    """Check a document, and return the model fields of the framework and of each dimension."""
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
    """Check one dimension's table, and return its model fields.

    A dimension without a scale of its own uses the framework's `scale`. It then also uses
    `scale_labels`, the translations of that scale's labels.
    """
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
            # Require a translation of every label. Translated labels replace the whole set of
            # original labels, so an untranslated point would have no label.
            if bare := [p for p in dimension["point_labels"] if not labels.get(p)]:
                raise Refusal(f"{inside} has no label for {listed(bare)}: translate all, or none.")
    return dimension | {"translations": languages}
