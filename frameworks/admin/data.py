"""A study's Data page: importing with a preview, and the record of imports."""

from dataclasses import asdict
from datetime import timedelta
from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from frameworks.admin.forms import Form
from frameworks.exchange.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.ratings.plan import RatingsPlan
from frameworks.exchange.reading.file import File
from frameworks.models import Kind, Study, Upload

PLANS = {"conversations": ConversationsPlan, "ratings": RatingsPlan}


class UploadForm(Form):
    what = forms.ChoiceField(label="It holds", choices=[(name, name.title()) for name in PLANS])
    file = forms.FileField()
    rater = forms.CharField(
        required=False, help_text="For ratings with no rater column. Empty means the file's name."
    )
    kind = forms.ChoiceField(
        choices=[("", "From the file or the rater, else crowd"), *Kind.choices], required=False
    )
    replace = forms.BooleanField(required=False, label="Overwrite what differs")


def index(request: HttpRequest, study: Study) -> HttpResponse:
    form = UploadForm(
        request, initial={"what": "ratings" if study.conversations.exists() else "conversations"}
    )
    if form.is_valid():
        with form.showing_refusal():
            fields = form.cleaned_data
            file, what = File.uploaded(fields.pop("file")), fields.pop("what")
            Upload.objects.filter(created_at__lt=timezone.now() - timedelta(days=1)).delete()
            upload = study.uploads.create(
                name=file.name,
                content=file.content,
                options={"what": what, **asdict(Options(**fields))},
            )
            return redirect("admin:preview", study.slug, upload.pk)
    return render(
        request,
        "admin/data.html",
        {"study": study, "form": form, "imports": study.imports.all()[:50]},
    )


def preview(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    upload = get_object_or_404(study.uploads, pk=pk)
    options = dict(upload.options)
    plan = PLANS[options.pop("what")](
        study, [File(upload.name, bytes(upload.content))], Options(**options)
    )
    if request.method == "POST":
        run = plan.apply(cast(User, request.user))
        messages.success(request, plan.summary if run else "Nothing changed.")
        upload.delete()
        return redirect("admin:data", study.slug)
    return render(request, "admin/preview.html", {"study": study, "plan": plan})
