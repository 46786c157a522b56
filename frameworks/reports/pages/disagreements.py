"""From a number to the text: a cell's confusion matrix, and conversations by disagreement."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from frameworks.models import GOLD, Dimension, Rater, Study
from frameworks.reports.display import statement
from frameworks.reports.pages.choices import opened
from frameworks.reports.pages.gold_choice import uses_gold_set
from frameworks.reports.pages.live import Context
from frameworks.reports.tables import TABLES
from frameworks.studies import raters

if TYPE_CHECKING:
    from frameworks.reports.analysis import Analysis

_AT_A_TIME = 5


@uses_gold_set
def cell(request: HttpRequest, study: Study) -> HttpResponse:
    from frameworks.reports.confusion_matrix import conversations_in, squares
    from frameworks.reports.tables.pairs import pair_row

    _, analysis, context = opened(request, study)
    first, second = request.GET.get("a", GOLD), request.GET.get("b", "")
    pair = (
        None if first == GOLD else raters.named(study, [first])[0],
        raters.named(study, [second])[0],
    )
    dimension = analysis.dimension(request.GET.get("dimension", ""), request.GET.get("level", ""))
    if dimension is None:
        raise Http404
    comparison = analysis.compare(*pair, dimension)
    points = {str(point): point for point, _ in dimension.points}
    row, column = (points.get(request.GET.get(name, "")) for name in ("row", "column"))
    square = None if row is None or column is None else (row, column)
    left_out = pair[1] if pair[0] is None and pair[1] in analysis.members else None
    context |= {
        "left_out": left_out,
        "is_against_gold": pair[0] is None and analysis.gold_set,
        "dimension": dimension,
        "figures": pair_row(analysis, dimension, pair, comparison),
        "f1": comparison.f1,
        "squares": squares(comparison.paired, dimension),
        "square": square,
        "statement": statement(analysis),
    }
    found = conversations_in(*analysis.sides(*pair, dimension), square)
    return render(
        request,
        "reports/confusion_matrix.html",
        context | _reviews(request, analysis, found, dimension, left_out),
    )


@uses_gold_set
def disagreements(request: HttpRequest, study: Study) -> HttpResponse:
    from frameworks.reports.tables.disagreement import ranking

    choices, whole, context = opened(request, study)
    dimension = whole.dimension(choices.dimension)
    analysis = replace(
        whole,
        among=(choices.among or "panel") if len(whole.members) > 1 else "all",
        ranked_on=dimension.name if dimension else "",
    )
    ranked = ranking(analysis)
    context |= _reviews(request, analysis, ranked.index.tolist(), dimension)
    context |= {
        "tab_name": "disagreements",
        "table": TABLES["disagreement"],
        "analysis": analysis,
        "options": {
            "among": analysis.among,
            "dimension": analysis.ranked_on,
            "order": analysis.order,
        },
        "dimension": dimension,
        "rows": [(one, ranked.loc[one.conversation.pk].to_dict()) for one in context["reviews"]],
        "statement": statement(analysis),
    }
    return render(request, "reports/disagreements.html", context)


def _reviews(
    request: HttpRequest,
    analysis: "Analysis",
    numbers: Sequence[int],
    about: Dimension | None,
    scored: Rater | None = None,
) -> Context:
    from frameworks.reports.conversation_ratings import review

    page = Paginator(numbers, _AT_A_TIME).get_page(request.GET.get("page"))
    found, gold_set = analysis.study.conversations.in_bulk(list(page)), analysis.gold_set
    return {
        "page": page,
        "reviews": [review(found[pk], gold_set, about, scored) for pk in page if pk in found],
    }
