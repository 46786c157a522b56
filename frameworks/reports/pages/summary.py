"""The Agreement page with its verdicts and heat map, the folded raters, and the overview."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.models import Study
from frameworks.reports.pages.choices import Choices, opened
from frameworks.reports.pages.gold_choice import uses_gold_set
from frameworks.reports.pages.live import Context, Controls, live, respond


@live("agreement")
def agreement(request: HttpRequest, study: Study) -> Context:
    from frameworks.reports import heatmap

    choices, analysis, context = opened(request, study)
    context["tab_name"] = "summary"
    context["controls"] = Controls(
        nav=bool(analysis.active_raters), form=bool(analysis.gold_set), measure=True
    )
    if not analysis.members:
        return context
    shown, rest = heatmap.shown_and_folded(analysis)
    panel = heatmap.panel_lines(analysis, choices.measure)
    lines = [heatmap.line(analysis, None, rater, choices.measure) for rater in shown]
    context |= {
        "options": {"measure": choices.measure},
        "lines": lines,
        "grids": heatmap.grids(analysis, lines, panel),
        "has_more_pairs": len(panel) == heatmap.MOST_PANEL_PAIRS and len(analysis.members) > 5,
        "folded": len(rest),
    }
    # In a large study the verdicts follow the page, so that the heat map need not wait for them.
    if not request.headers.get("HX-Request") and not analysis.snapshot.is_large:
        context |= _verdicts(request, study)
    return context


def _verdicts(request: HttpRequest, study: Study) -> Context:
    from frameworks.reports import heatmap
    from frameworks.reports.verdict_sentences import verdict_sentences

    _, analysis, context = opened(request, study)
    found = verdict_sentences(analysis, heatmap.shown_and_folded(analysis)[0])
    return context | {"verdicts": found, "has_verdicts": True}


verdicts = live("verdicts")(_verdicts)


@uses_gold_set
def folded(request: HttpRequest, study: Study) -> HttpResponse:
    from frameworks.reports import heatmap

    choices, analysis, context = opened(request, study)
    rest = heatmap.shown_and_folded(analysis)[1]
    page = Paginator(rest, heatmap.MOST_ROWS).get_page(request.GET.get("page"))
    lines = [heatmap.line(analysis, None, rater, choices.measure) for rater in page]
    context |= {"page": page, "lines": lines, "grids": heatmap.grids(analysis, lines)}
    return render(request, "reports/folded.html", context)


def overview(request: HttpRequest) -> HttpResponse:
    choices = Choices.of(request)
    studies = choices.overview_studies()

    def context() -> Context:
        from frameworks.reports import heatmap

        table = heatmap.overview([choices.analysis(study) for study in studies], choices.measure)
        controls = Controls(form=bool(studies), measure=True)
        return {"choices": choices, "overview": table, "controls": controls}

    return respond(request, "overview", "_".join(f"{s.pk}.{s.revision}" for s in studies), context)
