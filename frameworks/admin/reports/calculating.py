"""Sending the admin's reports to a report process, and what the browser gets in the meantime."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from frameworks.admin.reports.choices import StudyChoice
from frameworks.hosting.report_processes.queues import NoResult
from frameworks.hosting.report_processes.responses import Unfinished, calculated

View = Callable[..., HttpResponseBase]

_BEFORE_PROGRESS = 4  # seconds, which is enough for a report process to start
_POLL_SECONDS = 2


def in_report_process(view: View, *, is_live: bool = False) -> View:
    """Answer GET requests in a report process, and polls too if the page `is_live`."""

    @wraps(view)
    def sent_on(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        is_progress = "Attune-Progress" in request.headers
        is_poll = "HX-Request" in request.headers and not is_progress
        is_sent_on = request.method in ("GET", "HEAD") and (is_live or not is_poll)
        if not (is_sent_on and settings.ATTUNE_REPORT_PROCESSES):
            return view(request, **arguments)
        study = arguments.get("study")
        revision = str(study.report_revision) if study else StudyChoice.of(request).revision
        subject = study.uid if study else None  # A new study may take over a deleted one's slug.
        try:
            return (_poll if is_poll else _page_or_file)(request, subject, revision)
        except NoResult as error:
            context = {"reason": error.reason}
            response = render(request, "refused.html", context, status=503)
            response["Retry-After"] = 5
            return response

    return sent_on


def _poll(request: HttpRequest, subject: UUID | None, revision: str) -> HttpResponseBase:
    if (seen := request.GET.get("seen", "")) == revision:
        return HttpResponse(status=204)
    found = calculated(
        request, revision=(subject, revision), is_file=False, patience=_POLL_SECONDS, ticket=seen
    )
    if isinstance(found, Unfinished):  # The next poll has the same `seen`, and collects it.
        return HttpResponse(status=204, headers={"Attune-Updating": "true"})
    return found


def _page_or_file(request: HttpRequest, subject: UUID | None, revision: str) -> HttpResponseBase:
    is_page, is_progress = request.path.endswith("/"), "Attune-Progress" in request.headers
    is_file = not is_page and "theme" not in request.GET  # With a theme, it is a page's chart.
    if is_progress:
        patience: float | None = 1
    else:
        patience = _BEFORE_PROGRESS if "text/html" in request.headers.get("Accept", "") else None
    found = calculated(
        request,
        revision=None if is_page else (subject, revision),
        is_file=is_file,
        patience=patience,
        progress_only=is_progress,
    )
    if not isinstance(found, Unfinished):
        return found
    context = {
        "calculation": found,
        "is_file": is_file,
        "file_name": request.path.rpartition("/")[2],
        "back": re.sub(r"(tables/|charts/)?[^/]*$", "", request.path, count=1),
    }
    template = "admin/calculating_live.html" if is_progress else "admin/calculating.html"
    return render(request, template, context, status=202)
