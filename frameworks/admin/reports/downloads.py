"""Downloads of tables, charts, the methods text and the whole report, for a study or Overview."""

from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase

from frameworks.admin.reports.choices import Choices, StudyChoice
from frameworks.admin.reports.gold_choice import uses_gold_set
from frameworks.models import Study
from frameworks.refusal import Refusal
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts, formats
from frameworks.reports.output.html_report import document
from frameworks.reports.output.methods import methods_text
from frameworks.reports.requested_analyses import check_highlight
from frameworks.reports.results.finding import finding_of
from frameworks.reports.results.preferred import leading_preference
from frameworks.reports.tables import TABLES
from frameworks.web.downloads import download, file_name
from frameworks.wording import quoted

_NO_CHART = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'


@uses_gold_set
def table(request: HttpRequest, study: Study | None, name: str, format: str) -> HttpResponseBase:
    if name not in TABLES or format not in formats.FORMATS:
        raise Http404
    choices, analyses = Choices.of(request), _analyses(request, study)
    chosen = list(map(choices.narrowed, analyses)) if choices.rater else analyses
    found = TABLES[name]
    found.require_readable(analyses)
    if study and name in ("contrasts", "preferences") and not found.why_not_for(analyses[0]):
        # Take the direction of the Results page, whose sentence is about the dimension `lead`.
        shown = replace(choices.narrowed(analyses[0]), only_dimension=request.GET.get("lead", ""))
        if name == "contrasts":
            found = finding.differences if (finding := finding_of(shown)) else found
        elif lead := leading_preference(shown):
            found = lead.win_rates
    return download(formats.render(found, chosen, format), _file_name(study, name, format))


@uses_gold_set
def chart(request: HttpRequest, study: Study | None, name: str, format: str) -> HttpResponseBase:
    """Draw a chart as a download. With `?theme=`, return an SVG to show inside a page instead."""
    if name not in charts.CHARTS or format not in charts.FORMATS:
        raise Http404
    analyses = [Choices.of(request).narrowed(analysis) for analysis in _analyses(request, study)]
    if "theme" not in request.GET:
        return download(
            iter([charts.draw(name, analyses, format)]), _file_name(study, name, format)
        )
    try:
        is_dark, screen = request.GET["theme"] == "dark", request.GET.get("screen", "")
        svg = charts.draw(name, analyses, "svg", is_dark, screen)
    except Refusal:
        # There is nothing to draw, so send a blank image. The table below it on the page says why.
        svg = _NO_CHART.encode()
    return HttpResponse(
        svg, "image/svg+xml", headers={"Content-Security-Policy": "default-src 'none'"}
    )


@uses_gold_set
def methods(request: HttpRequest, study: Study | None) -> HttpResponseBase:
    text = methods_text(_analyses(request, study))
    return download(iter([text.encode()]), _file_name(study, "methods", "text"))


@uses_gold_set
def report(request: HttpRequest, study: Study | None) -> HttpResponseBase:
    return download(document(_analyses(request, study)), _file_name(study, "report", "html"))


def _analyses(request: HttpRequest, study: Study | None) -> list[Analysis]:
    studies = StudyChoice([], [study], []) if study else StudyChoice.of(request)
    if studies.missing:
        raise Refusal(
            f"The overview has no study {quoted(studies.missing[0])}. Choose the studies again."
        )
    analyses = list(map(Choices.of(request).analysis, studies.shown))
    check_highlight(analyses)
    return analyses


def _file_name(study: Study | None, name: str, format: str) -> str:
    return file_name(f"{study.slug if study else 'attune'}-{name}", format)
