"""Checking a questionnaire's document, in the format that docs/chats.md describes."""

from typing import Any

from django.conf import settings

from frameworks.models.question_types import SEPARATOR
from frameworks.refusal import Refusal
from frameworks.studies.options import texts_in
from frameworks.studies.toml_files import (
    Fields,
    checked,
    labels_in,
    scale_in,
    translation_of,
    translations_in,
    within_size,
)
from frameworks.wording import listed, quoted

TYPES = ("choice", "scale", "number", "text", "ranking")
RULES = ("mean", "sum")
RANK_SEPARATOR = SEPARATOR
MOST_ITEMS = 200

_TEXTS = ("title", "introduction")
_QUESTIONNAIRE = {
    **dict.fromkeys(("key", *_TEXTS), str),
    **{"scale": dict, "items": list, "scores": list, "translations": dict},
}
_ITEM = {"key": str, "type": str, "question": str, "optional": bool, "translations": dict}
_BY_TYPE: dict[str, Fields] = {
    "choice": {"options": list},
    "ranking": {"options": list},
    "scale": {"scale": dict},
    "number": {"min": int, "max": int},
    "text": {},
}
_SCORE = {"key": str, "items": list, "reversed": list, "rule": str}


def parse(document: Fields) -> Fields:
    """Validate a questionnaire's parsed TOML, and return it in normal form.

    Empty entries are dropped, and the shared scale is copied into each item that uses it.
    """
    own = checked(document, _QUESTIONNAIRE, ("key", "title"), "the questionnaire")
    if not 0 < len(own["items"]) <= MOST_ITEMS:
        raise Refusal(f"a questionnaire needs from 1 to {MOST_ITEMS} questions, each in [[items]].")
    if len(own["scores"]) > MOST_ITEMS:
        raise Refusal(f"a questionnaire has at most {MOST_ITEMS} scores.")
    languages = _translations(own, _TEXTS, "the questionnaire")
    labels = {code: one.pop("labels") for code, one in languages.items() if "labels" in one}
    scale = own.pop("scale")
    items = within_size(
        own | {"items": []},
        (_item(one, scale, labels, f"question {n}") for n, one in enumerate(own["items"], 1)),
    )
    by_key = {item["key"]: item for item in items}
    scores = [_score(one, by_key, f"score {n}") for n, one in enumerate(own["scores"], 1)]
    if repeated := _repeated([one["key"] for one in (*items, *scores)]):
        raise Refusal(f"the key {repeated} is used twice.")
    return _without_empty(
        own | {"items": items, "scores": scores, "translations": _without_empty(languages)}
    )


def _item(table: Any, shared_scale: Fields, shared_labels: Fields, where: str) -> Fields:
    """Check one question. A scale item without a scale of its own gets the questionnaire's."""
    kind = table.get("type", "scale") if isinstance(table, dict) else "scale"
    if kind not in TYPES:
        raise Refusal(f"the type of {where} must be one of {listed(TYPES)}.")
    item = checked(table, _ITEM | _BY_TYPE[kind], ("key", "question"), where)
    item["type"] = kind
    languages = _translations(item, ("question",), where, options=list)
    if kind == "scale":
        scale = scale_in(item["scale"] or shared_scale, f"the scale of {where}")
        for code, labels in ({} if item["scale"] else shared_labels).items():
            languages.setdefault(code, {}).setdefault("labels", labels)
        ends = {"min": scale["scale_min"], "max": scale["scale_max"]}
        item["scale"] = ends | _without_empty({"labels": scale["point_labels"]})
    elif kind == "number":
        item |= {end: table.get(end) for end in ("min", "max")}
        if None not in (item["min"], item["max"]) and item["min"] >= item["max"]:
            raise Refusal(f"the min of {where} must be below its max.")
    elif kind != "text":
        item["options"] = texts_in(item["options"], where)
    for code, one in languages.items():
        inside = translation_of(where, code)
        if unused := [
            n for n in one if n not in ("question", "labels" if kind == "scale" else "options")
        ]:
            raise Refusal(f"{inside} has {unused[0]}, which a question of type {kind} does not.")
        if "labels" in one:
            one["labels"] = labels_in(one["labels"], scale, inside)
        if "options" in one and len(texts_in(one["options"], inside)) != len(
            item.get("options", ())
        ):
            raise Refusal(f"{inside} needs as many options as the question, in the same order.")
    return _without_empty(item | {"translations": languages})


def _translations(table: Fields, texts: tuple[str, ...], where: str, **others: type) -> Fields:
    found = translations_in(table["translations"], texts, where, **others)
    shown = dict(settings.LANGUAGES)
    if unused := [code for code in found if code not in shown]:
        raise Refusal(f"{where} is translated into {unused[0]}, but pages are in {listed(shown)}.")
    return found


def _score(table: Any, items: dict[str, Fields], where: str) -> Fields:
    score = checked(table, _SCORE, ("key", "items"), where)
    if (rule := score["rule"] or RULES[0]) not in RULES:
        raise Refusal(f"the rule of {where} must be mean or sum.")
    for key in map(str, score["items"]):
        if items.get(key, {}).get("type") not in ("scale", "number"):
            raise Refusal(
                f"{where} names {quoted(key)}, which is not the key of a scale or number."
            )
    if repeated := _repeated(score["items"]):
        raise Refusal(f"{where} names {repeated} twice.")
    for key in score["reversed"]:
        if key not in score["items"] or items[key]["type"] != "scale":
            raise Refusal(f"{where} reverses {quoted(str(key))}, which is not one of its scales.")
    return _without_empty(score | {"rule": rule})


def _repeated(names: list[str]) -> str:
    return next((name for at, name in enumerate(names) if name in names[:at]), "")


def _without_empty(table: Fields) -> Fields:
    """Drop a table's empty entries. The number 0 is not empty."""
    return {name: value for name, value in table.items() if value or type(value) is int}
