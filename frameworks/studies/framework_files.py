"""Frameworks as TOML files, in the format that docs/files.md describes."""

import itertools
import re
import tomllib
from typing import Any

import tomli_w
from django.conf import settings
from django.db import transaction
from django.db.models import F

from frameworks.models import Dimension, Framework, Rating
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed, quoted

BUILT_IN = ("empatheticdialogues", "epitome", "perceived_empathy", "lend_an_ear")

# The exports have columns of these names beside a column for each dimension.
_RESERVED = {"study", "conversation_id", "turn", "rater", "kind", "dimension", "value"}
_FRAMEWORK = dict.fromkeys(("key", "name", "summary", "source", "wording", "guidance"), str)
_DIMENSION = {
    **dict.fromkeys(("key", "label", "question", "guidance", "example_low", "example_high"), str),
    "higher_is_worse": bool,
}
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a whole number", dict: "a table"}

Fields = dict[str, Any]


def load_built_in() -> None:
    """Add the built-in frameworks that are missing. A lab's edits to the others stay."""
    present = set(Framework.objects.values_list("key", flat=True))
    for key in BUILT_IN:
        if key not in present:
            path = settings.ASSETS_DIR / "fixtures" / "frameworks" / f"{key}.toml"
            load_framework(path.name, path.read_bytes())


def load_framework(file_name: str, content: bytes) -> tuple[Framework, str]:
    """Create or update a framework. Returns it, and a sentence on what was done.

    Keys and scales are fixed once there are ratings, so a file that changes them makes a copy.
    """
    try:
        fields, dimensions = _parse(tomllib.loads(content.decode("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"{file_name} is not a TOML file in UTF-8: {error}.") from error
    except Refusal as error:
        raise Refusal(f"{file_name}: {error}") from error

    wanted = fields.pop("key")
    copies = (f"{wanted[:74]}_{number}" for number in itertools.count(2))
    with transaction.atomic():
        key = next(key for key in itertools.chain([wanted], copies) if _may_take(key, dimensions))
        if key != wanted:
            fields["name"] = f"{fields['name'][:190]} ({key.rpartition('_')[2]})"
        framework, _ = Framework.objects.update_or_create(key=key, defaults=fields)
        framework.dimensions.exclude(key__in=[d["key"] for d in dimensions]).delete()
        for position, dimension in enumerate(dimensions):
            framework.dimensions.update_or_create(
                key=dimension["key"], defaults={**dimension, "position": position}
            )
        framework.studies.update(revision=F("revision") + 1)
    said = f"Loaded {key}, with {counted(len(dimensions), 'dimension')}."
    if key != wanted:
        said += f" This is a copy: {wanted} has ratings, so its keys and scales are fixed."
    return framework, said


def framework_file(framework: Framework) -> str:
    """The framework as a file that `load_framework` reads back."""
    dimensions = [
        {name: getattr(dimension, name) for name in _DIMENSION}
        | {
            "scale": {
                "min": dimension.scale_min,
                "max": dimension.scale_max,
                "labels": dimension.point_labels,
            }
        }
        for dimension in framework.dimensions.all()
    ]
    fields = {name: getattr(framework, name) for name in _FRAMEWORK}
    return tomli_w.dumps(fields | {"dimensions": dimensions}, multiline_strings=True)


def _may_take(key: str, dimensions: list[Fields]) -> bool:
    stored = Dimension.objects.filter(framework__key=key)
    fixed = ("key", "scale_min", "scale_max")
    unchanged = set(stored.values_list(*fixed)) == {tuple(d[f] for f in fixed) for d in dimensions}
    return unchanged or not Rating.objects.filter(dimension__in=stored).exists()


def _parse(document: Fields) -> tuple[Fields, list[Fields]]:
    tables = document.pop("dimensions", None)
    scale = document.pop("scale", None)
    fields = _checked(document, _FRAMEWORK, ("key", "name"), "the framework")
    if not tables or not isinstance(tables, list):
        raise Refusal("a framework needs at least one [[dimensions]] table.")
    dimensions: list[Fields] = []
    for number, table in enumerate(tables, 1):
        where = f"dimension {number}"
        own_scale = table.pop("scale", scale) if isinstance(table, dict) else None
        dimension = _checked(table, _DIMENSION, ("key", "label", "question"), where)
        if dimension["key"] in _RESERVED | {d["key"] for d in dimensions}:
            raise Refusal(f"{where} cannot have the key {dimension['key']}, which is taken.")
        dimensions.append(dimension | _scale(own_scale, f"the scale of {where}"))
    return fields, dimensions


def _scale(table: Any, where: str) -> Fields:
    scale = _checked(table or {}, {"min": int, "max": int, "labels": dict}, ("min", "max"), where)
    low, high, most = scale["min"], scale["max"], settings.ATTUNE_MAX_SCALE_POINTS
    if not (low < high < low + most and max(-low, high) <= 10_000):
        raise Refusal(f"{where} must rise from min to max in 2 to {most} points, within ±10,000.")
    points = {str(point) for point in range(low, high + 1)}
    for point, label in scale["labels"].items():
        if point not in points or not isinstance(label, str):
            raise Refusal(f"{where} has a label for {point}: labels are text, for its own points.")
    return {"scale_min": low, "scale_max": high, "point_labels": scale["labels"]}


def _checked(table: Any, types: dict[str, Any], required: tuple[str, ...], where: str) -> Fields:
    """The table with its omitted entries filled in, or a refusal that names the fault."""
    if not isinstance(table, dict):
        raise Refusal(f"{where} must be a table.")
    for name, value in table.items():
        if name not in types:
            raise Refusal(
                f"{where} has the unknown entry {quoted(name)}; it takes {listed(types)}."
            )
        if type(value) is not types[name]:
            raise Refusal(f"{name} in {where} must be {_TYPE_NAMES[types[name]]}.")
        if name in ("name", "label") and len(value) > 200:
            raise Refusal(f"{name} in {where} is longer than 200 characters.")
    for name in required:
        if table.get(name, "") == "":
            raise Refusal(f"{where} has no {name}.")
    if "key" in table and not re.fullmatch(r"[a-z][a-z0-9_]{0,79}", table["key"]):
        raise Refusal(f"the key of {where} must be small letters, digits and underscores.")
    return {name: table.get(name, kind()) for name, kind in types.items()}
