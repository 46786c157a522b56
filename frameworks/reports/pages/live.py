"""A live page polls with the revision that it shows, and gets nothing until that moves."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.models import Study

Context = dict[str, Any]


def respond(
    request: HttpRequest, page: str, revision: str, context: Callable[[], Context]
) -> HttpResponse:
    """`page.html` frames `page_live.html`, which is all that a poll needs."""
    if request.GET.get("seen") == revision:
        return HttpResponse(status=204)
    part = "_live" if request.headers.get("HX-Request") else ""
    return render(request, f"reports/{page}{part}.html", context() | {"revision": revision})


def live(page: str) -> Callable[[Callable[..., Context]], Callable[..., HttpResponse]]:
    """Make a study's live page from a function that returns its context."""

    def decorate(context: Callable[..., Context]) -> Callable[..., HttpResponse]:
        @wraps(context)
        def view(request: HttpRequest, study: Study, **more: Any) -> HttpResponse:
            return respond(
                request, page, str(study.revision), lambda: context(request, study, **more)
            )

        return view

    return decorate
