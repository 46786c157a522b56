"""The pages of tables and charts: those under Agreement and Results, a rater's, and the plan."""

import statistics
from collections.abc import Iterable
from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from frameworks.admin.reports import compare_groups
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import uses_gold_set
from frameworks.admin.reports.page import Context, report_page
from frameworks.models import GeneratedReply, Status, Study
from frameworks.refusal import Refusal
from frameworks.reports.agreement.disagreements import largest_misses
from frameworks.reports.agreement.planning import basis_of, recommendation
from frameworks.reports.agreement.rounds import change_sentence
from frameworks.reports.agreement.verdicts import verdict_sentences
from frameworks.reports.data.analysis import Analysis, why_uncounted
from frameworks.reports.data.revision_cache import ROWS_ON_A_PAGE, all_rows, first_rows
from frameworks.reports.labels import GOALS
from frameworks.reports.output import charts
from frameworks.reports.output.display import display, statement
from frameworks.reports.output.sections import ESTIMATED, TABS, tabs_of
from frameworks.reports.results import finding
from frameworks.reports.results.metrics import closest_metric, unmeasured, without_system
from frameworks.reports.tables import TABLES
from frameworks.wording import quoted

# These would distract from their page's main table.
_SECONDARY = ("estimates", "metrics")


@uses_gold_set
def results(request: HttpRequest, study: Study) -> HttpResponse:
    """Go to the first page under Results that applies to the study."""
    analysis = Choices.of(request).analysis(study)
    tabs = tabs_of(analysis, "results")
    has_only_metrics = not analysis.active_raters and study.metrics.exists()
    return redirect("admin:tab", study.slug, "metrics" if has_only_metrics else next(iter(tabs)))


@report_page("tab", is_live=True)
def tab(request: HttpRequest, choices: Choices, analysis: Analysis, name: str) -> Context:
    if name not in TABS:
        raise Http404
    # What was chosen can be renamed or removed while a page is open.
    notices = compare_groups.drop_unknown_choices(choices, analysis) if name == "systems" else []
    analysis = choices.applied_to(analysis)
    tables = [one for one in TABS[name].tables if one != "set_aside" or len(analysis.set_aside)]
    shown = usual = replace(choices, rater="").narrowed(analysis)
    if choices.rater:
        try:
            shown = choices.narrowed(analysis)
        except Refusal:
            notices.append(f"There is no rater {quoted(choices.rater)}. This shows all raters.")
        choices.rater = shown.only[0].name if shown.are_named and shown.only else ""
    has_ratings = bool(analysis.active_raters or choices.rater or name == "metrics")
    if name in ("systems", "metrics"):
        failures = GeneratedReply.objects.failures_in(analysis.study)
        notices += [f"{text}." for text in failures.values()]
    context = {
        "controls": {"nav": has_ratings, "form": has_ratings},
        "has_ratings": has_ratings,
        "tab_name": name,
        "tab": TABS[name],
        "sibling_tabs": tabs_of(analysis, TABS[name].parent),
        "notices": notices,
        "options": {"rater": choices.rater},
        "raters": list(dict.fromkeys([*(usual.only or ()), *(shown.only or ())])),
        "hidden": len(analysis.active_raters) - len(shown.only or ()),
    }
    if name == "rounds":
        context["lead"] = change_sentence(shown)
    elif name == "metrics":
        context["closest"] = closest_metric(shown)
        context["without_system"] = without_system(shown)
        context["unmeasured"] = unmeasured(shown)
    elif name == "systems":
        shown = finding.with_usual_field(shown)
        tables = tables if shown.field else ["estimates"]
        context["comparing"] = compare_groups.context_of(choices, shown)
    return context | {"sections": _sections(shown, tables), "statement": statement(shown)}


@report_page("rater", is_live=True)
def rater(request: HttpRequest, choices: Choices, whole: Analysis, pk: int) -> Context:
    who = get_object_or_404(whole.study.raters, pk=pk)
    analysis = replace(whole, only=[who])
    tables = ["dimension_verdicts", "profiles", "over_time"]
    if who not in analysis.members:
        tables.append("alt_test")
    timed = who.submissions.filter(status=Status.SUBMITTED, seconds__gt=0)
    seconds = [spent for spent in timed.values_list("seconds", flat=True) if spent]
    return {
        "controls": {"form": analysis.gold_set},
        "options": {"rater": who.name},
        "rater": who,
        "uncounted": why_uncounted(who),
        "verdicts": verdict_sentences(analysis, [who]),
        "sections": _sections(analysis, tables if analysis.members else ()),
        "misses": largest_misses(analysis, who),
        "time": seconds and {"total": sum(seconds), "median": statistics.median(seconds)},
        "skipped": who.submissions.filter(status=Status.SKIPPED).count(),
        "conversations": len(analysis.conversations_of(who)),
        "caution": analysis.notes_on(who, analysis.dimensions)[not who.is_counted :],
        "statement": statement(analysis),
    }


@report_page("plan")
def plan(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    if not (basis := basis_of(analysis)):
        return {"empty": TABLES["plan"].empty}
    goal = choices.goal or "verdict"
    dimensions = {one.name: one for one in basis.pilots if one in analysis.dimensions}
    preferred = choices.dimension, analysis.study.primary_dimension, *dimensions
    name = next((one for one in preferred if one in dimensions), "")
    analysis = replace(analysis, goal=goal, only_dimension=name)
    typed = {one: _typed(getattr(choices, one)) for one in ("hourly_rate", "difference", "minutes")}
    options = {"goal": goal, "dimension": name, **typed}
    context = {"goals": GOALS, "basis": basis, "dimensions": dimensions, "options": options}
    try:
        rows = all_rows("plan", analysis)
    except Refusal as refusal:
        return context | {"sentence": str(refusal)}
    objection = basis.objection(None if goal == "verdict" else dimensions.get(name))
    sentence = f"{objection}." if objection else recommendation(goal, rows, analysis.difference)
    notes = [note for note in rows[-1]["note"][1:] if note != objection]
    return context | {
        "sentence": sentence,
        "notes": notes,
        "sections": _sections(analysis, ["plan"]),
    }


def _typed(number: float | None) -> str:
    return "" if number is None else f"{number:.9f}".rstrip("0").rstrip(".")


def _sections(analysis: Analysis, tables: Iterable[str]) -> list[Context]:
    sections = []
    for name in tables:
        has_chart = name in charts.CHARTS and name not in ESTIMATED
        rows = first_rows(name, analysis)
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
