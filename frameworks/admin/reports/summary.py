"""The pages that say how well raters agree.

They are a study's Summary, a page for the raters left off it, the Overview of all studies, and a
few words on each study's card.
"""

import time
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.admin.access import rights_in
from frameworks.admin.reports.choices import Choices, StudyChoice
from frameworks.admin.reports.page import Context, report_page, respond_live
from frameworks.models import GOLD, Study
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.agreement import heatmap
from frameworks.reports.agreement.headline import headline, leading
from frameworks.reports.agreement.overview import tables_of
from frameworks.reports.agreement.verdicts import given_verdicts
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import MEASURES, kappa_name
from frameworks.reports.output import charts

_STUDIES_A_PAGE = 20
_SECONDS_FOR_CARDS = 0.5
# The words on each study's card, with the revision that they are about.
_standings: dict[UUID, tuple[int, str]] = {}


@report_page("reports/summary", is_live=True)
def agreement(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    found = heatmap.heat_map(analysis)
    among = [line for line in found.among if line.has_overlap]
    with_gold = [] if found.gold_repeats_pairs else found.with_gold
    # The first card shows the figures that its sentence is about, and a later card the others.
    is_about_gold = bool(with_gold) and any(line.kind == GOLD for line in leading(found))
    first, later = (with_gold, among) if is_about_gold else (among, with_gold)
    context: Context = {
        "controls": _controls(found.names, [analysis])
        | {"nav": analysis.active_raters, "form": True},
        "options": {"measure": choices.measure, "highlight": choices.highlight},
        "heat_map": found,
        "headline": headline(found),
        "grids": heatmap.grids(analysis, first),
        "later_grids": heatmap.grids(analysis, later),
        "has_too_few_for_verdicts": analysis.conversation_count < ENOUGH_CONVERSATIONS
        and not all(line.early for line in first),
    }
    # Include the verdicts on the raters only if the study is small. In a large study the page
    # fetches them separately, so that they do not delay the heat map.
    if not request.headers.get("HX-Request") and not analysis.snapshot.is_large:
        context |= _verdicts(request, choices, analysis)
    return context


def _controls(names: list[str], analyses: list[Analysis]) -> Context:
    """Return the controls of a heat map that has kappas of the raters with these names."""
    has_scales = any(analysis.scales for analysis in analyses)
    kappa = kappa_name(one for analysis in analyses for one in analysis.dimensions)
    measures = MEASURES | {"kappa": kappa.capitalize()}
    if not has_scales or all(analysis.study.has_pairs for analysis in analyses):
        del measures["f1_binary_mean"]
    return {
        "measure": bool(names),
        "measures": measures,
        "spacing": bool(names) and has_scales,
        "fields": "admin/reports/heat_map_pick.html",
        "names": names if len(names) > 2 else [],
    }


def _verdicts(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    found = given_verdicts(analysis, heatmap.shown_and_hidden(analysis)[0])
    return {"verdicts": found, "has_verdicts": True}


verdicts = report_page("reports/verdicts", is_live=True)(_verdicts)


@report_page("reports/hidden_raters")
def hidden_raters(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    """Compare with gold the raters who have no row on the Summary page."""
    page = Paginator(heatmap.hidden_outsiders(analysis), heatmap.MOST_ROWS)
    shown = page.get_page(request.GET.get("page"))
    lines = heatmap.kappa_lines(analysis, [(None, rater) for rater in shown])
    return {"page": shown, "grids": heatmap.grids(analysis, lines)}


def overview(request: HttpRequest) -> HttpResponse:
    """Show the agreement of several studies side by side."""
    choices, studies = Choices.of(request), StudyChoice.of(request)

    def context() -> Context:
        # The published studies come first, so that they are never split between two pages.
        ordered = sorted(studies.shown, key=lambda study: study.source != Study.Source.PUBLISHED)
        page = Paginator(ordered, _STUDIES_A_PAGE).get_page(request.GET.get("page"))
        maps = [heatmap.heat_map(choices.analysis(study)) for study in page]
        tables, without_figures = tables_of(maps)
        # The charts are of the first table's studies. Each other table links to its own charts.
        charted = [choices.narrowed(one.analysis) for table in tables[:1] for one in table.maps]
        names = list(dict.fromkeys(name for t in tables for one in t.maps for name in one.names))
        return {
            "choices": choices,
            "studies": studies,
            "page": page,
            "tables": tables,
            "without_figures": without_figures,
            "chart_versions": {n: charts.version(n, charted) for n in ("ranking", "spread")},
            "controls": _controls(names, [one.analysis for t in tables for one in t.maps])
            | {"form": studies.offered},
        }

    return respond_live(request, "reports/overview", studies.revision, context)


def standings(request: HttpRequest) -> HttpResponse:
    """Say in a few words where each study's agreement stands, for the list of studies.

    The list asks only about the cards that come into view, by their ids: `?from=` and `?to=`. A
    request soon stops calculating, so that it cannot hold up a report that someone has opened. The
    list then asks about the rest.
    """
    of_demos, studies = "demos" in request.GET, rights_in(request).studies.order_by("pk")
    for name, lookup in (("from", "pk__gte"), ("to", "pk__lte")):
        if (pk := request.GET.get(name, "")).isdecimal() and len(pk) < 10:
            studies = studies.filter(**{lookup: int(pk)})
    wanted = [study for study in studies if study.is_demo == of_demos and not study.has_chats]
    found: dict[int, str] = {}
    deadline = time.monotonic() + _SECONDS_FOR_CARDS
    context: Context = {"standings": found}
    for study in wanted:
        revision, words = _standings.get(study.uid, (None, ""))
        if revision != study.revision:
            if time.monotonic() > deadline:
                context |= {"first": study, "last": wanted[-1]}
                break
            words = headline(heatmap.heat_map(Choices().analysis(study))).brief
            _standings[study.uid] = study.revision, words
        if words:
            found[study.pk] = words
    return render(request, "admin/reports/standings.html", context)
