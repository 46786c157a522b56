"""The form on which a rater answers a questionnaire."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from frameworks.studies.questionnaires.content import LONGEST_TEXT, Answers, Content, Item

_MOST_BUTTONS = 11  # 0 to 10


class AnswerForm(forms.Form):
    def __init__(self, content: Content, data: Any = None) -> None:
        super().__init__(data)
        self.content = content
        for item in content.items.values():
            for name, field in _fields(item).items():
                field.required = not item.optional
                field.error_messages["required"] = _("This one still needs an answer")
                self.fields[name] = field

    @property
    def questions(self) -> list[tuple[Item, list[forms.BoundField]]]:
        return [(one, [self[name] for name in _names(one)]) for one in self.content.items.values()]

    def clean(self) -> None:
        self.answers: Answers = {}
        for item in self.content.items.values():
            given: list[Any] = [self.cleaned_data.get(name) for name in _names(item)]
            if all(one in (None, "") for one in given):
                continue
            if item.type != "ranking":
                is_text = item.type == "text"
                self.answers[item.key] = given[0].replace("\r\n", "\n") if is_text else given[0]
            elif set(given) == set(range(1, len(given) + 1)):
                self.answers[item.key] = [
                    o for _, o in sorted(zip(given, item.options, strict=True))
                ]
            else:
                self.add_error(_names(item)[0], _("Give each of these a different place."))


def _names(item: Item) -> list[str]:
    if item.type == "ranking":
        return [f"q-{item.key}-{at}" for at in range(len(item.options))]
    return [f"q-{item.key}"]


def _fields(item: Item) -> dict[str, forms.Field]:
    shown, names = item.translated, _names(item)
    field: forms.Field
    if item.type == "ranking":
        places = [("", "–"), *((str(n), str(n)) for n in range(1, len(names) + 1))]
        return {
            name: forms.TypedChoiceField(label=option, choices=places, coerce=int)
            for name, option in zip(names, shown["options"], strict=True)
        }
    if item.type == "choice":
        options = zip(item.options, shown["options"], strict=True)
        field = forms.ChoiceField(choices=list(options), widget=forms.RadioSelect)
    elif item.type == "scale" and len(item.points) > _MOST_BUTTONS:
        # Not a slider, which would stand at some value before anyone has answered.
        low, high = item.points[0], item.points[-1]
        asks = _("Give a whole number from %(low)s to %(high)s.") % {"low": low, "high": high}
        field = forms.IntegerField(
            min_value=low,
            max_value=high,
            widget=forms.NumberInput({"class": "short"}),
            help_text=asks,
            error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), asks),
        )
    elif item.type == "scale":
        points = [(point, shown["labels"].get(str(point), "")) for point in item.points]
        field = forms.TypedChoiceField(choices=points, coerce=int, widget=forms.RadioSelect)
    elif item.type == "number":
        widget = forms.NumberInput({"class": "short"})
        field = forms.FloatField(min_value=item.min, max_value=item.max, widget=widget)
    else:
        area = forms.Textarea({"rows": 3, "dir": "auto"})
        field = forms.CharField(max_length=LONGEST_TEXT, widget=area)
    return {names[0]: field}
