"""A study's Data page: importing with a preview, and the record of imports."""

import time
from typing import Any, cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from frameworks.admin.data.import_mapping import MappingForm
from frameworks.admin.data.jobs import progress_page
from frameworks.admin.forms import Form
from frameworks.exchange import jobs
from frameworks.exchange.imports.blank_files import TEMPLATES
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.reading.file import File, check_size
from frameworks.models import Job, Study
from frameworks.refusal import Refusal
from frameworks.studies import features
from frameworks.web import spreadsheets
from frameworks.web.double_submit import MESSAGE_SECONDS
from frameworks.web.downloads import download

_FEATURE_OF = {"contexts": "generating", "measurements": "measuring"}


class SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class SeveralFiles(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        cleaned = [super(SeveralFiles, self).clean(one, initial) for one in data or [None]]
        return [one for one in cleaned if one is not None]


def files_field(required: bool = True) -> SeveralFiles:
    return SeveralFiles(
        label="Files",
        required=required,
        widget=SeveralFilesInput({"data-most-mb": settings.ATTUNE_MAX_FILE_MB}),
        help_text="CSV, TSV, XLSX, JSON or JSON Lines, as they are. "
        "Nothing is stored until you confirm.",
    )


class UploadForm(Form):
    what = forms.ChoiceField(
        label="What to import",
        choices=[(name, name.title()) for name in jobs.PLANS],
        widget=forms.RadioSelect({"class": "inline"}),
    )
    file = files_field()


def index(request: HttpRequest, study: Study) -> HttpResponse:
    usual = "ratings" if study.conversations.exists() else "conversations"
    form = UploadForm(request, suggested={"what": request.GET.get("what", usual)})
    if form.is_valid():
        with form.showing_refusal():
            return upload(request, study, form.cleaned_data["what"], form.cleaned_data["file"])
    used = features.used_by(study)
    unused = {name for name, feature in _FEATURE_OF.items() if feature not in used}
    unused -= {form["what"].value()}  # Another page may have linked to it, with `?what=`.
    form.set_choices("what", [(name, name.title()) for name in jobs.PLANS if name not in unused])
    context = {
        "study": study,
        "form": form,
        "unfinished": study.jobs.exclude(step=Job.Step.IMPORT, state=Job.State.DONE),
        "page": Paginator(study.imports.select_related("user").defer("before"), 25).get_page(
            request.GET.get("page")
        ),
    }
    return render(request, "admin/data/data.html", context)


def upload(
    request: HttpRequest, study: Study, what: str, uploads: list[Any], in_set_up: bool = False
) -> HttpResponse:
    """Start an import, and redirect to its preview."""
    check_size("The upload", sum(one.size for one in uploads))
    files = list(map(File.uploaded, uploads))
    job = jobs.begin_import(study, what, files, cast(User, request.user))
    if in_set_up:
        job.order["in_set_up"] = True
        job.save(update_fields=["order"])
    return redirect("admin:preview", study.slug, job.pk)


def _leave(study: Study, job: Job, set_up_step: str) -> HttpResponse:
    """Redirect away from an import that has ended.

    An import that began in the guided set-up of a new study returns to `set_up_step` there.
    """
    if job.order.get("in_set_up"):
        return redirect("admin:set_up", study.slug, set_up_step)
    return redirect(
        "admin:generate" if job.order["what"] == "contexts" else "admin:data", study.slug
    )


def _outcome(job: Job, is_sent_again: bool) -> str:
    """Return the message that says what was imported.

    It says "already imported" if the form is sent again, or if the message was first made more than
    `MESSAGE_SECONDS` ago. The delay allows for a double click, after which the user sees only the
    second response.
    """
    first_said = job.result.setdefault("said_at", time.time())
    Job.objects.filter(pk=job.pk).update(result=job.result)
    if is_sent_again or time.time() - first_said > MESSAGE_SECONDS:
        return f"That upload was already imported: {job.result['summary']}"
    return f"Imported {job.result['summary']}"


def preview(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show an import's progress or its preview.

    A POST with changed options makes a new preview. A POST that confirms it starts the import.
    """
    if (job := study.jobs.filter(pk=pk).first()) is None:
        messages.warning(
            request,
            "That preview is gone. An upload is discarded after a day, or when someone takes back "
            "a chat or a name that it may hold. If the list of imports lacks your file, upload it "
            "again. Anything that was taken back will be left out.",
        )
        if request.headers.get("HX-Request"):
            return HttpResponseClientRedirect(reverse("admin:data", args=[study.slug]))
        return redirect("admin:data", study.slug)
    if (
        job.step == Job.Step.IMPORT
        and job.state == Job.State.DONE
        and not request.headers.get("HX-Request")
    ):
        messages.success(request, _outcome(job, is_sent_again=request.method == "POST"))
        return _leave(study, job, "guidelines")
    if job.step == Job.Step.IMPORT and "attempt" in request.POST:
        # The import is already confirmed, so ignore any button pressed on its old preview.
        return redirect(request.path)
    if job.state != Job.State.DONE or "cancel" in request.POST or request.headers.get("HX-Request"):
        return progress_page(request, job, _leave(study, job, "conversations"))

    if request.method == "POST" and request.POST.get("attempt") != str(job.attempt):
        raise Refusal("This preview was changed in another tab. Check it again.")
    form = MappingForm(request, job)
    # Ignore Confirm if the user also changed an option, since the preview did not show its effect.
    is_confirmed = "confirm" in request.POST and form.is_valid() and not form.has_changed()
    if form.is_valid():
        if "confirm" in request.POST and not is_confirmed:
            messages.warning(
                request,
                "Nothing is stored yet, because you changed a choice. "
                "Check the new preview, and confirm again.",
            )
        job.order["options"] = job.order["options"] if is_confirmed else form.options()
        jobs.start(job, Job.Step.IMPORT if is_confirmed else Job.Step.PREVIEW)
        return redirect(request.path)
    return render(
        request,
        "admin/data/import_preview.html",
        {"study": study, "job": job, "found": job.result, "form": form},
    )


def undo_import(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    run = get_object_or_404(study.imports, pk=pk)
    if request.method != "POST":
        return render(request, "admin/data/undo.html", {"study": study, "run": run})
    undo(run, cast(User, request.user))
    messages.success(request, f"Import {run.pk} is undone.")
    return redirect("admin:data", study.slug)


def template(request: HttpRequest, study: Study, what: str, format: str) -> HttpResponseBase:
    if what not in TEMPLATES or format not in ("csv", "xlsx"):
        raise Http404
    return download(
        spreadsheets.WRITERS[format](*TEMPLATES[what](study)), f"{study.slug}-{what}.{format}"
    )
