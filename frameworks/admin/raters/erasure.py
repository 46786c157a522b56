"""The page that erases a rater's identity, and with it any texts that the manager chooses."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import erasure
from frameworks.admin.access import rights_in
from frameworks.admin.forms import Form
from frameworks.hosting.report_processes.calls import calculate
from frameworks.models import Study
from frameworks.refusal import Refusal
from frameworks.studies import gold_sets, rater_status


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


def erase(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    rater = get_object_or_404(study.raters, pk=pk)
    if rater.is_live_pool:
        return redirect("admin:edit_pool", study.slug, rater.pool.pk)
    form, user = EraseForm(request), cast(User, request.user)
    if not (rater.chats.exists() or rater.responses.exists()):
        del form.fields["chats"]
    # A mention is a place where the rater's name appears in a text. Mentions that are new since the
    # page was shown are replaced without asking. The exception is a name that may be an ordinary
    # word there: then the form is shown again, for the manager to check.
    mentions = [] if rater.erased_at else erasure.mentions_of(rater)
    shown = set(request.POST.get("shown_mentions", "").split())
    unseen = [one for one in mentions if one.id not in shown]
    chosen = {*request.POST.getlist("replace"), *(m.id for m in unseen if not m.may_be_a_word)}
    if form.is_valid() and any(one.may_be_a_word for one in unseen):
        form.add_error(None, "Nothing is erased yet. The list has new places: check them first.")
    if form.is_valid():
        before = calculate(_checksum, study, queue=study.uid)
        comments, chats = form.cleaned_data["comments"], form.cleaned_data.get("chats", False)
        spare = {one.id for one in mentions} - chosen
        erasure.erase_identity(rater, user, comments=comments, chats=chats, spare=spare)
        rest = (
            "Their chats and answers are deleted" if chats else f"The ratings stay, as {rater.name}"
        )
        messages.success(request, f"The identity is erased. {rest}.")
        try:
            after = calculate(_checksum, rater.study, queue=study.uid)
        except Refusal:
            # No process is free to compute the checksum. Go on, so that the change is still logged.
            after = "the one that reports now show"
        if after != before:
            change = f"With the name, the reports' checksum changed from {before} to {after}."
            rater_status.note(rater, user, change)
            messages.info(request, change if chats else f"{change} No figure moved.")
        return redirect("admin:rater_status", study.slug, rater.pk)
    rights = rights_in(request)
    context = {
        "study": study,
        "rater": rater,
        "form": form,
        "accounts": [(a, erasure.has_other_use(a, rater)) for a in erasure.accounts_of(rater)],
        "mentions": mentions,
        "chosen": chosen,
        "namesakes": rights.studies.filter(raters__name=rater.name).exclude(pk=study.pk),
    }
    return render(request, "admin/raters/erase_rater.html", context)


def _checksum(study: Study) -> str:
    from frameworks.reports.data.analysis import Analysis

    return Analysis.of(study, gold_sets.chosen(study)).checksum
