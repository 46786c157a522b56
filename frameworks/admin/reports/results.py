"""The pages under Results."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.admin.reports import compare_groups
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import uses_gold_set
from frameworks.admin.reports.page import Context, report_page, table_sections
from frameworks.models import GeneratedReply, Kind, Study
from frameworks.refusal import Refusal
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import statement
from frameworks.reports.results import finding
from frameworks.reports.results.metrics import closest_metric, unmeasured, without_system
from frameworks.wording import quoted


class Page(NamedTuple):
    title: str
    reading: str  # how to read its tables
    tables: tuple[str, ...]
    applies: Callable[[Analysis], bool] = lambda analysis: True


def _has_metrics(analysis: Analysis) -> bool:
    """Tell whether the study gets the Metrics page.

    A study that compares systems gets the page even before anything is measured, so that the page
    can say what is missing. A study that uses the AEConvs framework is assumed to compare systems.
    """
    study = analysis.study
    compares_systems = study.framework.key == "aeconvs" or bool(fields.systems_of(analysis)[0])
    is_expected = compares_systems and not study.has_chats
    return is_expected or study.metrics.exists() or study.contexts.exists()


def _has_rater(analysis: Analysis, kind: Kind) -> bool:
    return any(rater.kind == kind for rater in (*analysis.raters, *analysis.uncounted))


# Each key is part of its page's address.
PAGES = {
    "compare-groups": Page(
        "Compare groups",
        "Do the ratings differ between groups of conversations, such as their topics or the "
        "systems that wrote the replies?",
        ("contrasts", "estimates"),
    ),
    "turns": Page(
        "Turns",
        "How do the ratings change as a conversation goes on, and what does one poor turn mean "
        "for the whole conversation?",
        ("course", "poor_turn"),
        lambda analysis: any(d.is_of_turns for d in analysis.study.framework.dimensions.all()),
    ),
    "metrics": Page(
        "Metrics",
        "How do the systems compare on automatic metrics, and does any metric follow the ratings?",
        ("metrics_and_ratings", "metric_pairs", "metric_validity", "metrics"),
        _has_metrics,
    ),
    "self": Page(
        "Self-ratings",
        "Can an observer, such as a judge, tell how a conversation felt to its seeker?",
        ("prediction", "self_ratings"),
        lambda analysis: analysis.study.has_chats or _has_rater(analysis, Kind.SELF),
    ),
}


def pages_of(analysis: Analysis) -> dict[str, Page]:
    """List the pages that apply to this study."""
    return {name: page for name, page in PAGES.items() if page.applies(analysis)}


@uses_gold_set
def results(request: HttpRequest, study: Study) -> HttpResponse:
    """Go to the first page under Results that applies to the study."""
    analysis = Choices.of(request).analysis(study)
    tabs = pages_of(analysis)
    has_only_metrics = not analysis.active_raters and study.metrics.exists()
    return redirect("admin:tab", study.slug, "metrics" if has_only_metrics else next(iter(tabs)))


@report_page("reports/results", is_live=True)
def tab(request: HttpRequest, choices: Choices, analysis: Analysis, name: str) -> Context:
    if name not in PAGES:
        raise Http404
    # A chosen field, sample or dimension may have been renamed or removed since the page opened.
    notices = (
        compare_groups.drop_unknown_choices(choices, analysis) if name == "compare-groups" else []
    )
    analysis = choices.applied_to(analysis)
    tables = list(PAGES[name].tables)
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
        "controls": {
            "pages": has_ratings and "admin/reports/results_pages.html",
            "form": has_ratings,
            "fields": "admin/reports/results_controls.html",
            "options": name == "compare-groups" and "admin/reports/results_options.html",
            "options_tag": choices.unit and f"By {choices.unit}",
        },
        "has_ratings": has_ratings,
        "tab_name": name,
        "tab": PAGES[name],
        "pages": pages_of(analysis),
        "notices": notices,
        "options": {"rater": choices.rater},
        "raters": list(dict.fromkeys([*(usual.only or ()), *(shown.only or ())])),
        "hidden": len(analysis.active_raters) - len(shown.only or ()),
    }
    if name == "metrics":
        context["closest"] = closest_metric(shown)
        context["without_system"] = without_system(shown)
        context["unmeasured"] = unmeasured(shown)
    elif name == "compare-groups":
        shown = finding.with_usual_field(shown)
        tables = tables if shown.field else ["estimates"]
        context["comparing"] = compare_groups.context_of(choices, shown)
    return context | {"sections": table_sections(shown, tables), "statement": statement(shown)}
