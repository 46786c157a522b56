"""The agreement pages. Each polls with the revision it shows, and gets nothing until that moves."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from frameworks.downloads import download
from frameworks.models import Invitation, Study
from frameworks.reports import formats
from frameworks.reports.choices import Choices
from frameworks.reports.tables import TABLES

_SUFFIXES = {"latex": "tex", "text": "txt"}


def agreement(request: HttpRequest, study: Study) -> HttpResponse:
    if request.GET.get("seen") == str(study.revision):
        return HttpResponse(status=204)
    from frameworks.reports import heatmap

    choices = Choices.of(request)
    analysis = choices.analysis(study)
    shown, rest = heatmap.shown_and_folded(analysis, _invited([study]))
    context: dict[str, Any] = {"study": study, "choices": choices, "analysis": analysis}
    if analysis.members:
        panel = heatmap.panel_lines(analysis, choices.measure)
        context |= {
            "lines": [heatmap.line(analysis, None, rater, choices.measure) for rater in shown],
            "panel_lines": panel,
            "has_more_pairs": len(panel) == heatmap.MOST_PANEL_PAIRS and len(analysis.members) > 5,
            "folded": len(rest),
        }
    return _live(request, "agreement", context | {"revision": study.revision})


def folded(request: HttpRequest, study: Study) -> HttpResponse:
    from frameworks.reports import heatmap

    choices = Choices.of(request)
    analysis = choices.analysis(study)
    rest = heatmap.shown_and_folded(analysis, _invited([study]))[1]
    page = Paginator(rest, heatmap.MOST_ROWS).get_page(request.GET.get("page"))
    lines = [heatmap.line(analysis, None, rater, choices.measure) for rater in page]
    context = {
        "study": study,
        "choices": choices,
        "analysis": analysis,
        "page": page,
        "lines": lines,
    }
    return render(request, "reports/folded.html", context)


def overview(request: HttpRequest) -> HttpResponse:
    studies = [study for study in Study.objects.combined() if study.gold_sets.exists()]
    revision = "_".join(f"{study.pk}.{study.revision}" for study in studies)
    if request.GET.get("seen") == revision:
        return HttpResponse(status=204)
    from frameworks.reports import heatmap

    choices = Choices.of(request)
    analyses = [choices.analysis(study) for study in studies]
    table = heatmap.overview(analyses, _invited(studies), choices.measure)
    return _live(request, "overview", {"choices": choices, "overview": table, "revision": revision})


def table_file(request: HttpRequest, study: Study, name: str, format: str) -> StreamingHttpResponse:
    if name not in TABLES or format not in formats.FORMATS:
        raise Http404
    chunks = formats.render(TABLES[name], [Choices.of(request).analysis(study)], format)
    return download(chunks, f"{study.slug}-{name}.{_SUFFIXES.get(format, format)}")


def _live(request: HttpRequest, page: str, context: dict[str, Any]) -> HttpResponse:
    part = "_live" if request.headers.get("HX-Request") else ""
    return render(request, f"reports/{page}{part}.html", context)


def _invited(studies: Sequence[Study]) -> set[int]:
    return set(Invitation.objects.filter(rater__study__in=studies).values_list("rater", flat=True))
