"""What the report's pages share: their analysis, their live updates and their tables."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import View, uses_gold_set
from frameworks.models import Study
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts
from frameworks.reports.output.display import display
from frameworks.reports.output.sections import ESTIMATED
from frameworks.reports.table import ROWS_ON_A_PAGE
from frameworks.reports.tables import TABLES

Context = dict[str, Any]

# These tables start collapsed, because they would distract from their page's main table.
_SECONDARY = ("estimates", "metrics")


def report_page(name: str, *, is_live: bool = False) -> Callable[[Callable[..., Context]], View]:
    """Make a view from a function that returns the context of the template `admin/NAME.html`.

    The function is called with the request, the reader's choices and the study's analysis.
    """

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
            return render(request, f"admin/{name}.html", context())

        return view

    return decorate


def respond_live(
    request: HttpRequest, name: str, revision: str, context: Callable[[], Context]
) -> HttpResponse:
    """Render a page that keeps itself up to date, or answer its htmx poll for updates.

    The page is `admin/NAME.html`. A poll gets only the controls and `admin/NAME_live.html`. It
    sends the revision of the data that it has as `?seen=`, and gets 204 if that is still current.
    """
    if request.GET.get("seen") == revision:
        return HttpResponse(status=204)
    template = "reports/poll" if request.headers.get("HX-Request") else name
    more = {"revision": revision, "live_template": f"admin/{name}_live.html"}
    return render(request, f"admin/{template}.html", context() | more)


def table_sections(analysis: Analysis, tables: Iterable[str]) -> list[Context]:
    """Return each table's first rows and chart, as admin/reports/sections.html shows them."""
    sections = []
    for name in tables:
        has_chart = name in charts.CHARTS and name not in ESTIMATED
        rows = TABLES[name].first_rows(analysis)
        sections.append(
            {
                "table": TABLES[name],
                "display": display(TABLES[name], rows[:ROWS_ON_A_PAGE], [analysis]),
                "is_cut": len(rows) > ROWS_ON_A_PAGE,
                "is_open": not has_chart and name not in _SECONDARY,
                "has_chart": has_chart,
                "chart_version": charts.version(name, [analysis]) if has_chart else "",
                "has_matrix": name in ("gold", "pairs", "f1"),
            }
        )
    return sections
