"""Writes the whole report as one HTML file, which needs no network and quotes no conversation."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from frameworks import progress
from frameworks.refusal import Refusal
from frameworks.reports.agreement import heatmap
from frameworks.reports.agreement.verdicts import verdict_sentences
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts
from frameworks.reports.output.display import display, statement
from frameworks.reports.output.methods import methods
from frameworks.reports.output.sections import ESTIMATED, TABS
from frameworks.reports.results.finding import finding_of, sentences_on, with_usual_field
from frameworks.reports.tables import TABLES

# These tables are too long for the HTML report, which shows only their charts. The tables
# themselves can be downloaded separately.
_CHART_ONLY = ("distributions", "correlations", "gold", "course")


def document(analyses: Sequence[Analysis]) -> Iterator[bytes]:
    folder = settings.ASSETS_DIR / "static" / "css"
    context = {
        "studies": [_chapter(analysis) for analysis in analyses],
        "css": "".join(
            (folder / f"{name}.css").read_text("utf-8") for name in ("attune", "admin", "reports")
        ),
        "now": timezone.now(),
    }
    yield render_to_string("reports/html_report.html", context).encode()


def _chapter(whole: Analysis) -> dict[str, Any]:
    """Return the template's context for one study."""
    shown, hidden = heatmap.shown_and_hidden(whole)
    analysis = replace(whole, only=shown, are_named=False)
    has_study = analysis.study.pk is not None
    compared = with_usual_field(whole if whole.are_named else analysis) if has_study else analysis
    computed, tabs = {}, []
    for done, tab in enumerate(TABS.values(), 1):
        sections = []
        for table in (TABLES[name] for name in tab.tables):
            if table.needs_study and not has_study:
                continue
            if table.name == "rounds" and not tab.applies(analysis):
                continue
            own = compared if table.name in ESTIMATED else analysis
            is_charted = table.name in charts.CHARTS
            if rows := list(table.all_rows(own) if is_charted else table.rows([own])):
                computed[table.name] = rows
                found = display(table, [] if table.name in _CHART_ONLY else rows, [own])
                has_chart = is_charted and table.name not in ESTIMATED
                sections.append((found, _chart(table.name, own) if has_chart else ""))
        tabs.append((tab, sections))
        progress.report(analysis.study.slug, done, len(TABS))
    finding = finding_of(compared) if has_study else None
    return {
        "analysis": analysis,
        "statement": statement(analysis),
        "methods": methods(analysis, computed, compared if finding else None),
        "sentences": finding and sentences_on(finding),
        "charts": finding and [_chart(name, finding.charted) for name in finding.charts],
        "verdicts": verdict_sentences(analysis, shown),
        "hidden": len(hidden),
        "tabs": [(tab, sections) for tab, sections in tabs if sections],
    }


def _chart(name: str, analysis: Analysis) -> str:
    """Return the chart as SVG in base 64, or an empty string if there is nothing to draw."""
    try:
        return base64.b64encode(charts.draw(name, [analysis], "svg")).decode()
    except Refusal:
        return ""
