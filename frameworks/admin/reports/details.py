"""The Details page: a list of folded questions, of which only the open ones are calculated.

The address says which are open, as `?open=pairs&open=groups`. `topics` has the questions.
"""

from django.http import HttpRequest

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page
from frameworks.admin.reports.topic_sections import Reader
from frameworks.admin.reports.topics import TOPICS, charts_to_download
from frameworks.reports.agreement.heatmap import without_hidden
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import statement
from frameworks.reports.tables import TABLES

# The last entry lists these for download, whether or not a question above shows them.
_FOR_DOWNLOAD = (
    *("gold", "pairs", "f1", "spread", "groups", "framework", "ranking"),
    *("verdicts", "dimension_verdicts", "alt_test"),
    *("distributions", "profiles", "over_time", "correlations", "redundancy"),
)


@report_page("reports/details", is_live=True)
def details(request: HttpRequest, choices: Choices, whole: Analysis) -> Context:
    if not whole.active_raters:
        return {"controls": {}}
    analysis, opened = without_hidden(whole), request.GET.getlist("open")
    entries: list[Context] = []
    for name, topic in TOPICS.items():
        if topic.applies(analysis):
            entry = {"name": name, "topic": topic.worded_for(analysis), "is_open": name in opened}
            if name in opened:
                reader = Reader(request, analysis, name)
                entry |= {"sections": topic.show(analysis, reader), "selects": reader.selects}
            entries.append(entry)
    files = []
    if "files" in opened:
        is_drawn = charts_to_download(analysis)
        for table in (TABLES[name] for name in _FOR_DOWNLOAD):
            has_rows = analysis.scales or not table.is_for_scales
            if (
                has_rows
                and not table.why_not_for(analysis)
                and (analysis.members or not table.needs_gold)
            ):
                files.append((table, is_drawn.get(table.name)))
    return {
        "controls": {
            "nav": True,
            "form": True,
            "fields": "admin/reports/details_open.html",
            "spacing": any(entry["topic"].has_kappa for entry in entries),
        },
        "opened": opened,
        "entries": entries,
        "files": files,
        "hidden": len(analysis.active_raters) - len(analysis.only or ()),
        "statement": statement(analysis) if opened else "",
    }
