"""The page that says how many raters and conversations a study needs, from its ratings so far."""

from dataclasses import replace

from django.http import HttpRequest

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page, table_sections
from frameworks.refusal import Refusal
from frameworks.reports.agreement.planning import basis_of, recommendation
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import GOALS
from frameworks.reports.tables import TABLES


@report_page("settings/plan")
def plan(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    table = TABLES["plan"]
    has_scales = bool(analysis.scales) and not analysis.study.has_pairs
    if not (has_scales and (basis := basis_of(analysis.only_scales))):
        return {"empty": table.why_empty(analysis), "is_for_scales": not has_scales}
    goal = choices.goal or "verdict"
    dimensions = {one.name: one for one in basis.pilots if one in analysis.dimensions}
    preferred = choices.dimension, analysis.study.primary_dimension, *dimensions
    name = next((one for one in preferred if one in dimensions), "")
    analysis = replace(analysis, goal=goal, only_dimension=name)
    typed = {
        one: _as_typed(getattr(choices, one)) for one in ("hourly_rate", "difference", "minutes")
    }
    options = {"goal": goal, "dimension": name, **typed}
    context = {"goals": GOALS, "basis": basis, "dimensions": dimensions, "options": options}
    try:
        rows = table.all_rows(analysis)
    except Refusal as refusal:
        return context | {"sentence": str(refusal)}
    objection = basis.objection(None if goal == "verdict" else dimensions.get(name))
    sentence = f"{objection}." if objection else recommendation(goal, rows, analysis.difference)
    notes = [note for note in rows[-1]["note"][1:] if note != objection]
    return context | {
        "sentence": sentence,
        "notes": notes,
        "left_out": table.left_out(analysis),
        "sections": table_sections(analysis, ["plan"]),
    }


def _as_typed(number: float | None) -> str:
    """Write a number for an input field, with no exponent and no trailing zeros."""
    return "" if number is None else f"{number:.9f}".rstrip("0").rstrip(".")
