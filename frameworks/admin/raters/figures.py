"""One rater's page: how well they agree with gold or other raters, and where they differ."""

import statistics
from dataclasses import replace

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page, table_sections
from frameworks.admin.reports.topic_sections import SHAPES, profile_sections
from frameworks.models import Status
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.agreement import heatmap
from frameworks.reports.agreement.disagreements import largest_misses
from frameworks.reports.agreement.headline import headline
from frameworks.reports.agreement.verdicts import verdict_sentences
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.provenance import why_uncounted
from frameworks.reports.output.display import statement


@report_page("raters/figures", is_live=True)
def rater(request: HttpRequest, choices: Choices, whole: Analysis, pk: int) -> Context:
    who = get_object_or_404(whole.study.raters, pk=pk)
    analysis = replace(whole, only=[who], measure="kappa")
    found, verdicts = heatmap.heat_map_of(analysis, who), verdict_sentences(analysis, [who])
    lines = [line for line in found.lines if any(cell.n for cell in line.cells)]
    # A few long transcripts give a kappa. Beside it, leave out a verdict that says “too early”.
    are_long = any(
        not c.early and c.conversations < ENOUGH_CONVERSATIONS for line in lines for c in line.cells
    )
    least = ENOUGH_CONVERSATIONS if are_long else 1
    verdicts = [one for one in verdicts if one.verdict.n >= least]
    sections = []
    if verdicts:
        sections += _sections(analysis, "dimension_verdicts")
    if analysis.members and lines:
        sections += [*profile_sections(analysis, has_chart=True), *_sections(analysis, "over_time")]
    if verdicts and not verdicts[0].is_member:
        sections += _sections(analysis, "alt_test")
    timed = who.submissions.filter(status=Status.SUBMITTED, seconds__gt=0)
    seconds = [spent for spent in timed.values_list("seconds", flat=True) if spent]
    return {
        "controls": {"pages": "admin/raters/figures_head.html", "form": True, "spacing": lines},
        "options": {"rater": who.name},
        "rater": who,
        "uncounted": why_uncounted(who),
        "headline": lines and headline(found),
        "grids": heatmap.grids(analysis, lines),
        "verdicts": verdicts,
        "statement": statement(analysis),
        "sections": [section for section in sections if section["display"].lines],
        "misses": largest_misses(analysis, who),
        "time": seconds and {"total": sum(seconds), "median": statistics.median(seconds)},
        "skipped": who.submissions.filter(status=Status.SKIPPED).count(),
        "conversations": len(analysis.conversations_of(who)),
        # If the rater's ratings are not counted, the first note says so. Drop that note, because
        # "uncounted" above already shows the reason.
        "caution": analysis.notes_on(who, analysis.dimensions)[not who.is_counted :],
    }


def _sections(analysis: Analysis, name: str) -> list[Context]:
    return table_sections(analysis, {name: SHAPES[name]})
