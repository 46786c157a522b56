"""The questionnaire editor's forms, which convert to and from the document in a TOML file."""

import copy
import re
from itertools import count
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils.translation import get_language_info

from frameworks.admin.forms import (
    labels_as_text,
    labels_from_text,
    short_number,
    text_area,
    text_line,
)
from frameworks.models import When
from frameworks.studies.questionnaires.format import MOST_ITEMS, RULES, TYPES
from frameworks.studies.toml_files import Fields


class _Part(forms.Form):
    """The base of the editor's forms: for the heading, for one question, or for one score.

    No field is required here, because `format.parse` validates the whole questionnaire later.
    """

    translated: tuple[str, ...] = ()

    def __init__(self, prefix: str, values: Fields | QueryDict) -> None:
        is_sent = isinstance(values, QueryDict)
        super().__init__(
            values if is_sent else None, initial=None if is_sent else values, prefix=prefix
        )
        self.own_names = list(self.fields)
        for code, _ in settings.LANGUAGES:
            for name in self.translated:
                self.fields[f"{code}_{name}"] = field = copy.deepcopy(self.fields[name])
                field.label = f"{field.label}, in {get_language_info(code)['name']}"
        for field in self.fields.values():
            field.required = False

    @property
    def values(self) -> Fields:
        return {field.name: field.value() or "" for field in self}

    @property
    def own_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in self.own_names]

    @property
    def translation_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.own_names]


class HeadForm(_Part):
    translated = ("title", "introduction")

    title = text_line("Title", "Raters see this.")
    key = text_line("Key", "Small letters, digits and _. Exports name the questionnaire by it.")
    when = forms.ChoiceField(label="Asked", choices=When.choices)
    introduction = text_area(2, "It takes Markdown.", label="Introduction")


class ItemForm(_Part):
    translated = ("question", "options", "labels")

    question = text_line("Question")
    key = text_line("Key", "Its name in the results and exports.")
    type = forms.ChoiceField(choices=[(name, name.capitalize()) for name in TYPES])
    options = text_area(4, "One a line.", label="Options")
    min = short_number("Lowest", "", -(10**9), 10**9)
    max = short_number("Highest", "", -(10**9), 10**9)
    labels = text_area(2, "One a line, as in “1 = Not at all”.", label="Labels")
    optional = forms.BooleanField(label="It may be left unanswered")


class ScoreForm(_Part):
    key = text_line("Key", "Its name in the results and exports.")
    items = text_line("Questions", "Their keys, with commas between.")
    reversed = text_line(
        "Reversed questions", "Those of them on which a low answer counts as high."
    )
    rule = forms.ChoiceField(choices=[(name, name.capitalize()) for name in RULES])


class Editor:
    """The texts in the editor's fields, as they were typed."""

    def __init__(self, head: Fields, items: list[Fields], scores: list[Fields]) -> None:
        self.head, self.items, self.scores = head, items, scores

    @classmethod
    def of(cls, document: Fields, when: str) -> "Editor":
        items = [_flat(one) | _flat(one.get("scale", {})) for one in document["items"]]
        scores = [
            one | {name: ", ".join(one.get(name, ())) for name in ("items", "reversed")}
            for one in document.get("scores", ())
        ]
        return cls(_flat(document) | {"when": when}, items, scores)

    @classmethod
    def sent(cls, data: QueryDict) -> "Editor":
        def parts(form: type[_Part], name: str) -> list[Fields]:
            prefixes = (f"{name}-{at}" for at in range(MOST_ITEMS + 1))
            return [form(one, data).values for one in prefixes if f"{one}-key" in data]

        return cls(
            HeadForm("head", data).values, parts(ItemForm, "item"), parts(ScoreForm, "score")
        )

    def arrange(self, action: str) -> str:
        """Add, remove or move up a question or a score.

        `action` is the pressed button's value, such as “up item 3”. Returns the HTML id of the part
        that the page should show next.
        """
        if not (found := re.fullmatch(r"(add|up|remove) (item|score) ?([0-9]{1,3})?", action)):
            return ""
        verb, name, at = found[1], found[2], int(found[3] or 0)
        parts = self.items if name == "item" else self.scores
        if verb == "add":
            parts.append(self._new_item() if name == "item" else {})
            at = len(parts) - 1
        elif verb == "up" and 0 < at < len(parts):
            at -= 1
            parts.insert(at, parts.pop(at + 1))
        elif verb == "remove":
            del parts[at : at + 1]
        return f"{name}-{min(at, len(parts) - 1)}"

    @property
    def parts(self) -> dict[str, Any]:
        return {
            "head": HeadForm("head", self.head),
            "items": [ItemForm(f"item-{at}", one) for at, one in enumerate(self.items)],
            "scores": [ScoreForm(f"score-{at}", one) for at, one in enumerate(self.scores)],
        }

    @property
    def document(self) -> Fields:
        scores = [
            one | {name: re.findall(r"[^\s,;]+", one[name]) for name in ("items", "reversed")}
            for one in self.scores
        ]
        head = _nested(self.head, HeadForm.translated) | {"key": self.head["key"].strip()}
        items = [_item(one, f"question {n}") for n, one in enumerate(self.items, 1)]
        return head | {"items": items, "scores": scores}

    def _new_item(self) -> Fields:
        """Make a question with the last question's type and scale, as these are often shared."""
        last = self.items[-1] if self.items else {"type": "scale", "min": 1, "max": 5}
        taken = {one["key"] for one in self.items}
        key = next(f"q{n}" for n in count(len(self.items) + 1) if f"q{n}" not in taken)
        return {n: text for n, text in last.items() if not n.endswith("question")} | {"key": key}


def _flat(table: Fields) -> Fields:
    """Flatten a TOML table of a questionnaire, with its translations, into form field values."""
    flat = dict(table)
    if "options" in table:
        flat["options"] = "\n".join(table["options"])
    if "labels" in table:
        flat["labels"] = labels_as_text(table["labels"])
    for code, own in table.get("translations", {}).items():
        flat |= {f"{code}_{name}": text for name, text in _flat(own).items()}
    return flat


def _nested(values: Fields, names: tuple[str, ...], where: str = "") -> Fields:
    """Turn the named form fields into a TOML table with its translations. This reverses `_flat`."""

    def entries(prefix: str) -> Fields:
        return {name: _entry(name, values[prefix + name], where) for name in names}

    translations = {code: entries(f"{code}_") for code, _ in settings.LANGUAGES}
    return entries("") | {"translations": translations}


def _entry(name: str, text: str, where: str) -> Any:
    if name == "options":
        return [line.strip() for line in text.splitlines() if line.strip()]
    if name == "labels":
        return labels_from_text(text, where)
    return text.replace("\r\n", "\n").strip()


def _item(values: Fields, where: str) -> Fields:
    """Turn a question's form fields into a TOML table, omitting those its type does not use."""
    kind = values["type"]
    own = {"scale": ("labels",), "choice": ("options",), "ranking": ("options",)}.get(kind, ())
    item = _nested(values, ("question", *own), where)
    item |= {"key": values["key"].strip(), "type": kind, "optional": bool(values["optional"])}
    given = {end: values[end].strip() for end in ("min", "max") if values[end].strip()}
    ends = {end: int(t) if re.fullmatch(r"-?\d{1,10}", t) else t for end, t in given.items()}
    if kind == "scale":
        item["scale"] = ends | {"labels": item.pop("labels")}
    return item | ends if kind == "number" else item
