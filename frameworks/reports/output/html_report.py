"""Writes the report for a co-author: one HTML file that needs no network and quotes no conversation.

It has the main table, the verdicts, each page's sentence and chart, and the methods.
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
from frameworks.reports.agreement.verdicts import verdict_sentences
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import charts
from frameworks.reports.output.methods import methods
from frameworks.reports.output.methods.statistics import reported_finding
from frameworks.reports.results.finding import sentences_on

_STYLES = ("attune", "admin", "reports", "heat_map", "results")


def document(analyses: Sequence[Analysis]) -> Iterator[bytes]:
    folder = settings.ASSETS_DIR / "static" / "css"
    chapters = []
    for analysis in analyses:
        chapters.append(_chapter(replace(analysis, measure="kappa")))
        progress.report(analysis.study.slug, len(chapters), len(analyses))
    context = {
        "studies": chapters,
        "css": "".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES),
        "now": timezone.now(),
    }
    yield render_to_string("reports/html_report.html", context).encode()


def _chapter(whole: Analysis) -> dict[str, Any]:
    """Return the template's context for one study."""
    analysis, finding = heatmap.without_hidden(whole), reported_finding(whole)
    return {
        "analysis": analysis,
        "methods": methods(whole),
        "sentences": finding and sentences_on(finding),
        "charts": finding and [_chart(name, finding.charted) for name in finding.charts],
        "verdicts": verdict_sentences(analysis, analysis.only or ()),
    }


def _chart(name: str, analysis: Analysis) -> str:
    """Return the chart as SVG in base 64, or an empty string if there is nothing to draw."""
    try:
        return base64.b64encode(charts.draw(name, [analysis], "svg")).decode()
    except Refusal:
        return ""
