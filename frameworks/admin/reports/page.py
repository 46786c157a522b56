"""What the report's pages share: their analysis, their live updates and their tables."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import slugify

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import View, uses_gold_set
from frameworks.models import Study
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import of_items
from frameworks.reports.output import charts
from frameworks.reports.output.shapes import Shape, shaped
from frameworks.reports.table import ROWS_ON_A_PAGE, Row
from frameworks.reports.tables import TABLES

Context = dict[str, Any]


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
                found: Context = shared | build(request, choices, analysis, **more)
                if "controls" in found and not analysis.scales:
                    found["controls"] |= {"spacing": False}  # Only a scale has distances to space.
                return found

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


def section(
    analysis: Analysis,
    name: str,
    shape: Shape | None = None,
    *,
    has_chart: bool = False,
    rows: list[Row] | None = None,
    title: str = "",
) -> Context:
    """Return a table, and perhaps its chart, as admin/reports/section.html shows them.

    Pass `rows` if the page shows a part of the table that is quicker to calculate alone. Give a
    `title` to each further section that a page makes of one table, to tell them apart.
    """
    table = TABLES[name]
    if rows is None:
        # A matrix needs every row. A plain list can stop at the end of its page.
        rows = table.all_rows(analysis) if shape else table.first_rows(analysis)
    found = shaped(table, rows, analysis, shape)
    table = table.worded_for(analysis)
    found = replace(found, notes=[of_items(note, analysis.study) for note in found.notes])
    version = charts.version(name, [analysis]) if has_chart else "empty"
    return {
        "table": table,
        "title": title or table.title,
        "id": f"{name}-{slugify(title)}" if title else name,
        "why_empty": table.why_empty(analysis),
        "on_categories": table.on_categories if analysis.categories else "",
        "display": replace(found, lines=found.lines[:ROWS_ON_A_PAGE]),
        "is_cut": len(found.lines if shape else rows) > ROWS_ON_A_PAGE,
        "chart_version": "" if version == "empty" else version,
        "has_chart_files": version != "empty",
    }


def table_sections(
    analysis: Analysis, tables: Iterable[str] | Mapping[str, Shape | None]
) -> list[Context]:
    """Return a `section` for each table, with its chart if it has one. A dict gives the shapes."""
    shapes = tables if isinstance(tables, Mapping) else dict.fromkeys(tables)
    return [
        section(analysis, name, shape, has_chart=name in charts.CHARTS)
        for name, shape in shapes.items()
    ]
