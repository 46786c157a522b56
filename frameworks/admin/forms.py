"""The admin's forms only gather input. The functions that they feed hold the rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest

from frameworks.refusal import Refusal


class Form(forms.Form):
    def __init__(self, request: HttpRequest, **kwargs: Any) -> None:
        posted = (request.POST, request.FILES) if request.method == "POST" else (None, None)
        super().__init__(*posted, **kwargs)

    @contextmanager
    def showing_refusal(self) -> Iterator[None]:
        """Put a refusal on the form, which keeps what the user typed."""
        try:
            yield
        except Refusal as refusal:
            self.add_error(None, str(refusal).splitlines())


class _Text(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send CRLF, which would make an untouched consent text count as changed."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


def text_area(rows: int, help_text: str) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "dir": "auto"})
    return _Text(required=False, widget=widget, help_text=help_text)
