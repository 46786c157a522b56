"""The first-run page that loads the published study."""

from pathlib import Path
from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.forms import Form
from frameworks.exchange.datasets.published import (
    Files,
    download,
    from_path,
    from_zip,
    load_published,
)
from frameworks.exchange.reading.file import File
from frameworks.refusal import Refusal


class SourceForm(Form):
    zip = forms.FileField(
        label="Its zip", required=False, widget=forms.FileInput({"accept": ".zip"})
    )
    folder = forms.CharField(
        label="Or its folder",
        required=False,
        help_text="The path on the computer that runs Attune.",
    )

    def files_given(self) -> Files:
        if "download" in self.data:
            return download()
        if upload := self.cleaned_data["zip"]:
            return from_zip(File.uploaded(upload))
        if folder := self.cleaned_data["folder"].strip("\"'"):
            return from_path(Path(folder))
        raise Refusal("Choose the zip, or give the folder's path.")


def load(request: HttpRequest) -> HttpResponse:
    form = SourceForm(request)
    if form.is_valid():
        with form.showing_refusal():
            messages.success(request, load_published(form.files_given(), cast(User, request.user)))
            return redirect("admin:index")
    return render(
        request, "admin/published.html", {"form": form, "url": settings.ATTUNE_PUBLISHED_URL}
    )
