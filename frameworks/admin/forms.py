"""Base classes and fields for the admin's forms, and helpers that parse submitted text.

A form only collects input. The rules are in the function that receives its `cleaned_data`.
"""

import copy
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from django import forms
from django.db.models import Model, QuerySet
from django.http import HttpRequest, QueryDict

from frameworks.accounts.hashing import hashed
from frameworks.models import Rater, Study
from frameworks.refusal import Refusal
from frameworks.wording import quoted


class _AdminForm(forms.BaseForm):
    """A form that reads its data from the request, and guards against overwriting others' edits.

    `initial` holds the stored values that the form edits, and `suggested` holds defaults for
    something new. Saving changes only the fields that the user edited. If someone else has changed
    the same field since the page was opened, the form shows an error. A second Save goes ahead.
    """

    def __init__(
        self,
        request: HttpRequest,
        initial: dict[str, Any] | None = None,
        suggested: dict[str, Any] | None = None,
        **more: Any,
    ) -> None:
        is_sent = request.method == "POST"
        data, files = (request.POST.copy(), request.FILES) if is_sent else (None, None)
        self._stored = initial or {}
        super().__init__(data, files, initial=(suggested or {}) | self._stored, **more)

    @property
    def shown_values(self) -> str:
        """A hash of each field's stored value, which `{% form_guard %}` puts in a hidden input.

        When the form comes back, the hashes reveal which values were changed elsewhere meanwhile.
        """
        return " ".join(f"{name}:{_digest(now)}" for name, now in self._stored_texts().items())

    def full_clean(self) -> None:
        conflicts = self._take_in_newer_values() if self.is_bound else {}
        super().full_clean()
        for name, now in conflicts.items():
            is_typed = isinstance(self.fields[name], forms.CharField | forms.IntegerField)
            to_value = f" to {quoted(now[0])}" if len(now) == 1 and is_typed else ""
            self.add_error(name, f"This was changed{to_value} after you opened this page.")
        if conflicts:
            self.add_error(
                None,
                "Nothing is saved yet, because the fields marked below were also changed "
                "elsewhere. Save again to replace those changes with yours.",
            )

    @contextmanager
    def showing_refusal(self) -> Iterator[None]:
        """Show a Refusal from this block as the form's error, so that what was typed is kept."""
        try:
            yield
        except Refusal as refusal:
            self.add_error(None, str(refusal).splitlines())

    def set_choices(self, name: str, choices: Iterable[tuple[str, str]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = list(choices)

    def set_queryset(self, name: str, rows: QuerySet[Any]) -> None:
        cast("forms.ModelChoiceField[Any]", self.fields[name]).queryset = rows

    def _stored_texts(self) -> dict[str, list[str]]:
        own = self._stored.keys() & self.fields.keys()
        return {n: _as_sent(self.fields[n].prepare_value(self._stored[n])) for n in sorted(own)}

    def _take_in_newer_values(self) -> dict[str, list[str]]:
        """Replace each value that the user did not touch with the value that is stored now.

        Returns the stored values of the fields that were changed both here and elsewhere.
        """
        assert isinstance(self.data, QueryDict)
        shown = dict(one.partition(":")[::2] for one in self.data.get("shown_values", "").split())
        conflicts = {}
        for name, now in self._stored_texts().items():
            sent = _as_sent(self[name].data)
            if shown.get(name) in (None, _digest(now)) or sent == now:
                continue
            if shown[name] == _digest(sent):
                self.data.setlist(name, now)
            else:
                conflicts[name] = now
        return conflicts


class Form(_AdminForm, forms.Form):
    """A form whose fields are not those of one model."""


class ModelForm(_AdminForm, forms.ModelForm):
    """A form for a model's fields. Pass its `cleaned_data` to the function that holds the rules."""

    def __init__(self, request: HttpRequest, instance: Model | None = None, **more: Any) -> None:
        # Django's validation writes the submitted values to the instance. Give it a copy, so that
        # the rest of the page still shows the stored values.
        super().__init__(request, instance=copy.copy(instance), **more)
        if instance:
            self._stored = dict(self.initial)


def _as_sent(value: Any) -> list[str]:
    """Normalise a field's value, so that a stored value and a submitted one can be compared.

    The result is a sorted list of non-empty strings, with LF line ends and no outer spaces.
    """
    values = value if isinstance(value, list) else [value]
    texts = (str(one) for one in values if one is not None and one is not False)
    return sorted(filter(None, ("\n".join(text.strip().splitlines()) for text in texts)))


def _digest(texts: list[str]) -> str:
    return hashed(json.dumps(texts))[:12]


class _Text(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Turn the browser's CRLF line ends into LF.

        Otherwise a text that nobody edited, such as the consent text, would count as changed.
        """
        return (super().to_python(value) or "").replace("\r\n", "\n")


def text_line(label: str | None = None, help_text: str = "") -> forms.CharField:
    widget = forms.TextInput({"dir": "auto"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


def text_area(rows: int, help_text: str = "", **more: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "dir": "auto"})
    return _Text(required=False, widget=widget, help_text=help_text, **more)


def short_number(
    label: str, help_text: str, low: int, high: int, **more: Any
) -> forms.IntegerField:
    widget = forms.NumberInput({"class": "short"})
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=low, max_value=high, widget=widget, **more
    )


class RatersField(forms.ModelMultipleChoiceField):
    """A tick box for each rater. The view says which raters to offer, with `set_queryset`."""

    def __init__(self, **more: Any) -> None:
        widget = forms.CheckboxSelectMultiple({"class": "scrolling"})
        super().__init__(Rater.objects.none(), widget=widget, **more)

    def label_from_instance(self, rater: Rater) -> str:
        return f"{rater.name} ({rater.kind}{'' if rater.is_counted else ', not counted'})"


def labels_as_text(labels: dict[str, str]) -> str:
    """Write the labels of a scale's points for a text area, as lines like “1 = Not at all”."""
    points = sorted(labels, key=int)  # PostgreSQL does not keep the order of a JSON object's keys.
    return "\n".join(f"{point} = {' '.join(labels[point].splitlines())}" for point in points)


def labels_from_text(text: str, where: str) -> dict[str, str]:
    """Parse lines like “1 = Not at all” into a label for each point of a scale.

    `where` begins any error message, and says which scale it is, such as "dimension 2".
    """
    labels: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        match = re.fullmatch(r"([+-]?\d{1,9})\s*[=:]\s*(.*)", line.strip())
        if match is None:
            raise Refusal(f"{where} has the label {quoted(line)}. Write it as “1 = Not at all”.")
        if labels.setdefault(point := str(int(match[1])), match[2]) != match[2]:
            raise Refusal(f"{where} has two labels for {point}.")
    return labels


def id_from(text: str) -> int:
    """Parse a database id from a request. Invalid text gives 0, which matches no row."""
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def name_items(form: forms.BaseForm, study: Study) -> None:
    """Make a form's labels and hints say "pair" for "conversation", if the study rates pairs."""
    word = study.item_word

    def reworded(text: object) -> str:
        return str(text).replace("conversation", word).replace("Conversation", word.capitalize())

    for field in form.fields.values():
        field.label = field.label and reworded(field.label)
        field.help_text = reworded(field.help_text)
