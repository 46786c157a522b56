"""The page behind a cell of a heat map: two raters' confusion matrix, and what they rated."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest

from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page
from frameworks.models import GOLD, Conversation, Rater
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.agreement.confusion import Confusion
from frameworks.reports.agreement.pairs import pair_row
from frameworks.reports.data.analysis import Analysis, Pair
from frameworks.reports.data.comparison import compare
from frameworks.reports.data.conversation_ratings import TURNS_BEFORE, review
from frameworks.reports.data.gold import picks
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.output.display import statement
from frameworks.studies import raters
from frameworks.studies.winners import BY_ORDER, Names

_CONVERSATIONS_A_PAGE, _EXCERPTS_A_PAGE = 5, 10
_MOST_MIX_UPS = 3  # If more pairs of options than this share the first place, none is named.


class Excerpt(NamedTuple):
    """A rated turn with the turns before it, or the opening of a conversation rated as a whole."""

    conversation: Conversation
    turn: int
    turns: list[tuple[int, dict[str, str]]]  # each with its number
    answers: list[tuple[str, str]]  # the two sides' names and answers, in words
    votes: list[tuple[str, str]]  # the same for the members whose answers gave gold


@report_page("reports/confusion_matrix")
def cell(request: HttpRequest, choices: Choices, analysis: Analysis) -> Context:
    """Show the confusion matrix of two raters, or of gold and a rater, on one dimension.

    `?row=&column=` lists the items in one square, and `&either` adds the mirrored square.
    """
    study, first_name = analysis.study, request.GET.get("a", GOLD)
    first = None if first_name == GOLD else raters.named(study, [first_name])[0]
    second = raters.named(study, [request.GET.get("b", "")])[0]
    dimension = analysis.dimension(request.GET.get("dimension", ""), request.GET.get("level", ""))
    if dimension is None or dimension.option:
        raise Http404
    comparison = compare(analysis, first, second, dimension)
    names = None
    if dimension.is_preference:
        names = analysis.snapshot.facts.once("names", partial(Names.throughout, study)) or BY_ORDER
    matrix = Confusion(dimension, *analysis.sides(first, second, dimension), names)
    options = {option.key: option for option in matrix.options}
    row, column = (options.get(request.GET.get(name, "")) for name in ("row", "column"))
    chosen = [(row, column)] if row and column else []
    if "either" in request.GET:
        chosen += [(b, a) for a, b in chosen if a != b]
    items = matrix.items_in(chosen) if chosen else matrix.every_item
    mix_ups = matrix.mix_ups if len(matrix.mix_ups) <= _MOST_MIX_UPS else []
    left_out = second if first is None and second in analysis.members else None
    context: Context = {
        "controls": {"nav": True},
        "left_out": left_out,
        "is_against_gold": first is None and analysis.gold_set,
        "dimension": dimension,
        "is_scale": dimension.has_mean and not names,
        "is_by_order": names is BY_ORDER,
        "noun": "turn" if dimension.is_of_turns else study.item_word,
        "figures": pair_row(analysis, dimension, (first, second), comparison),
        "f1": comparison.f1,
        "matrix": matrix,
        "mix_ups": mix_ups,
        "squares": matrix.squares(mix_ups),
        "chosen": chosen,
        "by_option": _by_option(analysis, (first, second), dimension),
        "statement": statement(analysis),
    }
    # Coded transcripts can be an hour long, so a study with categories shows only excerpts.
    if analysis.categories:
        page = Paginator(items.tolist(), _EXCERPTS_A_PAGE).get_page(request.GET.get("page"))
        excerpts = _excerpts(analysis, (first, second), dimension, list(page))
        return context | {"page": page, "excerpts": excerpts, "has_excerpts": True}
    pks = list(dict.fromkeys((items // ITEM_BASE).tolist()))
    page = Paginator(pks, _CONVERSATIONS_A_PAGE).get_page(request.GET.get("page"))
    found = study.conversations.select_related("first", "second").in_bulk(list(page))
    compared = [first, second] if first else [*analysis.members, second]
    reviews = [
        review(found[pk], analysis.gold_set, dimension, gold_without=left_out, quoted_by=compared)
        for pk in page
        if pk in found
    ]
    return context | {"page": page, "reviews": reviews}


def _by_option(analysis: Analysis, pair: Pair, dimension: AtLevel) -> list[Context]:
    """Give the kappa of each option that either side used, and how often each side gave it."""
    sides, found = analysis.sides(*pair, dimension), []
    for option in dimension.each_option:
        a, b = (picks(analysis.snapshot, side, option) for side in sides)
        shares = [float(own.values.mean()) for own in a.shared_with(b) if len(own)]
        if any(shares):
            kappa = compare(analysis, *pair, option).kappa
            found.append({"label": option.option_label, "kappa": kappa, "shares": shares})
    return found


def _excerpts(
    analysis: Analysis, pair: Pair, dimension: AtLevel, items: Sequence[int]
) -> list[Excerpt]:
    (first, second), wanted, answers = pair, np.array(items, np.int64), dimension.answers

    def in_words(values: np.ndarray) -> list[str]:
        return ["" if np.isnan(one) else answers.in_words(one) for one in values.tolist()]

    a, b = (in_words(side.decided.at(wanted)) for side in analysis.sides(*pair, dimension))
    members: list[Rater] = [] if first else [one for one in analysis.members if one != second]
    votes = {m.name: in_words(analysis.stored(m, dimension).at(wanted)) for m in members}
    conversations = analysis.study.conversations.in_bulk({item // ITEM_BASE for item in items})
    found = []
    for at, item in enumerate(items):
        pk, turn = divmod(item, ITEM_BASE)
        if conversation := conversations.get(pk):
            start = max(turn - 1 - TURNS_BEFORE, 0)
            turns = list(enumerate(conversation.turns[start : turn or TURNS_BEFORE + 1], start + 1))
            sides = [(first.name if first else GOLD, a[at] or "a tie"), (second.name, b[at])]
            own = [(name, words[at]) for name, words in votes.items() if words[at]]
            found.append(Excerpt(conversation, turn, turns, sides, own))
    return found
