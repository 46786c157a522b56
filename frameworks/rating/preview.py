"""Previewing a study as a rater would see it. Nothing is stored."""

import secrets
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import translation

from frameworks.models import Conversation, Status, Study, Submission
from frameworks.rating.consent import chat_hosts
from frameworks.rating.form_context import page_context, script_words
from frameworks.rating.forms import RatingForm, flattened
from frameworks.rating.rating_page import respond
from frameworks.rating.saving import Work
from frameworks.web.response_header import is_fetch, with_header


def as_rater(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the preview to a manager, with all of the study's conversations."""
    return show(request, study, study.with_text, reverse("admin:settings", args=[study.slug]))


def show(
    request: HttpRequest,
    study: Study,
    total: int,
    leave_url: str,
    *,
    is_crowd: bool = False,
    conversations: Sequence[Conversation] = (),
) -> HttpResponse:
    """Show one page of the preview, chosen by the query parameter `page`.

    `page` is "consent", "guidelines" or a conversation's number, from 1 to `total`. Give
    `conversations` for a study that is not stored, and so has none of its own.
    """
    translation.activate(translation.get_language_from_request(request))
    page = request.GET.get("page") or ("consent" if study.consent.strip() else "guidelines")
    context = {"study": study, "is_preview": True, "total": total, "leave_url": leave_url}
    context |= {"chats": study.has_chats, "hosts": chat_hosts(study)}
    if page.isdecimal() and len(page) < 10 and 0 < int(page) <= total:
        shown = conversations or study.items.with_text().order_by("position")
        return with_header(_rate(request, study, shown[int(page) - 1], int(page), context))
    if request.method == "POST":
        number = request.GET.get("from", "1")
        return redirect(_address(request, "guidelines" if page == "consent" else number))
    if page == "consent":
        return render(request, "rating/consent.html", context | {"is_needed": True})
    context |= {"practice": len(study.practice), "qualifies": bool(study.qualification_size)}
    context |= {"has_started": "from" in request.GET, "is_crowd": is_crowd}
    return render(request, "rating/guidelines.html", context)


def _rate(
    request: HttpRequest, study: Study, conversation: Conversation, number: int, context: dict
) -> HttpResponse:
    """Show a conversation, and check its form as the rating page would, but store nothing."""
    is_swapped = conversation.is_swapped_for_all
    dimensions = [one.seen(is_swapped) for one in study.dimensions]
    part = request.GET.get("part", "")
    work, errors = Work({}), []
    if request.method == "POST":
        form = RatingForm(study, conversation, dimensions, flattened(request.POST))
        work, errors = form.work, [str(error) for own in form.errors.values() for error in own]
        if not errors and form.cleaned_data["action"] != "draft":
            return redirect(_address(request, number % context["total"] + 1))
        if not errors and is_fetch(request):
            return HttpResponse(status=204)
    context |= page_context(study, conversation, dimensions, work, errors, None, part, is_swapped)
    context |= {
        "submission": Submission(
            number=number, status=Status.DRAFT, version=0, phase="main", requests=""
        ),
        "takes_answers": True,
        "sheet": f"preview{secrets.token_hex(8)}",
        "owner": "nobody",
        "here": _address(request, number),
        "guidelines_url": f"{_address(request, 'guidelines')}&from={number}",
        "before": number > 1 and _address(request, number - 1),
        "after": number < context["total"] and _address(request, number + 1),
    }
    context["words"] = script_words(study) | dict.fromkeys(
        ("saved", "submit", "skip"), translation.gettext("This is a preview. Nothing is saved.")
    )
    return respond(request, context, 422 if errors else 200)


def _address(request: HttpRequest, page: int | str) -> str:
    query = request.GET.copy()
    for name in ("from", "part"):
        query.pop(name, None)
    query["page"] = str(page)
    return f"{request.path}?{query.urlencode()}"
