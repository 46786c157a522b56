"""The tabs of tables and charts, and a rater's own page."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from frameworks.models import Status, Study
from frameworks.refusal import Refusal
from frameworks.reports.charts import CHARTS
from frameworks.reports.display import display, statement
from frameworks.reports.pages.choices import opened
from frameworks.reports.pages.live import Context, Controls, live
from frameworks.reports.sections import TABS
from frameworks.reports.tables import TABLES
from frameworks.wording import quoted

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

_MOST_LINES = 300


@live("tab")
def tab(request: HttpRequest, study: Study, name: str) -> Context:
    from frameworks.reports.tables.covariates import comparable_fields

    if name not in TABS:
        raise Http404
    choices, analysis, context = opened(request, study)
    fields = comparable_fields(analysis) if "differences" in TABS[name].tables else []
    # A rater or field can be renamed or removed while a page that chose it is open.
    notices = []
    if choices.field and choices.field not in fields:
        notices.append(f"Ratings cannot be compared by {quoted(choices.field)}, so it is not used.")
        choices.field = ""
    usual = replace(choices, rater="").narrowed(analysis)
    try:
        narrowed = choices.narrowed(analysis)
    except Refusal:
        notices.append(f"There is no rater {quoted(choices.rater)}. This shows all raters.")
        choices.rater, narrowed = "", usual
    if choices.rater and narrowed.only:
        choices.rater = narrowed.only[0].name
    return context | {
        "controls": Controls(nav=True),
        "tab_name": name,
        "tab": TABS[name],
        "notices": notices,
        "options": {"rater": choices.rater, "field": choices.field},
        "sections": _sections(replace(narrowed, field=choices.field), TABS[name].tables),
        "statement": statement(narrowed),
        "raters": list(dict.fromkeys([*(usual.only or ()), *(narrowed.only or ())])),
        "fields": fields,
        "folded": len(analysis.active_raters) - len(narrowed.only or ()),
    }


@live("rater")
def rater(request: HttpRequest, study: Study, pk: int) -> Context:
    from frameworks.reports.analysis import why_uncounted
    from frameworks.reports.largest_misses import largest_misses, time_spent
    from frameworks.reports.verdict_sentences import verdict_sentences

    who = get_object_or_404(study.raters, pk=pk)
    _, whole, context = opened(request, study)
    analysis = replace(whole, only=[who])
    tables = ["dimension_verdicts", "profiles", "over_time"] + ["alt_test"] * (
        who not in analysis.members
    )
    return context | {
        "controls": Controls(form=bool(analysis.gold_set)),
        "options": {"rater": who.name},
        "rater": who,
        "uncounted": why_uncounted(who),
        "verdicts": verdict_sentences(analysis, [who]),
        "sections": _sections(analysis, tables if analysis.members else ()),
        "misses": largest_misses(analysis, who),
        "time": time_spent(who),
        "skipped": who.submissions.filter(status=Status.SKIPPED).count(),
        "conversations": len(analysis.conversations_of(who)),
        "caution": analysis.note_on(who, analysis.dimensions).split("; ")[not who.is_counted :],
        "statement": statement(analysis),
    }


def _sections(analysis: "Analysis", names: Iterable[str]) -> list[Context]:
    sections = []
    for table in (TABLES[name] for name in names):
        rows = list(islice(table.rows([analysis]), _MOST_LINES + 1))
        sections.append(
            {
                "table": table,
                "display": display(table, rows[:_MOST_LINES], [analysis]),
                "is_cut": len(rows) > _MOST_LINES,
                "has_chart": table.name in CHARTS,
                "has_matrix": table.name in ("gold", "pairs", "f1"),
            }
        )
    return sections
