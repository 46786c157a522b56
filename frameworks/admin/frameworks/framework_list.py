"""The pages that list the frameworks, show one, and load or download its TOML file."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.forms import Form
from frameworks.exchange.reading.file import File
from frameworks.models import Framework
from frameworks.studies.frameworks.files import framework_file, load_framework
from frameworks.studies.toml_files import MOST_BYTES
from frameworks.web.downloads import download


class FrameworkFileForm(Form):
    file = forms.FileField(
        label="A framework's TOML file",
        widget=forms.FileInput({"accept": ".toml", "data-most-mb": MOST_BYTES / 10**6}),
    )


def index(request: HttpRequest) -> HttpResponse:
    form = FrameworkFileForm(request)
    if form.is_valid():
        with form.showing_refusal():
            file = File.uploaded(form.cleaned_data["file"])
            framework, said = load_framework(file.name, file.content)
            messages.success(request, said)
            return redirect("admin:framework", framework.key)
    context = {"form": form, "frameworks": Framework.objects.prefetch_related("dimensions")}
    return render(request, "admin/frameworks/framework_list.html", context)


def detail(request: HttpRequest, key: str) -> HttpResponse:
    return render(
        request,
        "admin/frameworks/framework.html",
        {"framework": get_object_or_404(Framework, key=key)},
    )


def file(request: HttpRequest, key: str) -> StreamingHttpResponse:
    text = framework_file(get_object_or_404(Framework, key=key))
    return download(iter([text.encode()]), f"{key}.toml")
