"""Uploading Prolific's list, and excluding the participants whom the manager then ticks."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.crowd import listed_participants
from frameworks.admin.forms import Form
from frameworks.crowd import prolific_list
from frameworks.exchange.reading.file import File
from frameworks.models import Study, locks
from frameworks.studies import rater_status
from frameworks.wording import counted


class ListForm(Form):
    file = forms.FileField(
        label="Prolific’s list",
        help_text="The demographic data of the study’s submissions. Only its columns "
        "“Participant id” and “Status” are read, and the file is not kept.",
    )


def check(request: HttpRequest, study: Study) -> HttpResponse:
    if "exclude" in request.POST:
        excluded = counted(_exclude_ticked(request, study), "participant")
        messages.success(request, f"Excluded {excluded}. You can reverse that under Raters.")
        return redirect("admin:crowd", study.slug)
    form, comparison = ListForm(request), None
    if form.is_valid():
        with form.showing_refusal():
            file = File.uploaded(form.cleaned_data["file"])
            comparison = prolific_list.compare(file, list(listed_participants(study)))
    context = {"study": study, "form": form, "comparison": comparison}
    return render(request, "admin/prolific_list.html", context)


@transaction.atomic
def _exclude_ticked(request: HttpRequest, study: Study) -> int:
    """Each tick box is named after its rater, and holds the status. Returns how many."""
    locks.lock_all_writes(study)
    ticked = [
        (rater, prolific_list.REASONS[status])
        for rater in study.raters.filter(participant__isnull=False, exclusion_reason="")
        if (status := request.POST.get(f"rater-{rater.pk}", "")) in prolific_list.REASONS
    ]
    for rater, reason in ticked:
        rater_status.exclude(rater, reason, cast(User, request.user))
    return len(ticked)
