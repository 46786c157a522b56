"""The pages of tables under Agreement and Results. `reports.output.sections` lists them."""

from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.admin.reports import compare_groups
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import uses_gold_set
from frameworks.admin.reports.page import Context, report_page, table_sections
from frameworks.models import GeneratedReply, Study
from frameworks.refusal import Refusal
from frameworks.reports.agreement.rounds import change_sentence
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import statement
from frameworks.reports.output.sections import TABS, tabs_of
from frameworks.reports.results import finding
from frameworks.reports.results.metrics import closest_metric, unmeasured, without_system
from frameworks.wording import quoted


@uses_gold_set
def results(request: HttpRequest, study: Study) -> HttpResponse:
    """Go to the first page under Results that applies to the study."""
    analysis = Choices.of(request).analysis(study)
    tabs = tabs_of(analysis, "results")
    has_only_metrics = not analysis.active_raters and study.metrics.exists()
    return redirect("admin:tab", study.slug, "metrics" if has_only_metrics else next(iter(tabs)))


@report_page("reports/table_page", is_live=True)
def tab(request: HttpRequest, choices: Choices, analysis: Analysis, name: str) -> Context:
    if name not in TABS:
        raise Http404
    # A chosen field, sample or dimension may have been renamed or removed since the page opened.
    notices = (
        compare_groups.drop_unknown_choices(choices, analysis) if name == "compare-groups" else []
    )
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
    if name in ("compare-groups", "metrics"):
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
    elif name == "compare-groups":
        shown = finding.with_usual_field(shown)
        tables = tables if shown.field else ["estimates"]
        context["comparing"] = compare_groups.context_of(choices, shown)
    return context | {"sections": table_sections(shown, tables), "statement": statement(shown)}
