"""Two pages that list the conversations behind an agreement figure.

One opens from a cell of the heat map. The other ranks conversations by disagreement.
"""

from collections.abc import Sequence
from dataclasses import replace

from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page
from frameworks.models import GOLD, Conversation, Study
from frameworks.reports.agreement.disagreements import conversations_in, ranking, squares
from frameworks.reports.agreement.pairs import pair_row
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.comparison import compare
from frameworks.reports.data.conversation_ratings import review
from frameworks.reports.output.display import statement
from frameworks.reports.tables import TABLES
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
    page, conversations = _page_of(request, study, in_square)
    return {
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
            review(one, analysis.gold_set, dimension, gold_without=left_out, quoted_by=compared)
            for one in conversations
        ],
    }


@report_page("reports/disagreements")
def disagreements(request: HttpRequest, choices: Choices, whole: Analysis) -> Context:
    """Rank the conversations by how much their raters disagree.

    The reader chooses whether to compare only the gold set's members (the panel) or all raters.
    """
    dimension = whole.dimension(choices.dimension)
    analysis = replace(
        whole,
        among=(choices.among or "panel") if len(whole.members) > 1 else "all",
        only_dimension=dimension.name if dimension else "",
    )
    ranked = ranking(analysis)
    page, conversations = _page_of(request, analysis.study, ranked.index.tolist())
    panel = analysis.members if analysis.among == "panel" else None
    rows = []
    for conversation in conversations:
        figures = ranked.loc[conversation.pk].to_dict()
        # Highlight the words that raters quoted as evidence for one dimension only. The quotes for
        # all dimensions together would cover nearly every sentence.
        about = dimension or analysis.dimension(figures["most_disputed"])
        found = review(conversation, analysis.gold_set, about, rated_by=panel, quoted_by=panel)
        rows.append((found, figures))
    return {
        "table": TABLES["disagreement"],
        "analysis": analysis,
        "options": {
            "among": analysis.among,
            "dimension": analysis.only_dimension,
            "order": analysis.order,
        },
        "dimension": dimension,
        "page": page,
        "rows": rows,
        "statement": statement(analysis),
    }


def _page_of(
    request: HttpRequest, study: Study, pks: Sequence[int]
) -> tuple["Page[int]", list[Conversation]]:
    page = Paginator(pks, _PAGE_SIZE).get_page(request.GET.get("page"))
    found = study.conversations.in_bulk(list(page))
    return page, [found[pk] for pk in page if pk in found]
