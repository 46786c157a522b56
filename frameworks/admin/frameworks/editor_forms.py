"""The framework editor's fields.

The fields accept any text. `Draft.document` turns that text into the contents of a framework file,
so that the code that checks a file also checks the editor.
"""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from django import forms
from django.conf.locale import LANG_INFO
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.text import slugify
from django.utils.translation import get_language_info

from frameworks.admin.forms import (
    labels_as_text,
    labels_from_text,
    text_area,
    text_line,
)
from frameworks.admin.frameworks.editor_lines import (
    conditions_as_text,
    conditions_from_text,
    options_as_text,
    options_from_text,
)
from frameworks.models import Dimension
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.files import COMMON_TEXTS, DIMENSION_TEXTS, FRAMEWORK_TEXTS
from frameworks.studies.toml_files import Fields

# What the user typed, by field name. The name of a translated field begins with its language code,
# as in `ar-label`.
Typed = dict[str, Any]
_USUAL_SCALE = {"min": 1, "max": 5}
_HELP_IN_TRANSLATION = {
    "options": "One a line, in the order of the options. Or write “Label | key | guidance”."
}


class _Part(forms.Form):
    translated: tuple[str, ...]

    def __init__(self, typed: Typed, languages: Sequence[str], prefix: str) -> None:
        super().__init__(initial=typed, prefix=prefix)
        self.languages = languages
        for code in languages:
            for name in self.translated:
                field = copy.deepcopy(self.fields[name])
                field.label = field.label or name.capitalize()
                field.widget.attrs["lang"], field.help_text = (
                    code,
                    _HELP_IN_TRANSLATION.get(name, ""),
                )
                self.fields[f"{code}-{name}"] = field

    def posted(self, data: QueryDict) -> Typed:
        return {
            name: field.widget.value_from_datadict(data, MultiValueDict(), self.add_prefix(name))
            or ""
            for name, field in self.fields.items()
        }

    @property
    def translations(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        for code in self.languages:
            yield get_language_info(code)["name"], [self[f"{code}-{n}"] for n in self.translated]


class FrameworkPart(_Part):
    translated = FRAMEWORK_TEXTS

    key = text_line(
        help_text="Its name in commands: small letters, digits and underscores. Empty makes one "
        "from the name. It cannot be changed later."
    )
    name = text_line()
    summary = text_area(2, label="Summary")
    guidance = text_area(6, label="Guidance for raters")
    source = text_area(1, label="Source")
    wording = text_area(2, label="Whose wording it is")


class DimensionPart(_Part):
    translated = (*DIMENSION_TEXTS, "labels", "options")

    label = text_line()
    key = text_line(help_text="Its column in files. Empty makes one from the label.")
    question = text_area(2, label="Question")
    guidance = text_area(3, label="Guidance")
    type = forms.ChoiceField(
        label="Raters give",
        required=False,
        choices=[
            ("scale", "A point on a scale"),
            ("choice", "One option"),
            ("choices", "Any number of options"),
            ("preference", "A preference between two conversations"),
        ],
    )
    options = text_area(
        8,
        "One a line: a label, or “Label | key | guidance”. You can paste those columns from a "
        "spreadsheet. The key names the option in files. To reword an option, keep its key.",
        label="Options",
    )
    example_low = text_area(2, label="Example of the lowest point")
    example_high = text_area(2, label="Example of the highest point")
    min = forms.IntegerField(label="Lowest point", required=False)
    max = forms.IntegerField(label="Highest point", required=False)
    labels = text_area(5, "One a line, such as “1 = Not at all”.", label="Labels of the points")
    asked_of = forms.ChoiceField(
        required=False,
        choices=[
            (Dimension.AskedOf.CONVERSATION.value, "The whole conversation"),
            (Dimension.AskedOf.TURN.value, "Each turn"),
            (Dimension.AskedOf.BOTH.value, "Each turn, then the whole"),
        ],
    )
    speaker = forms.ChoiceField(
        label="Whose turns",
        required=False,
        choices=[
            (Dimension.Speaker.SUPPORTER.value, "The supporter's"),
            (Dimension.Speaker.SEEKER.value, "The seeker's"),
            (Dimension.Speaker.BOTH.value, "Both speakers'"),
        ],
    )
    only_if = text_area(
        1,
        "An earlier dimension and its answers, such as “Behaviour = Reflection | Praise”. "
        "Empty asks it always.",
        label="Asked only after",
    )
    allows_not_applicable = forms.BooleanField(label="Allow “not applicable”", required=False)
    allows_ties = forms.BooleanField(label="Allow a tie", required=False)
    higher_is_worse = forms.BooleanField(required=False)


@dataclass
class Draft:
    """What is typed in the editor, whether or not it makes a valid framework."""

    framework: Typed
    dimensions: list[Typed]
    languages: list[str]

    @classmethod
    def of(cls, document: Fields) -> "Draft":
        tables = [document, *document["dimensions"]]
        languages = sorted({"ar", *(code for t in tables for code in t.get("translations", ()))})
        framework, *dimensions = map(_typed, tables)
        return cls(framework, dimensions, languages)

    @classmethod
    def blank(cls) -> "Draft":
        draft = cls.of({"dimensions": []})
        draft.rearrange("add")
        return draft

    def read(self, data: QueryDict) -> None:
        sent_languages = (code for code in LANG_INFO if f"f-{code}-name" in data)
        self.languages = sorted({*self.languages, *sent_languages})
        self.framework = FrameworkPart({}, self.languages, "f").posted(data)
        prefixes = takewhile(lambda prefix: f"{prefix}-label" in data, (f"d{n}" for n in count(1)))
        self.dimensions = [DimensionPart({}, self.languages, p).posted(data) for p in prefixes]

    @property
    def framework_form(self) -> FrameworkPart:
        return FrameworkPart(self.framework, self.languages, "f")

    @property
    def dimension_forms(self) -> list[DimensionPart]:
        return [DimensionPart(d, self.languages, f"d{n}") for n, d in enumerate(self.dimensions, 1)]

    def rearrange(self, action: str) -> int:
        """Add, remove or move a dimension, or copy its scale to all the others.

        `action` is the pressed button's value, such as `up-3` to move the third dimension up.
        Returns the number of the dimension that the page should show expanded, or 0 for none.
        """
        verb, _, which = action.partition("-")
        dimensions = self.dimensions
        scale = ["min", "max", "labels", *(f"{code}-labels" for code in self.languages)]
        if verb == "add":
            like = dimensions[-1] if dimensions else _USUAL_SCALE
            copied = (*scale, "type", "asked_of", "speaker", "allows_not_applicable")
            ties = {"allows_ties": like.get("allows_ties", True)}
            dimensions.append({name: like.get(name, "") for name in copied} | ties)
            return len(dimensions)
        if which not in map(str, range(1, len(dimensions) + 1)):
            return 0
        at = int(which) - 1
        if verb == "scale":
            for dimension in dimensions:
                dimension |= {name: dimensions[at][name] for name in scale}
            return at + 1
        if verb == "remove":
            del dimensions[at]
        elif verb in ("up", "down"):
            dimensions.insert(max(at - 1, 0) if verb == "up" else at + 1, dimensions.pop(at))
        return 0

    def document(self) -> Fields:
        texts = _texts(self.framework, ("key", *FRAMEWORK_TEXTS))
        if not texts["name"]:
            raise Refusal("the framework has no name.")
        dimensions: list[Fields] = []
        for number, typed in enumerate(self.dimensions, 1):
            dimensions.append(self._dimension(typed, dimensions, f"dimension {number}"))
        if not dimensions:
            raise Refusal("a framework needs at least one dimension.")
        return texts | {
            "key": texts["key"] or _key_from(texts["name"]),
            "translations": {c: _texts(self.framework, FRAMEWORK_TEXTS, c) for c in self.languages},
            "dimensions": dimensions,
        }

    def _dimension(self, typed: Typed, earlier: list[Fields], where: str) -> Fields:
        """Return a dimension's table, without the fields that the page hides for it."""
        table = _texts(typed, ("key", "asked_of", *COMMON_TEXTS))
        table["key"] = table["key"] or _key_from(table["label"])
        if not table["label"]:
            raise Refusal(f"{where} has no label.")
        table |= {
            "type": typed.get("type") or "scale",
            "allows_not_applicable": bool(typed.get("allows_not_applicable")),
        }
        if table["type"] == "preference":
            del table["asked_of"]
            return table | self._preference(typed)
        if table["asked_of"] not in ("", Dimension.AskedOf.CONVERSATION):
            table["speaker"] = typed.get("speaker", "")
        table["only_if"] = conditions_from_text(typed.get("only_if", ""), earlier, where)
        own = self._scale(typed, where) if table["type"] == "scale" else self._options(typed)
        return table | own

    def _scale(self, typed: Typed, where: str) -> Fields:
        ends = {end: _number_or_text(str(typed.get(end, ""))) for end in ("min", "max")}
        return _texts(typed, DIMENSION_TEXTS) | {
            "higher_is_worse": bool(typed.get("higher_is_worse")),
            "scale": ends | {"labels": labels_from_text(typed.get("labels", ""), where)},
            "translations": {
                code: _texts(typed, DIMENSION_TEXTS, code)
                | {"labels": labels_from_text(typed.get(f"{code}-labels", ""), where)}
                for code in self.languages
            },
        }

    def _preference(self, typed: Typed) -> Fields:
        return {
            "allows_ties": bool(typed.get("allows_ties")),
            "translations": {code: _texts(typed, COMMON_TEXTS, code) for code in self.languages},
        }

    def _options(self, typed: Typed) -> Fields:
        return {
            "options": options_from_text(typed.get("options", "")),
            "translations": {
                code: _texts(typed, COMMON_TEXTS, code)
                | {"options": options_from_text(typed.get(f"{code}-options", ""))}
                for code in self.languages
            },
        }


def _typed(table: Fields) -> Typed:
    """Flatten a TOML table of a framework file, with its translations, into form field values."""
    typed = {"allows_ties": True} | table | table.get("scale", _USUAL_SCALE)
    for code, entries in table.get("translations", {}).items():
        typed |= {f"{code}-{name}": value for name, value in entries.items()}
    for name in [name for name in typed if name.endswith("labels")]:
        typed[name] = labels_as_text(typed[name])
    for name in [name for name in typed if name.endswith("options")]:
        typed[name] = options_as_text(typed[name])
    return typed | {"only_if": conditions_as_text(table.get("only_if", {}))}


def _key_from(name: str) -> str:
    return slugify(name).replace("-", "_")[:80]


def _texts(typed: Typed, names: Sequence[str], language: str = "") -> Fields:
    prefix = f"{language}-" if language else ""
    return {name: typed.get(prefix + name, "").replace("\r\n", "\n").strip() for name in names}


def _number_or_text(text: str) -> int | str:
    """Parse a whole number. Other text is returned unchanged, for validation to reject later."""
    return int(text) if re.fullmatch(r"\s*[+-]?\d{1,9}\s*", text) else text
