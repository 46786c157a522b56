"""The pages that list the frameworks, and show, try, load, download or delete one."""

from contextlib import suppress

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frameworks.admin.forms import Form
from frameworks.admin.frameworks.editor import version_of
from frameworks.admin.frameworks.reach import author_of, frameworks_in
from frameworks.exchange.reading.file import File
from frameworks.management.demo import made_up_conversations, made_up_pairs
from frameworks.models import Study
from frameworks.rating import preview
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.deleting import delete_framework, why_undeletable
from frameworks.studies.frameworks.files import (
    BUILT_IN,
    document_of,
    framework_file,
    load_framework,
)
from frameworks.studies.toml_files import MOST_BYTES
from frameworks.web.downloads import download


class FrameworkFileForm(Form):
    file = forms.FileField(
        label="A framework's TOML file",
        help_text="A file with an existing key changes that framework, if you may change it.",
        widget=forms.FileInput({"accept": ".toml", "data-most-mb": MOST_BYTES / 10**6}),
    )


def index(request: HttpRequest) -> HttpResponse:
    form = FrameworkFileForm(request)
    if form.is_valid():
        with form.showing_refusal():
            file = File.uploaded(form.cleaned_data["file"])
            framework, said = load_framework(file.name, file.content, author_of(request))
            messages.success(request, said)
            return redirect("admin:framework", framework.key)
    context = {"form": form, "frameworks": frameworks_in(request).prefetch_related("dimensions")}
    return render(request, "admin/frameworks/framework_list.html", context)


def detail(request: HttpRequest, key: str) -> HttpResponse:
    framework = get_object_or_404(frameworks_in(request), key=key)
    context = {
        "framework": framework,
        "is_built_in": key in BUILT_IN,
        "may_change": author_of(request).may_change(framework),
    }
    return render(request, "admin/frameworks/framework.html", context)


def try_rating(request: HttpRequest, key: str) -> HttpResponse:
    """Show the rating page for this framework on made-up conversations. Nothing is stored."""
    framework = get_object_or_404(frameworks_in(request), key=key)
    study = Study(name=framework.name, framework=framework, source=Study.Source.DEMO)
    own_page = reverse("admin:framework", args=[key])
    leave_url = reverse("admin:index") if request.GET.get("back") == "studies" else own_page
    made_up = made_up_pairs() if study.has_pairs else made_up_conversations()
    return preview.show(request, study, len(made_up), leave_url, conversations=made_up)


def delete(request: HttpRequest, key: str) -> HttpResponse:
    framework = frameworks_in(request).filter(key=key).first()
    if framework is None:
        if request.method != "POST":
            raise Http404
        messages.info(request, f"The framework {key} is already deleted.")
        return redirect("admin:frameworks")
    version = version_of(document_of(framework))
    if request.method != "POST":
        context = {
            "framework": framework,
            "why_not": why_undeletable(framework, author_of(request)),
            "version": version,
        }
        return render(request, "admin/frameworks/delete.html", context)
    if request.POST.get("version") != version:
        raise Refusal(
            "Nothing is deleted, because the framework changed after you opened this page."
        )
    # If a study has begun to use the framework, this page is shown again, and names the study.
    with suppress(Refusal):
        delete_framework(framework, author_of(request))
        messages.success(request, f"{framework.name} is deleted.")
        return redirect("admin:frameworks")
    return redirect(request.path)


def file(request: HttpRequest, key: str) -> StreamingHttpResponse:
    text = framework_file(get_object_or_404(frameworks_in(request), key=key))
    return download(iter([text.encode()]), f"{key}.toml")
