"""The Rounds page: did the panel agree better after the codebook was improved?"""

from django.http import HttpRequest

from frameworks.admin.access import rights_in
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page, section
from frameworks.admin.reports.tags import shade
from frameworks.reports.agreement.heatmap import without_hidden
from frameworks.reports.agreement.rounds import change_sentence
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.display import statement
from frameworks.reports.output.shapes import Shape
from frameworks.reports.tables import TABLES

_ROUNDS = Shape(
    "dimension",
    "change p_adjusted",
    across="round",
    figure="alpha",
    labels={"round": "Round {}", "change": "Latest change"},
    tone=lambda row: shade(row["alpha"]),
)
_RETEST = Shape("rater", across="dimension", figure="kappa", tone=lambda row: shade(row["kappa"]))


@report_page("reports/rounds", is_live=True)
def rounds(request: HttpRequest, choices: Choices, whole: Analysis) -> Context:
    analysis = without_hidden(whole)
    study, rights = analysis.study, rights_in(request)
    context: Context = {
        "controls": {"nav": True},
        "lead": change_sentence(analysis),
        "earlier": [(n, one) for n, one in enumerate(study.rounds[:-1], 1) if rights.may_read(one)],
    }
    if not study.previous_round_id or TABLES["rounds"].why_withheld(analysis):
        return context
    has_alpha = any(row["alpha"] is not None for row in TABLES["rounds"].all_rows(analysis))
    retest = section(analysis, "retest", _RETEST)
    has_retest = bool(retest["display"].lines)
    return context | {
        "controls": {"nav": True, "form": True, "spacing": has_retest},
        "section": has_alpha and section(analysis, "rounds", _ROUNDS, has_chart=True),
        "retest": has_retest and retest,
        "statement": statement(analysis),
    }
