"""Frameworks as TOML files, in the format that docs/studies.md describes.

A "document" is such a file's content as plain tables. The admin's editor and the API use it too.
"""

from typing import Any

import tomli_w
from django.conf import settings

from frameworks.models import Dimension, Framework
from frameworks.models.question_types import Preference
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.changes import COMMAND, Author, save_framework
from frameworks.studies.options import options_in, translations_of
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
from frameworks.wording import counted, listed, quoted

FRAMEWORK_TEXTS = ("name", "summary", "source", "wording", "guidance")
COMMON_TEXTS = ("label", "question", "guidance")  # those of every type of question
DIMENSION_TEXTS = (*COMMON_TEXTS, "example_low", "example_high")

_MOST_DIMENSIONS, _MOST_LANGUAGES = 200, 5
# A dimension cannot have one of these keys. Exports name a column after each dimension's key, and
# already have columns with these names.
_RESERVED = {"study", "conversation_id", "turn", "rater", "kind", "dimension", "value"}
_RESERVED_FOR_PAIRS = {"versus", "left", "score"}
_FRAMEWORK = {**dict.fromkeys(("key", *FRAMEWORK_TEXTS), str), "translations": dict}
_DIMENSION = {
    **dict.fromkeys(("key", "label", "question", "guidance", "type", "asked_of", "speaker"), str),
    **{"allows_not_applicable": bool, "only_if": dict, "translations": dict},
}
# The further entries that each type of question takes.
_BY_TYPE: dict[str, Fields] = {
    "scale": {"example_low": str, "example_high": str, "higher_is_worse": bool, "scale": dict},
    "choice": {"options": list},
    "choices": {"options": list},
    "preference": {"allows_ties": bool},
}
# A dimension's fields where its file says nothing.
_DEFAULTS: Fields = {
    **{"type": "scale", "speaker": "supporter", "only_if": {}, "options": []},
    **{"scale_min": None, "scale_max": None, "point_labels": {}, "higher_is_worse": False},
    **{"example_low": "", "example_high": "", "asked_of": "conversation", "allows_ties": True},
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


def load_framework(
    file_name: str, content: bytes, author: Author = COMMAND
) -> tuple[Framework, str]:
    """Create, update or copy a framework from a file. Return it, and a message for the user."""
    fields, dimensions = parsed_file(file_name, content, parse)
    framework, why_a_copy = save_framework(fields, dimensions, author, reuse_copy=True)
    said = f"Loaded {framework.key}, with {counted(len(dimensions), 'dimension')}."
    if reached := listed(one.slug for one in framework.studies.all() if one.is_open):
        said += f" Its wording reaches the raters of {reached}."
    return framework, f"{said} This is a copy: {why_a_copy}" if why_a_copy else said


def framework_file(framework: Framework) -> str:
    """Write the framework as a file that `load_framework` reads back."""
    return tomli_w.dumps(document_of(framework), multiline_strings=True)


def document_of(framework: Framework) -> Fields:
    """Write the framework as a document that `parse` reads back."""
    dimensions = list(map(_table_of, framework.dimensions.all()))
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
    are_preferences = {one["type"] == "preference" for one in dimensions}
    if len(are_preferences) > 1:
        raise Refusal(
            "a framework with a preference can have no other type of question, because its raters "
            "see two conversations at a time."
        )
    taken = _RESERVED | (_RESERVED_FOR_PAIRS if all(are_preferences) else set())
    for number, key in enumerate((one["key"] for one in dimensions), 1):
        if key in taken:
            raise Refusal(f"dimension {number} cannot have the key {key}, which is taken.")
        taken.add(key)
    for at, one in enumerate(dimensions):
        one["only_if"] = _conditions(one, dimensions[:at], f"only_if in dimension {at + 1}")
    codes = {code for one in (fields, *dimensions) for code in one["translations"]}
    if len(codes) > _MOST_LANGUAGES:
        raise Refusal(f"a framework has translations into at most {_MOST_LANGUAGES} languages.")
    return fields, dimensions


def _entries(stored: Framework | Dimension, types: Fields) -> Fields:
    entries = {name: getattr(stored, name) for name in types if name != "translations"}
    translations = {code: _in_a_file(one, stored) for code, one in stored.translations.items()}
    return entries | ({"translations": translations} if translations else {})


def _in_a_file(translation: Fields, stored: Any) -> Fields:
    entries = {name.removeprefix("point_"): value for name, value in translation.items()}
    if by_key := entries.pop("option_translations", None):
        entries["options"] = [{"key": one["key"]} | by_key[one["key"]] for one in stored.options]
    return entries


def _table_of(dimension: Dimension) -> Fields:
    """Write a dimension as its table in a file, without the entries that most dimensions omit."""
    table = _entries(dimension, _DIMENSION | _BY_TYPE[dimension.type])
    if "scale" in table:
        low, high = table["scale"]
        table["scale"] = {"min": low, "max": high, "labels": dimension.point_labels}
    usual = [name for name in ("type", "speaker", "only_if") if table[name] == _DEFAULTS[name]]
    return {name: value for name, value in table.items() if name not in usual}


def _dimension(table: Any, scale: Any, scale_labels: Fields, where: str) -> Fields:
    """Check one dimension's table, and return its model fields.

    A scale question without a scale of its own uses the framework's `scale`. It then also uses
    `scale_labels`, the translations of that scale's labels.
    """
    kind = table.get("type", "scale") if isinstance(table, dict) else "scale"
    if not isinstance(kind, str) or kind not in _BY_TYPE:
        raise Refusal(f"the type of {where} must be one of {listed(_BY_TYPE)}.")
    given = checked(table, _DIMENSION | _BY_TYPE[kind], ("key", "label", "question"), where)
    given.pop("scale", None)
    dimension = _DEFAULTS | given | {n: given[n] or _DEFAULTS[n] for n in given if n in _DEFAULTS}
    if dimension["asked_of"] not in Dimension.AskedOf.values:
        raise Refusal(f"asked_of in {where} must be conversation, turn or both.")
    if dimension["speaker"] not in Dimension.Speaker.values:
        raise Refusal(f"speaker in {where} must be supporter, seeker or both.")
    if dimension["asked_of"] == "conversation" and dimension["speaker"] != _DEFAULTS["speaker"]:
        raise Refusal(f"speaker in {where} says whose turns are rated, so asked_of must be turn.")
    if kind == "preference":
        return _as_preference(dimension | {"allows_ties": table.get("allows_ties", True)}, where)
    if kind != "scale":
        return _with_options(dimension, where)
    if "scale" in table:
        scale, scale_labels = table["scale"], {}
    return _with_scale(dimension, scale, scale_labels, where)


def _with_scale(dimension: Fields, scale: Any, scale_labels: Fields, where: str) -> Fields:
    dimension |= scale_in(scale, f"the scale of {where}")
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


def _as_preference(dimension: Fields, where: str) -> Fields:
    if dimension["asked_of"] != Dimension.AskedOf.CONVERSATION or dimension["only_if"]:
        raise Refusal(f"{where} is asked of every pair as a whole: leave out asked_of and only_if.")
    languages = translations_in(dimension["translations"], COMMON_TEXTS, where)
    if any("labels" in one for one in languages.values()):
        raise Refusal(f"the translations of {where} have labels, which are for a scale.")
    ends = {"scale_min": Preference.WORSE, "scale_max": Preference.BETTER}
    return dimension | ends | {"translations": languages}


def _with_options(dimension: Fields, where: str) -> Fields:
    options = options_in(dimension["options"], where, takes_several=dimension["type"] == "choices")
    languages = translations_in(dimension["translations"], COMMON_TEXTS, where, options=list)
    for code, one in languages.items():
        inside = translation_of(where, code)
        if "labels" in one:
            raise Refusal(f"{inside} has labels, which are for a scale. Give options instead.")
        if "options" in one:
            one["option_translations"] = translations_of(options, one.pop("options"), inside)
    return dimension | {"options": options, "translations": languages}


def _conditions(dimension: Fields, earlier: list[Fields], where: str) -> dict[str, list[str]]:
    """Check `only_if`, and return the answers that it lists as texts, by their dimension's key."""
    by_key, found = {one["key"]: one for one in earlier}, {}
    for key, answers in dimension["only_if"].items():
        if key not in by_key:
            raise Refusal(f"{where} names {quoted(key)}, which is not an earlier dimension's key.")
        first = Dimension(**by_key[key])
        is_same_level = first.asked_of in (dimension["asked_of"], "both")
        is_of_whole = dimension["asked_of"] == Dimension.AskedOf.CONVERSATION
        if not (is_same_level and (is_of_whole or first.speaker in (dimension["speaker"], "both"))):
            raise Refusal(
                f"{where} names {key}, which is not asked everywhere that this question is. "
                "Give both the same asked_of and speaker."
            )
        offered = [option.key for option in first.answers.options]
        wanted = set(map(str, answers if isinstance(answers, list) else [answers]))
        if not wanted or not wanted <= set(offered):
            raise Refusal(f"{where} must list answers to {key}, which has {listed(offered)}.")
        found[key] = sorted(wanted)
    return found
