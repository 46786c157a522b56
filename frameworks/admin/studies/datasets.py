"""The pages that load a public data set: the study by Kumar et al. (2025), or SENSE-7."""

from pathlib import Path
from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import truncatechars

from frameworks.admin.forms import Form
from frameworks.exchange.datasets.published import (
    Files,
    download,
    from_path,
    from_zip,
    load_published,
)
from frameworks.exchange.datasets.sense7 import load_sense7
from frameworks.exchange.reading.file import File
from frameworks.refusal import Refusal


class PublishedForm(Form):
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


class Sense7Form(Form):
    file = forms.FileField(label="The workbook", widget=forms.FileInput({"accept": ".xlsx"}))
    slug = forms.CharField(label="Short name of the new study", max_length=80)


def published(request: HttpRequest) -> HttpResponse:
    form = PublishedForm(request)
    if form.is_valid():
        with form.showing_refusal():
            messages.success(request, load_published(form.files_given(), cast(User, request.user)))
            return redirect("admin:index")
    return render(
        request,
        "admin/studies/load_published.html",
        {"form": form, "url": settings.ATTUNE_PUBLISHED_URL},
    )


def sense7(request: HttpRequest) -> HttpResponse:
    form = Sense7Form(request, suggested={"slug": "sense7"})
    if form.is_valid():
        with form.showing_refusal():
            slug = form.cleaned_data["slug"]
            *notes, summary = load_sense7(File.uploaded(form.cleaned_data["file"]), slug)
            messages.success(request, summary)
            if notes:
                # Shorten the notes, because Django keeps messages in a cookie, which has little
                # room.
                start = truncatechars("\n".join(notes), 1200)
                messages.info(
                    request, f"{start}\nThe study’s description, under Settings, keeps this."
                )
            return redirect("admin:results", slug)
    return render(request, "admin/studies/load_sense7.html", {"form": form})
