"""The pages under Results: which of them a study has, and what they share."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from frameworks.admin.reports import compare_groups, preferences, result_cards
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.gold_choice import uses_gold_set
from frameworks.admin.reports.page import Context, report_page
from frameworks.models import GeneratedReply, Kind, Study
from frameworks.refusal import Refusal
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import statement
from frameworks.reports.results.metrics import unmeasured, without_system
from frameworks.studies import features
from frameworks.wording import quoted


class Page(NamedTuple):
    title: str
    applies: Callable[[Analysis], bool]
    only_for: str = ""  # If set, only a study that rates this has the page. See `Study.item_word`.


def _has_rated_turns(analysis: Analysis) -> bool:
    return any(dimension.is_of_turns for dimension in analysis.rated_dimensions)


def _has_seekers_and_observers(analysis: Analysis) -> bool:
    return len({rater.kind == Kind.SELF for rater in analysis.active_raters}) == 2


# Each key is part of its page's address.
PAGES = {
    "compare-groups": Page("Compare groups", lambda analysis: True, "conversation"),
    "preferences": Page("Preferences", lambda analysis: True, "pair"),
    "turns": Page("Turns", _has_rated_turns, "conversation"),
    "metrics": Page("Metrics", lambda analysis: "measuring" in features.used_by(analysis.study)),
    "self": Page("Self-ratings", _has_seekers_and_observers, "conversation"),
}


@uses_gold_set
def results(request: HttpRequest, study: Study) -> HttpResponse:
    """Go to Preferences or Compare groups, or to Metrics if there are only measurements."""
    analysis = Choices.of(request).analysis(study)
    has_only_metrics = not analysis.active_raters and study.metrics.exists()
    first = "preferences" if study.has_pairs else "compare-groups"
    return redirect("admin:tab", study.slug, "metrics" if has_only_metrics else first)


@report_page("reports/results", is_live=True)
def tab(request: HttpRequest, choices: Choices, analysis: Analysis, name: str) -> Context:
    study = analysis.study
    if study.has_pairs:
        # Links from other pages, such as a sample's, lead to Compare groups in any study.
        name = "preferences" if name == "compare-groups" else name
        choices.field, choices.outcome, choices.shared_contexts = "", "", False
    pages = {key: one for key, one in PAGES.items() if one.only_for in ("", study.item_word)}
    if name not in pages:
        raise Http404
    # A chosen field, sample or dimension may have been renamed or removed since the page opened.
    is_comparing = name in ("compare-groups", "preferences")
    notices = compare_groups.drop_unknown_choices(choices, analysis) if is_comparing else []
    analysis = choices.applied_to(analysis)
    shown = usual = replace(choices, rater="").narrowed(analysis)
    if choices.rater:
        try:
            shown = choices.narrowed(analysis)
        except Refusal:
            notices.append(f"There is no rater {quoted(choices.rater)}. This shows all raters.")
        choices.rater = shown.only[0].name if shown.are_named and shown.only else ""
    content = _content(name, choices, shown)
    if is_comparing or name == "metrics":
        said = [caution for card in content["cards"] for caution in card.sentences.cautions]
        failures = GeneratedReply.objects.failures_in(analysis.study)
        notices += [f"{text}." for text in failures.values() if f"{text}." not in said]
    has_ratings = bool(analysis.active_raters or choices.rater or name == "metrics")
    raters = list(dict.fromkeys([*(usual.only or ()), *(shown.only or ())]))
    if study.has_pairs and name == "metrics":  # No preference is shown beside a metric.
        raters = []
    tags = choices.unit and f"By {choices.unit}", "Shared contexts" * choices.shared_contexts
    return {
        "controls": {
            "pages": "admin/reports/results_pages.html",
            "form": has_ratings,
            "fields": "admin/reports/results_controls.html",
            "options": is_comparing
            and content["comparing"]["has_options"]
            and "admin/reports/results_options.html",
            "options_tag": ", ".join(filter(None, tags)),
        },
        "has_ratings": has_ratings,
        "tab_name": name,
        "tab": PAGES[name],
        "pages": {key: one for key, one in pages.items() if key == name or one.applies(analysis)},
        "notices": notices,
        "options": {"rater": choices.rater},
        "raters": raters if len(raters) > 1 or choices.rater else [],
        "statement": statement(shown),
    } | content


def _content(name: str, choices: Choices, analysis: Analysis) -> Context:
    if name == "compare-groups":
        return compare_groups.context_of(choices, analysis)
    if name == "preferences":
        return preferences.context_of(choices, analysis)
    if name == "metrics":
        counts = {"without_system": without_system(analysis), "unmeasured": unmeasured(analysis)}
        return {"cards": result_cards.of_metrics(analysis)} | counts
    cards = result_cards.of_turns if name == "turns" else result_cards.of_self_ratings
    return {"cards": cards(analysis)}
