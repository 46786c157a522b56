"""The page that shows what goes with a conversation, and then erases it."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.access import rights_in
from frameworks.admin.forms import Form
from frameworks.hosting.backups import safety_copies
from frameworks.models import Study
from frameworks.studies.erasing.by_manager import Erasure
from frameworks.studies.erasing.reach import of_same_participant, participant_in
from frameworks.wording import listed


class EraseForm(Form):
    confirm = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick this to go on."},
    )


def erase(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    conversation = get_object_or_404(study.conversations, pk=pk)
    rights, of_participant = rights_in(request), "participant" in request.GET
    managed = None if rights.manages_site else list(rights.managed_studies)
    keep_context = "keep_context" in request.GET
    plan = partial(Erasure, conversation, managed, of_participant=of_participant)
    erasure, form = plan(keep_context=keep_context), EraseForm(request)
    backups = safety_copies.made_since(erasure.reach.since)
    if form.is_valid():
        losses = erasure.losses(erasure.reach.studies)
        erasure.apply(request.POST.get("signature", ""))
        messages.success(request, f"Erased {losses}.")
        if backups:
            names = listed((f"backups/{one.path.name}" for one in backups), len(backups))
            messages.info(request, f"These automatic backups may still hold it: {names}.")
        return redirect("admin:conversations", study.slug)
    hidden = [one for one in erasure.reach.studies if not rights.may_read(one)]
    context = {
        "study": study,
        "conversation": conversation,
        "form": form,
        "erasure": erasure,
        "losses": [(s, erasure.losses([s])) for s in erasure.reach.studies if s not in hidden],
        "hidden_studies": len(hidden),
        "participant": participant_in(conversation.metadata),
        "has_others": any(
            one.match_key != conversation.match_key
            for one in of_same_participant(conversation, managed)
        ),
        "of_participant": of_participant,
        "keep_context": keep_context,
        "has_context": plan(keep_context=not keep_context).signature != erasure.signature,
        "backups": backups,
    }
    return render(request, "admin/conversations/erase.html", context)
