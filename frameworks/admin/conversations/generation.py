"""The page that has AI assistants reply to a study's contexts, and the list of failed replies.

A context is the start of a conversation, up to the point where a reply is due.
"""

from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.access import rights_in
from frameworks.admin.data import imports
from frameworks.admin.data.jobs import polled
from frameworks.admin.endpoints import require_shown_address
from frameworks.admin.forms import (
    Form,
    id_from,
)
from frameworks.admin.raters import assistants
from frameworks.generation import holding_back, replies, runs
from frameworks.jobs import lifecycle
from frameworks.models import Assistant, Context, GenerationRun, Study
from frameworks.refusal import Refusal


class ContextsForm(Form):
    file = imports.files_field()


def index(request: HttpRequest, study: Study) -> HttpResponse:
    runs.require_without_chats(study)
    if request.method == "POST" and "upload" not in request.POST:
        _handle_button(request, study)
        return redirect(request.path)
    if request.headers.get("HX-Request"):
        study_runs = GenerationRun.objects.filter(assistant__study=study).defer("contexts")
        run = study_runs.filter(pk=id_from(request.GET.get("run", ""))).first()
        return polled(request, "admin/parts/run_progress.html", run, run=run, poll=run and run.pk)
    form = ContextsForm(request)
    if form.is_valid():
        with form.showing_refusal():
            return imports.upload(request, study, "contexts", form.cleaned_data["file"])
    contexts = list(study.contexts.all())
    context = {
        **assistants.listing(study),
        "study": study,
        "form": form,
        "may_change": rights_in(request).may_manage(study) and study.is_open,
        "contexts": len(contexts),
        "references": sum(bool(one.reference) for one in contexts),
        "unrated_references": len(replies.unrated_references(study)),
        "cards": [_card(one, contexts) for one in study.assistants.exclude(endpoint="")],
    }
    return render(request, "admin/conversations/generate.html", context)


def failures(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """List the replies that an assistant failed to write. A POST discards its replies."""
    assistant = get_object_or_404(study.assistants, pk=pk)
    written = assistant.generated.filter(failure="").count()
    if request.method == "POST":
        if request.POST.get("written") != str(written):
            raise Refusal("Its replies have changed since you opened this page. Check them again.")
        replies.discard(assistant)
        messages.success(request, f"The replies of {assistant} are discarded.")
        return redirect("admin:generate", study.slug)
    failed = assistant.generated.exclude(failure="").select_related("context")
    context = {
        "study": study,
        "assistant": assistant,
        "written": written,
        "page": Paginator(failed, 50).get_page(request.GET.get("page")),
    }
    return render(request, "admin/conversations/generation_failures.html", context)


def _card(assistant: Assistant, contexts: list[Context]) -> dict[str, Any]:
    card = {
        "assistant": assistant,
        "run": assistant.runs.defer("contexts").last(),
        "written": assistant.generated.filter(failure="").count(),
        "failed": assistant.generated.exclude(failure="").count(),
    }
    try:
        return card | {"plan": runs.plan(assistant, contexts)}
    except Refusal as refusal:
        return card | {"fault": refusal}


def _handle_button(request: HttpRequest, study: Study) -> None:
    given, user = request.POST, cast(User, request.user)
    if "hold_back" in given:
        run = holding_back.hold_back(study, _optional_number(given.get("size", "")), user)
        messages.success(request, f"Held back {run.summary} You can undo this under Data.")
    elif "references" in given:
        messages.success(request, f"Added {replies.add_references(study, user).summary}")
    elif (
        assistant := study.assistants.filter(pk=id_from(given.get("assistant", ""))).first()
    ) is None:
        raise Refusal("That assistant has been deleted.")
    elif "cancel" in given:
        lifecycle.cancel(assistant.runs.all())
    else:
        plan = runs.plan(
            assistant, list(study.contexts.all()), _optional_number(given.get("limit", ""))
        )
        require_shown_address(request, plan.endpoint)
        if plan.contexts:
            plan.begin(user)
        else:
            messages.info(request, f"{assistant} has already replied to those contexts.")


def _optional_number(text: str) -> int | None:
    if text and not (text.isdecimal() and len(text) < 10):
        raise Refusal("Give a whole number, or leave it empty.")
    return int(text) if text else None
