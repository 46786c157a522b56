"""The pages with a heat map of agreement.

They are a study's Summary, a page for the raters left off it, and the Overview of all studies.
"""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from frameworks.admin.reports.choices import Choices, StudyChoice
from frameworks.admin.reports.page import Context, report_page, respond_live
from frameworks.reports.agreement import grids as heatmap
from frameworks.reports.agreement.verdicts import verdict_sentences
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts


@report_page("reports/summary", is_live=True)
def agreement(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    context: Context = {
        "controls": {"nav": analysis.active_raters, "form": analysis.gold_set, "measure": True}
    }
    if not analysis.members:
        return context
    shown, hidden = heatmap.shown_and_hidden(analysis)
    pairs = heatmap.panel_pairs(analysis)
    context |= {
        "options": {"measure": choices.measure},
        "grids": heatmap.grids(analysis, shown, pairs),
        "has_more_pairs": len(pairs) == heatmap.MOST_PANEL_PAIRS and len(analysis.members) > 5,
        "hidden": len(hidden),
    }
    # Include the verdicts on the raters only if the study is small. In a large study the page
    # fetches them separately, so that they do not delay the heat map.
    if not request.headers.get("HX-Request") and not analysis.snapshot.is_large:
        context |= _verdicts(request, choices, analysis)
    return context


def _verdicts(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    found = verdict_sentences(analysis, heatmap.shown_and_hidden(analysis)[0])
    return {"verdicts": found, "has_verdicts": True}


verdicts = report_page("reports/verdicts", is_live=True)(_verdicts)


@report_page("reports/hidden_raters")
def hidden_raters(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    """Show the heat map of the raters who have too few conversations for the Summary page."""
    hidden = heatmap.shown_and_hidden(analysis)[1]
    page = Paginator(hidden, heatmap.MOST_ROWS).get_page(request.GET.get("page"))
    return {"page": page, "grids": heatmap.grids(analysis, page)}


def overview(request: HttpRequest) -> HttpResponse:
    """Show the agreement of several studies side by side."""
    choices, studies = Choices.of(request), StudyChoice.of(request)

    def context() -> Context:
        analyses = [choices.analysis(study) for study in studies.shown]
        charted = list(map(choices.narrowed, analyses))
        return {
            "choices": choices,
            "studies": studies,
            # The download links list these slugs, so that a study made later is not included.
            "slugs": [study.slug for study in studies.shown],
            "overview": heatmap.overview(analyses),
            "chart_versions": {
                name: charts.version(name, charted) for name in charts.ACROSS_STUDIES
            },
            "controls": {"form": studies.offered, "measure": True},
        }

    return respond_live(request, "reports/overview", studies.revision, context)
