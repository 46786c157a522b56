"""A rater's Status page, which shows their history.

There a manager can exclude or reinstate the rater, or decide their qualification test.
"""

from datetime import datetime
from typing import NamedTuple, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.forms import Form
from frameworks.models import Qualification, QualificationResult, Rater, Study
from frameworks.rating import qualification
from frameworks.refusal import Refusal
from frameworks.studies import rater_status


class StatusForm(Form):
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("exclude", "reinstate", "let_back", "passed", "failed")]
    )
    reason = forms.CharField(required=False, max_length=2000)
    note = forms.CharField(required=False, max_length=2000)
    rater_agrees = forms.BooleanField(required=False)


class Event(NamedTuple):
    time: datetime
    text: str = ""
    user: User | None = None
    result: QualificationResult | None = None


def edit(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    rater = get_object_or_404(study.raters, pk=pk)
    if rater.is_live_pool:
        return redirect("admin:edit_pool", study.slug, rater.pool.pk)
    form = StatusForm(request)
    if form.is_valid():
        with form.showing_refusal():
            done = _act(rater, cast(User, request.user), **form.cleaned_data)
            messages.success(request, f"{rater.name} {done}")
            return redirect(request.path)
    context = {
        "study": study,
        "rater": rater,
        "form": form,
        "result": rater.results.filter(is_override=False).last(),
        "latest": rater.results.last(),
        "is_asked": rater.qualification or qualification.is_required(rater),
        "history": _history(rater),
        "consents": rater.consents.reverse(),
    }
    return render(request, "admin/raters/status.html", context)


def _act(rater: Rater, user: User, action: str, reason: str, note: str, rater_agrees: bool) -> str:
    """Apply the manager's action to the rater, and return the end of a confirmation message.

    The caller puts the rater's name in front, as in "Ann is no longer excluded."
    """
    if action == "exclude":
        rater_status.exclude(rater, reason, user)
        return "is excluded. Their ratings are kept, and count for nothing."
    if action == "reinstate":
        rater_status.reinstate(rater, user, rater_agrees=rater_agrees)
        if rater.excluded_at:
            return (
                f"allows their ratings to be used, but is still excluded: {rater.exclusion_reason}"
            )
        return "is no longer excluded."
    if action == "let_back":
        rater_status.let_back(rater, user)
        return "is let back in" + (", but is still excluded." if rater.excluded_at else ".")
    if action == rater.qualification:
        raise Refusal(f"{rater.name} has already {action}.")
    qualification.record(rater, Qualification(action), is_override=True, user=user, note=note)
    return f"has {action}, by your decision."


def _history(rater: Rater) -> list[Event]:
    withdrawal = "Withdrew."
    if rater.forbids_use:
        withdrawal = "Withdrew, and asked that their ratings not be used."
    milestones = ((rater.started_at, "Read the guidelines."), (rater.withdrawn_at, withdrawal))
    events = [
        *(Event(consent.given_at, "Gave consent.") for consent in rater.consents.all()),
        *(Event(time, text) for time, text in milestones if time),
        *(Event(r.created_at, r.note, r.user, r) for r in rater.results.select_related("user")),
        *(Event(e.action_time, e.change_message, e.user) for e in rater.log.select_related("user")),
    ]
    return sorted(events, key=lambda event: event.time, reverse=True)
