"""The pages that load a replication package: its upload, and its preview."""

from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from frameworks.admin.data.jobs import progress_page
from frameworks.admin.forms import Form
from frameworks.exchange import jobs
from frameworks.exchange.reading.file import File
from frameworks.models import Job, Study
from frameworks.studies.setup import check_slug, suggest_slug


class UploadForm(Form):
    file = forms.FileField(
        label="Package",
        widget=forms.FileInput({"accept": ".zip", "data-most-mb": settings.ATTUNE_MAX_FILE_MB}),
        help_text="The zip that Export makes under “Everything”. "
        "Nothing is stored until you confirm.",
    )


class ConfirmForm(Form):
    slug = forms.CharField(
        label="Short name", max_length=80, help_text="It names the study in addresses and files."
    )


def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request)
    if form.is_valid():
        with form.showing_refusal():
            file = File.uploaded(form.cleaned_data["file"])
            job = jobs.begin_import(None, Job.PACKAGE, [file], cast(User, request.user))
            return redirect("admin:package_preview", job.pk)
    return render(request, "admin/data/load_package.html", {"form": form})


def preview(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the package's preview or its progress, and go to the study once it is loaded."""
    own = Job.objects.filter(pk=pk, user=request.user.pk)
    job = next((one for one in own if one.is_of_package), None)
    if request.headers.get("HX-Request") and not (job and job.is_busy):
        return HttpResponseClientRefresh()
    if job is None:
        messages.warning(
            request,
            "That preview is gone. An upload is discarded after a day, or when someone takes back "
            "a chat or a name that it may hold. If the study is not in the list, upload it again.",
        )
        return redirect("admin:load_study")
    if job.step == Job.Step.PREVIEW and job.state == Job.State.FAILED:
        messages.error(request, job.message)
        job.delete()
        return redirect("admin:load_study")
    if job.step == Job.Step.IMPORT and job.state == Job.State.DONE:
        messages.success(
            request, " ".join([f"Loaded {job.result['summary']}", *job.result["notes"]])
        )
        return redirect("admin:agreement", job.result["slug"])
    if job.step == Job.Step.IMPORT and "slug" in request.POST and job.is_busy:
        return redirect(request.path)  # It is being stored, so ignore its old preview's buttons.
    is_shown = job.state == Job.State.DONE or (job.step == Job.Step.IMPORT and not job.is_busy)
    if not is_shown or "cancel" in request.POST:
        return progress_page(request, job, redirect("admin:load_study"))

    slug = job.result["slug"]
    is_taken = Study.objects.filter(slug__iexact=slug).exists()
    form = ConfirmForm(request, suggested={"slug": suggest_slug(slug) if is_taken else slug})
    if form.is_valid():
        with form.showing_refusal():
            check_slug(form.cleaned_data["slug"], Study.objects.all())
            job.order["slug"] = form.cleaned_data["slug"]
            jobs.start(job, Job.Step.IMPORT)
            return redirect(request.path)
    return render(request, "admin/data/load_package.html", {"form": form, "job": job})
