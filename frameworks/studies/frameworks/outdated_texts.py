"""Finding the texts that a manager may have forgotten to update while editing a framework.

In these functions, `new` is a dimension after the edit. `olds` holds the same dimension before the
edit. If its key is new, `olds` holds all the earlier dimensions, since any may have been renamed.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from django.utils.text import capfirst
from django.utils.translation import get_language_info

from frameworks.studies.frameworks.files import DIMENSION_TEXTS, FRAMEWORK_TEXTS
from frameworks.studies.toml_files import Fields
from frameworks.wording import listed, quoted

_NAMES = {
    "example_low": "example of the lowest point",
    "example_high": "example of the highest point",
}


class Outdated(NamedTuple):
    dimension: int  # the dimension's number after the edit, or 0 for the framework's own texts
    is_translation: bool
    message: str


def outdated_texts(
    before: tuple[Fields, list[Fields]], after: tuple[Fields, list[Fields]]
) -> list[Outdated]:
    """List the texts that were not updated in an edit to a framework, but probably should be.

    `before` and `after` are the framework's two versions, as `files.parse` returns them.
    """
    found = [
        Outdated(0, True, capfirst(message))
        for message in _translations([before[0]], after[0], FRAMEWORK_TEXTS)
    ]
    for number, new in enumerate(after[1], 1):
        # Find the dimension's earlier version. If its key is new, it may be any old dimension
        # renamed, so compare it with all of them.
        olds = [old for old in before[1] if old["key"] == new["key"]] or before[1]
        scales = [old for old in olds if not (old["options"] or new["options"])]
        if _is_rescaled(scales, new) and (points := _points_named(before[0], after[0], scales)):
            message = f"The guidance still names {points}, though a scale is now {_range(new)}."
            own = Outdated(0, False, message)
            found = found if own in found else [own, *found]
        where = f"In dimension {number}, {quoted(new['label'])},"
        translated = [
            *_translations(olds, new, DIMENSION_TEXTS),
            *_translated_labels(olds, new),
            *_translated_options(olds, new),
        ]
        found += [Outdated(number, True, f"{where} {message}") for message in translated]
        left_behind = [*_ends(scales, new), *_numbers(scales, new), *_former_options(olds, new)]
        found += [Outdated(number, False, f"{where} {message}") for message in left_behind]
    return found


def _translations(olds: list[Fields], new: Fields, names: tuple[str, ...]) -> Iterator[str]:
    """Warn of each text that has changed while its translation has not."""
    for code, texts in new["translations"].items():
        for name in (name for name in names if name in texts):
            same = [o for o in olds if o["translations"].get(code, {}).get(name) == texts[name]]
            if same and all(_words(old[name]) != _words(new[name]) for old in same):
                language = get_language_info(code)["name"]
                yield f"the {_NAMES.get(name, name)} has changed, but its {language} has not."


def _translated_labels(olds: list[Fields], new: Fields) -> Iterator[str]:
    """Warn of each label of a point that has changed while its translation has not."""
    for code, texts in new["translations"].items():
        originals = {
            (translation, _words(old["point_labels"].get(point, "")))
            for old in olds
            for point, translation in old["translations"]
            .get(code, {})
            .get("point_labels", {})
            .items()
        }
        for point, translation in texts.get("point_labels", {}).items():
            pair = translation, _words(new["point_labels"].get(point, ""))
            if pair not in originals and translation in dict(originals):
                language = get_language_info(code)["name"]
                yield f"the label of {point} has changed, but its {language} has not."


def _translated_options(olds: list[Fields], new: Fields) -> Iterator[str]:
    """Warn of each option whose label or guidance has changed while its translation has not."""
    for code, option, name in product(new["translations"], new["options"], ("label", "guidance")):
        key = option["key"]
        translation = _option_translation(new, code, key, name)
        originals = [
            one[name]
            for old in olds
            for one in old["options"]
            if one["key"] == key and _option_translation(old, code, key, name) == translation
        ]
        if translation and originals and option[name] not in originals:
            label, language = quoted(option["label"]), get_language_info(code)["name"]
            yield f"the {name} of {label} has changed, but its {language} has not."


def _option_translation(dimension: Fields, code: str, key: str, name: str) -> str:
    by_key = dimension["translations"].get(code, {}).get("option_translations", {})
    return by_key.get(key, {}).get(name, "")


def _former_options(olds: list[Fields], new: Fields) -> Iterator[str]:
    """Warn of an unchanged question or guidance that names an option by a label that is gone."""
    labels = {one["label"].casefold() for one in new["options"]}
    for old, name in product(olds, ("question", "guidance")):
        gone = [
            quoted(one["label"])
            for one in old["options"]
            if one["label"].casefold() not in labels
            and re.search(rf"(?<!\w){re.escape(one['label'])}(?!\w)", new[name], re.IGNORECASE)
        ]
        if gone and _words(old[name]) == _words(new[name]):
            yield f"the {name} still names {listed(gone)}, which no option is called now."


def _ends(olds: list[Fields], new: Fields) -> Iterator[str]:
    """Warn of a label that was written for an end of the scale, and is now on an inner point."""
    for end, word in (("scale_min", "lowest"), ("scale_max", "highest")):
        for old in [] if any(one[end] == new[end] for one in olds) else olds:
            label = old["point_labels"].get(point := str(old[end]))
            if label and new["point_labels"].get(point) == label:
                yield (
                    f"{quoted(label)} was the label of the {word} point, and is still on {point}, "
                    f"though the scale is now {_range(new)}."
                )
                break


def _numbers(olds: list[Fields], new: Fields) -> Iterator[str]:
    """Warn of a question or guidance that still names points of the scale from before the edit."""
    for name in ("question", "guidance") if _is_rescaled(olds, new) else ():
        if points := next(filter(None, (_points_named(o, new, [o], name) for o in olds)), ""):
            yield f"the {name} still names {points}, though the scale is now {_range(new)}."


def _points_named(old: Fields, new: Fields, scales: list[Fields], name: str = "guidance") -> str:
    """List the numbers in the text `new[name]` that are points on one of `scales`.

    Return "" if the text differs from `old[name]`, since the editor has then already revised it.
    """
    if _words(old[name]) != _words(new[name]):
        return ""
    numbers = re.findall(r"(?<!\w)-?\d{1,6}\b", new[name].replace("−", "-"))
    return listed(
        str(number)
        for number in sorted(set(map(int, numbers)))
        if any(one["scale_min"] <= number <= one["scale_max"] for one in scales)
    )


def _is_rescaled(olds: list[Fields], new: Fields) -> bool:
    return bool(olds) and _range(new) not in map(_range, olds)


def _range(dimension: Fields) -> str:
    return f"{dimension['scale_min']} to {dimension['scale_max']}"


def _words(text: str) -> str:
    return " ".join(text.split())
