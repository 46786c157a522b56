"""The page behind a cell of a heat map: two raters' confusion matrix, and their conversations."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page
from frameworks.models import GOLD
from frameworks.reports.agreement.disagreements import conversations_in, squares
from frameworks.reports.agreement.pairs import pair_row
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare
from frameworks.reports.data.conversation_ratings import review
from frameworks.reports.output.display import statement
from frameworks.studies import raters

_PAGE_SIZE = 5


@report_page("reports/confusion_matrix")
def cell(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    """Show the confusion matrix of two raters, or of gold and a rater, on one dimension."""
    study, first_name = analysis.study, request.GET.get("a", GOLD)
    first = None if first_name == GOLD else raters.named(study, [first_name])[0]
    second = raters.named(study, [request.GET.get("b", "")])[0]
    dimension = analysis.dimension(request.GET.get("dimension", ""), request.GET.get("level", ""))
    if dimension is None:
        raise Http404
    comparison = compare(analysis, first, second, dimension)
    points = {str(point): point for point, _ in dimension.points}
    row, column = (points.get(request.GET.get(name, "")) for name in ("row", "column"))
    square = None if row is None or column is None else (row, column)
    left_out = second if first is None and second in analysis.members else None
    compared = [first, second] if first else [*analysis.members, second]
    in_square = conversations_in(*analysis.sides(first, second, dimension), square)
    page = Paginator(in_square, _PAGE_SIZE).get_page(request.GET.get("page"))
    found = study.conversations.in_bulk(list(page))
    return {
        "controls": {"nav": True},
        "left_out": left_out,
        "is_against_gold": first is None and analysis.gold_set,
        "dimension": dimension,
        "figures": pair_row(analysis, dimension, (first, second), comparison),
        "f1": comparison.f1,
        "squares": squares(comparison.paired, dimension),
        "square": square,
        "statement": statement(analysis),
        "page": page,
        "reviews": [
            review(
                found[pk], analysis.gold_set, dimension, gold_without=left_out, quoted_by=compared
            )
            for pk in page
            if pk in found
        ],
    }
