import time
from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings

from frameworks.models import Dimension
from frameworks.rating.saving import Work

SKIP_REASONS = (
    "It is too upsetting",
    "The text is incomplete or unreadable",
    "I do not know the language",
    "The questions do not fit it",
    "Another reason, given in my comment",
)
# Without JavaScript nothing shows whether the rater is still there, so one visit counts this much.
_LONGEST_VISIT = 600


def field_name(dimension: Dimension) -> str:
    return f"q-{dimension.key}"


class RatingForm(forms.Form):
    """`action` decides what is required: all answers to submit, and a reason to skip."""

    action = forms.ChoiceField(choices=[(name, name) for name in ("submit", "skip", "draft")])
    version = forms.IntegerField(min_value=0)
    seconds = forms.FloatField(min_value=0, max_value=10**7, required=False)
    opened = forms.FloatField(required=False)
    skip_reason = forms.ChoiceField(choices=[(r, r) for r in SKIP_REASONS], required=False)

    def __init__(self, dimensions: Sequence[Dimension], data: Any) -> None:
        super().__init__(data)
        self._dimensions = dimensions
        action = data.get("action")
        self.fields["comment"] = forms.CharField(required=False)
        self.fields["skip_reason"].required = action == "skip"
        self.fields["skip_reason"].error_messages["required"] = "Choose a reason for skipping."
        for dimension in dimensions:
            self.fields[field_name(dimension)] = forms.TypedChoiceField(
                choices=dimension.points,
                coerce=float,
                empty_value=None,
                required=action == "submit",
                error_messages={
                    "required": f"{dimension.label} needs an answer.",
                    "invalid_choice": f"{dimension.label} needs an answer on its scale.",
                },
            )

    def clean_comment(self) -> str:
        comment: str = self.cleaned_data["comment"].replace("\r\n", "\n")
        if len(comment) > (most := settings.ATTUNE_MAX_COMMENT_LENGTH):
            raise forms.ValidationError(f"The comment is over {most:,} characters. Shorten it.")
        return comment

    @property
    def work(self) -> Work:
        """All that is valid, even if something else is not."""
        self.is_valid()
        data = self.cleaned_data
        answers = {d.key: data.get(field_name(d)) for d in self._dimensions}
        visit = (
            min(max(time.time() - data["opened"], 0), _LONGEST_VISIT) if data.get("opened") else 0
        )
        return Work(
            answers={key: value for key, value in answers.items() if value is not None},
            comment=data.get("comment", self.data.get("comment", "").replace("\0", "")),
            version=data.get("version", -1),
            seconds=(data.get("seconds") or 0) + visit,
        )
