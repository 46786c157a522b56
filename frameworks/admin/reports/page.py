"""Makes a page of the report from a function that returns what its template shows."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import View, uses_gold_set
from frameworks.models import Study

Context = dict[str, Any]


def report_page(name: str, *, is_live: bool = False) -> Callable[[Callable[..., Context]], View]:
    """Show `NAME.html`. The function is given the request, the choices and the study's analysis."""

    def decorate(build: Callable[..., Context]) -> View:
        @uses_gold_set
        @wraps(build)
        def view(request: HttpRequest, study: Study, **more: Any) -> HttpResponse:
            def context() -> Context:
                choices = Choices.of(request)
                analysis = choices.analysis(study)
                shared = {"study": study, "choices": choices, "analysis": analysis}
                return shared | build(request, choices, analysis, **more)

            if is_live:
                return respond_live(request, name, str(study.report_revision), context)
            return render(request, f"reports/{name}.html", context())

        return view

    return decorate


def respond_live(
    request: HttpRequest, name: str, revision: str, context: Callable[[], Context]
) -> HttpResponse:
    """Render `NAME.html`, or for a poll only the controls and the part `NAME_live.html`.

    A page polls with the revision that it shows, and gets new content only if that has changed.
    """
    if request.GET.get("seen") == revision:
        return HttpResponse(status=204)
    template = "poll" if request.headers.get("HX-Request") else name
    more = {"revision": revision, "live_template": f"reports/{name}_live.html"}
    return render(request, f"reports/{template}.html", context() | more)
