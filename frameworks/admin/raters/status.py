"""A rater's Status page: exclusion, qualification, history, and erasing their identity."""

from datetime import datetime
from typing import NamedTuple, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import erasure
from frameworks.admin.forms import Form
from frameworks.hosting.report_processes.calls import calculate
from frameworks.models import Qualification, QualificationResult, Rater, Study
from frameworks.rating import qualification
from frameworks.refusal import Refusal
from frameworks.studies import gold_sets, rater_status


class StatusForm(Form):
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("exclude", "reinstate", "let_back", "passed", "failed")]
    )
    reason = forms.CharField(required=False, max_length=2000)
    note = forms.CharField(required=False, max_length=2000)
    rater_agrees = forms.BooleanField(required=False)


class EraseForm(Form):
    comments = forms.BooleanField(
        required=False, label="Also erase their comments and reasons for skipping"
    )
    chats = forms.BooleanField(
        required=False,
        label="Also delete their chats and their answers to questionnaires",
        help_text="Everyone's ratings of those chats go with them, so figures change.",
    )
    confirm = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick this to go on."},
    )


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
    return render(request, "admin/rater_status.html", context)


def erase(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    rater = get_object_or_404(study.raters, pk=pk)
    if rater.is_live_pool:
        return redirect("admin:edit_pool", study.slug, rater.pool.pk)
    form, user = EraseForm(request), cast(User, request.user)
    if not (rater.chats.exists() or rater.responses.exists()):
        del form.fields["chats"]
    mentions = [] if rater.erased_at else erasure.mentions_of(rater)
    shown = set(request.POST.get("shown_mentions", "").split())
    unseen = [one for one in mentions if one.id not in shown]
    chosen = {*request.POST.getlist("replace"), *(m.id for m in unseen if not m.may_be_a_word)}
    if form.is_valid() and any(one.may_be_a_word for one in unseen):
        form.add_error(None, "Nothing is erased yet. The list has new places: check them first.")
    if form.is_valid():
        before = calculate(_checksum, study)
        comments, chats = form.cleaned_data["comments"], form.cleaned_data.get("chats", False)
        spare = {one.id for one in mentions} - chosen
        erasure.erase_identity(rater, user, comments=comments, chats=chats, spare=spare)
        rest = (
            "Their chats and answers are deleted" if chats else f"The ratings stay, as {rater.name}"
        )
        messages.success(request, f"The identity is erased. {rest}.")
        try:
            after = calculate(_checksum, rater.study)
        except Refusal:  # The erasure stands, so it must still be noted.
            after = "the one that reports now show"
        if after != before:
            moved = f"With the name, the reports' checksum changed from {before} to {after}."
            rater_status.note(rater, user, moved)
            messages.info(request, moved if chats else f"{moved} No figure moved.")
        return redirect("admin:rater_status", study.slug, rater.pk)
    context = {
        "study": study,
        "rater": rater,
        "form": form,
        "accounts": [(a, erasure.has_other_use(a, rater)) for a in erasure.accounts_of(rater)],
        "mentions": mentions,
        "chosen": chosen,
        "namesakes": Study.objects.filter(raters__name=rater.name).exclude(pk=study.pk),
    }
    return render(request, "admin/erase_rater.html", context)


def _act(rater: Rater, user: User, action: str, reason: str, note: str, rater_agrees: bool) -> str:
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
    left = "Withdrew."
    if rater.forbids_use:
        left = "Withdrew, and asked that their ratings not be used."
    own = ((rater.started_at, "Read the guidelines."), (rater.withdrawn_at, left))
    events = [
        *(Event(consent.given_at, "Gave consent.") for consent in rater.consents.all()),
        *(Event(time, text) for time, text in own if time),
        *(Event(r.created_at, r.note, r.user, r) for r in rater.results.select_related("user")),
        *(Event(e.action_time, e.change_message, e.user) for e in rater.log.select_related("user")),
    ]
    return sorted(events, key=lambda event: event.time, reverse=True)


def _checksum(study: Study) -> str:
    from frameworks.reports.data.analysis import Analysis

    return Analysis.of(study, gold_sets.chosen(study)).checksum
