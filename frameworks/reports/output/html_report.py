"""Writes the report for a co-author, as one HTML file.

It has the main table, the verdicts, each page's sentence and figure, and the methods. It needs no
network, and quotes no conversation.
"""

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
from frameworks.reports.agreement.headline import headline
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts, reported
from frameworks.reports.output.finding_table import finding_table
from frameworks.reports.output.methods import methods
from frameworks.reports.output.preference_table import preference_table
from frameworks.reports.output.shapes import shaped
from frameworks.reports.results.finding import Finding
from frameworks.reports.results.finding_sentences import sentences_on
from frameworks.reports.results.preference_sentences import sentences_on_preference
from frameworks.reports.tables import TABLES

Context = dict[str, Any]

_STYLES = ("attune", "admin", "reports", "heat_map", "results", "document")


def document(analyses: Sequence[Analysis]) -> Iterator[bytes]:
    # The sentences and the methods speak of kappa, so the table shows it too.
    analyses = [replace(analysis, measure="kappa") for analysis in analyses]
    chapters = []
    for analysis in analyses:
        chapters.append(_chapter(analysis))
        progress.report(analysis.study.slug, len(chapters), len(analyses))
    folder = settings.ASSETS_DIR / "static" / "css"
    context = {
        "chapters": chapters,
        "spread_table": TABLES["spread"],
        "main_table": _chart("summary", analyses, screen=""),
        "css": "".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES),
        "now": timezone.now(),
    }
    yield render_to_string("reports/html_report.html", context).encode()


def _chapter(whole: Analysis) -> Context:
    """Return the template's context for one study."""
    analysis = heatmap.without_hidden(whole)
    found, finding = heatmap.heat_map(whole), reported.finding(analysis)
    has_rivals = found.with_gold and len(analysis.members) > 1
    return {
        "analysis": analysis,
        "headline": headline(found),
        "among": heatmap.grids(whole, found.among),
        "with_gold": heatmap.grids(whole, found.with_gold),
        "verdicts": reported.verdicts(analysis),
        "held_out": reported.verdicts(reported.on_gold_set_aside(analysis)),
        "spread": has_rivals and _chart("spread", [analysis]),
        "finding": _finding(finding) if finding else _preference(analysis),
        "leads": [_lead(analysis, *lead) for lead in reported.leads(analysis).items()],
        "methods": methods(whole),
    }


def _finding(finding: Finding) -> Context:
    return {
        "sentences": sentences_on(finding),
        "chart": _chart(finding.chart, [finding.charted]),
        "table": finding_table(finding),
    }


def _preference(analysis: Analysis) -> Context | None:
    if not (lead := reported.preference(analysis)):
        return None
    return {
        "sentences": sentences_on_preference(lead),
        "chart": _chart("preferences", [analysis]),
        "table": preference_table(lead),
    }


def _lead(analysis: Analysis, name: str, sentence: str) -> Context:
    """Return a page's sentence with its chart, or with its table if that is a grid of metrics."""
    table = TABLES[name]
    return {
        "sentence": sentence,
        "title": table.title,
        "chart": name in charts.CHARTS and _chart(name, [analysis]),
        "display": table.across and shaped(table, table.all_rows(analysis), analysis),
    }


def _chart(name: str, analyses: Sequence[Analysis], screen: str = "tablet") -> str:
    """Return the chart as SVG in base 64, or an empty string if there is nothing to draw."""
    try:
        return base64.b64encode(charts.draw(name, analyses, "svg", screen=screen)).decode()
    except Refusal:
        return ""
