"""The framework editor's fields.

They hold whatever was typed. It is validated by the same code as a framework file.
"""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.text import slugify
from django.utils.translation import get_language_info

from frameworks.admin.forms import text_area
from frameworks.models import Dimension
from frameworks.refusal import Refusal
from frameworks.studies.documents import Fields
from frameworks.studies.frameworks.format import DIMENSION_TEXTS, FRAMEWORK_TEXTS
from frameworks.wording import quoted

# Each field's value by its name. A translation's name begins with its language: `ar-label`.
Typed = dict[str, Any]


def _line(label: str | None = None, help_text: str = "") -> forms.CharField:
    widget = forms.TextInput({"dir": "auto"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


def _area(label: str, rows: int, help_text: str = "") -> forms.CharField:
    field = text_area(rows, help_text)
    field.label = label
    return field


class _Part(forms.Form):
    translated: tuple[str, ...]

    def __init__(self, typed: Typed, languages: Sequence[str], prefix: str) -> None:
        super().__init__(initial=typed, prefix=prefix)
        self.languages = languages
        for code in languages:
            for name in self.translated:
                field = copy.deepcopy(self.fields[name])
                field.label = field.label or name.capitalize()
                field.widget.attrs["lang"], field.help_text = code, ""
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

    key = _line(help_text="Small letters, digits and underscores. It cannot be changed later.")
    name = _line()
    summary = _area("Summary", 2)
    guidance = _area("Guidance for raters", 6)
    source = _area("Source", 1)
    wording = _area("Whose wording it is", 2)


class DimensionPart(_Part):
    translated = (*DIMENSION_TEXTS, "labels")

    label = _line()
    key = _line(help_text="Its column in files. Empty makes one from the label.")
    question = _area("Question", 2)
    guidance = _area("Guidance", 3)
    example_low = _area("Example of the lowest point", 2)
    example_high = _area("Example of the highest point", 2)
    min = forms.IntegerField(label="Lowest point", required=False)
    max = forms.IntegerField(label="Highest point", required=False)
    labels = _area("Labels of the points", 5, "One a line, such as “1 = Not at all”.")
    asked_of = forms.ChoiceField(
        required=False,
        choices=[
            (Dimension.AskedOf.CONVERSATION.value, "The whole conversation"),
            (Dimension.AskedOf.TURN.value, "Each of the supporter's turns"),
            (Dimension.AskedOf.BOTH.value, "Each turn, then the whole"),
        ],
    )
    allows_not_applicable = forms.BooleanField(label="Allow “not applicable”", required=False)
    higher_is_worse = forms.BooleanField(required=False)


@dataclass
class Draft:
    """A framework as it stands in the editor, valid or not."""

    framework: Typed
    dimensions: list[Typed]
    languages: list[str]

    @classmethod
    def of(cls, document: Fields) -> "Draft":
        tables = [document, *document["dimensions"]]
        languages = sorted({"ar", *(code for t in tables for code in t.get("translations", ()))})
        framework, *dimensions = map(_typed, tables)
        return cls(framework, dimensions, languages)

    def read(self, data: QueryDict) -> None:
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
        """Do what a dimension's button asks, such as `up-3`. Returns the one to show open, or 0."""
        verb, _, which = action.partition("-")
        found = self.dimensions
        scale = ["min", "max", "labels", *(f"{code}-labels" for code in self.languages)]
        if verb == "add":
            like = found[-1] if found else {"min": 1, "max": 5}
            found.append(
                {n: like.get(n, "") for n in (*scale, "asked_of", "allows_not_applicable")}
            )
            return len(found)
        if which not in map(str, range(1, len(found) + 1)):
            return 0
        at = int(which) - 1
        if verb == "scale":
            for dimension in found:
                dimension |= {name: found[at][name] for name in scale}
            return at + 1
        if verb == "remove":
            del found[at]
        elif verb in ("up", "down"):
            found.insert(max(at - 1, 0) if verb == "up" else at + 1, found.pop(at))
        return 0

    def document(self) -> Fields:
        dimensions = [
            self._dimension(d, f"dimension {n}") for n, d in enumerate(self.dimensions, 1)
        ]
        if not dimensions:
            raise Refusal("a framework needs at least one dimension.")
        return _texts(self.framework, ("key", *FRAMEWORK_TEXTS)) | {
            "translations": {c: _texts(self.framework, FRAMEWORK_TEXTS, c) for c in self.languages},
            "dimensions": dimensions,
        }

    def _dimension(self, typed: Typed, where: str) -> Fields:
        table = _texts(typed, ("key", "asked_of", *DIMENSION_TEXTS))
        table["key"] = table["key"] or slugify(table["label"]).replace("-", "_")[:80]
        if not table["label"]:
            raise Refusal(f"{where} has no label.")
        ends = {end: _whole(str(typed.get(end, ""))) for end in ("min", "max")}
        return table | {
            **{
                name: bool(typed.get(name)) for name in ("higher_is_worse", "allows_not_applicable")
            },
            "scale": ends | {"labels": _labels(typed.get("labels", ""), where)},
            "translations": {
                code: _texts(typed, DIMENSION_TEXTS, code)
                | {"labels": _labels(typed.get(f"{code}-labels", ""), where)}
                for code in self.languages
            },
        }


def _typed(table: Fields) -> Typed:
    typed = table | table.get("scale", {})
    for code, entries in table.get("translations", {}).items():
        typed |= {f"{code}-{name}": value for name, value in entries.items()}
    for name in [name for name in typed if name.endswith("labels")]:
        # PostgreSQL keeps a JSON object's keys in an order of its own.
        points = sorted(typed[name], key=int)
        typed[name] = "\n".join(f"{p} = {' '.join(typed[name][p].splitlines())}" for p in points)
    return typed


def _texts(typed: Typed, names: Sequence[str], language: str = "") -> Fields:
    prefix = f"{language}-" if language else ""
    return {name: typed.get(prefix + name, "").replace("\r\n", "\n").strip() for name in names}


def _whole(text: str) -> int | str:
    """Anything else is left for the format's own check to refuse."""
    return int(text) if re.fullmatch(r"\s*[+-]?\d{1,9}\s*", text) else text


def _labels(text: str, where: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        match = re.fullmatch(r"([+-]?\d{1,9})\s*[=:]\s*(.*)", line.strip())
        if match is None:
            raise Refusal(f"{where} has the label {quoted(line)}. Write it as “1 = Not at all”.")
        if labels.setdefault(point := str(int(match[1])), match[2]) != match[2]:
            raise Refusal(f"{where} has two labels for {point}.")
    return labels
