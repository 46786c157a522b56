"""The Disagreements page: the conversations on which raters differ most.

With a gold set, it also lists those that wait for adjudication, and those that have had it.
"""

from collections import Counter
from dataclasses import replace

import pandas as pd
from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest

from frameworks.admin.access import rights_in
from frameworks.admin.reports.choices import Choices
from frameworks.admin.reports.page import Context, report_page
from frameworks.models import Conversation, GoldSet, Rater
from frameworks.reliability.answers import ITEM_BASE
from frameworks.reports.agreement.adjudication import AdjudicationQueue
from frameworks.reports.agreement.disagreements import (
    Dispute,
    furthest_answers,
    opening_of,
    ranked_raters,
    ranking,
    reading_for,
)
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import raters_listed
from frameworks.reports.output.display import statement
from frameworks.wording import counted

_PAGE_SIZE = 20
_OPTIONS = "admin/reports/disagreements_options.html"


@report_page("reports/disagreements")
def disagreements(request: HttpRequest, choices: Choices, whole: Analysis) -> Context:
    """List conversations. `?show=` is empty for the ranking, or is `open` or `adjudicated`."""
    study, gold_set = whole.study, whole.gold_set
    waiting = AdjudicationQueue(whole) if gold_set else None
    show = request.GET.get("show", "")
    show = show if waiting and show in ("open", "adjudicated") else ""
    has_panel = len(whole.members) > 1
    dimension = None if show else whole.dimension(choices.dimension)
    analysis = replace(
        whole,
        among="panel" if show or (has_panel and choices.among != "all") else "all",
        only_dimension=dimension.name if dimension else "",
    )
    raters, context = ranked_raters(analysis), Context()
    if waiting and gold_set and show:
        pks = waiting.open if show == "open" else _latest_adjudicated(gold_set)
        what = "still to adjudicate" if show == "open" else "adjudicated"
        count = counted(len(pks), study.item_word) if pks else f"No {study.item_word}"
        context["lead"] = f"{count} {'are' if len(pks) > 1 else 'is'} {what}."
    else:
        ranked = ranking(analysis)
        pks = ranked.index.tolist()
        context["lead"], context["more"] = _sentences(analysis, raters, ranked)

    page = Paginator(pks, _PAGE_SIZE).get_page(request.GET.get("page"))
    shown = list(page)
    figures = waiting.figures(shown) if waiting else {}
    if not show:
        figures = {
            row.Index: {
                "disagreement": row.disagreement,
                "n": row.n,
                "furthest_apart": analysis.dimension(row.most_disputed),
                "open_items": figures.get(row.Index, {}).get("open_items"),
            }
            for row in ranked.loc[shown].itertuples()
        }
    disputed = {
        pk: d for pk, own in figures.items() if (d := dimension or own.get("furthest_apart"))
    }
    decided = _decisions(gold_set, shown)
    found = study.items.select_related("first", "second").in_bulk(shown)
    for pk, dispute in furthest_answers(analysis, raters, disputed, are_open=bool(show)).items():
        figures[pk] |= _described(dispute, found.get(pk) if analysis.categories else None)
    tied = (whole.gold.ties(one) // ITEM_BASE for one in whole.categories)
    ties = Counter(pk for own in tied for pk in own.tolist())
    for pk in figures:
        figures[pk]["ties"] = ties[pk]
        if study.has_pairs and pk in found:
            figures[pk]["text"] = opening_of(found[pk])
    is_ranked = not show and bool(pks or dimension or choices.among)
    has_outsiders = has_panel and set(whole.single_raters) != set(whole.members)
    tags = [
        *(["All raters"] if has_outsiders and analysis.among == "all" else []),
        *(["closest first"] if analysis.order == "lowest" else []),
    ]
    return context | {
        "controls": {
            "nav": True,
            "form": True,
            "fields": "admin/reports/disagreements_controls.html",
            "options": (is_ranked or has_outsiders) and not show and _OPTIONS,
            "options_tag": ", ".join(tags).capitalize(),
        },
        "analysis": analysis,
        "reading": reading_for(analysis.chosen_dimensions),
        "ties": ties.total(),
        "options": {
            "among": analysis.among,
            "dimension": analysis.only_dimension,
            "order": analysis.order,
        },
        "show": show,
        "dimension": dimension,
        "is_ranked": is_ranked,
        "has_outsiders": has_outsiders,
        "waiting": waiting,
        "may_adjudicate": gold_set and rights_in(request).may_manage(study) and study.is_open,
        "page": page,
        "rows": [(found[pk], figures.get(pk), decided.get(pk)) for pk in shown if pk in found],
        "statement": statement(analysis),
    }


def _described(dispute: Dispute, conversation: Conversation | None) -> Context:
    """Give a row its disputed answers, and the disputed turn's text if `conversation` is given."""
    found: Context = {"answers": dispute.answers, "answered": dispute.dimension}
    if dispute.dimension.is_preference or not dispute.dimension.has_mean:
        found["votes"] = Counter(value for _, value in dispute.answers).most_common()
    if conversation and 0 < dispute.turn <= len(conversation.turns):
        found |= {"turn": dispute.turn, "text": conversation.turns[dispute.turn - 1]["text"]}
    return found


def _sentences(analysis: Analysis, raters: list[Rater], ranked: pd.DataFrame) -> tuple[str, str]:
    """Return the ranking's headline, and a second sentence that may be empty."""
    is_panel = analysis.among == "panel"
    if ranked.empty:
        who = "members of the panel" if is_panel else "raters"
        return f"No two {who} have rated the same {analysis.study.item_word} yet.", ""
    who = "The panel’s members" if is_panel else "The raters"
    who = raters_listed(raters) if len(raters) == 2 else who
    on = f" on {analysis.chosen_dimensions[0].title}" if analysis.only_dimension else ""
    shared = counted(len(ranked), analysis.study.item_word)
    disputed = ranked["most_disputed"][ranked["disagreement"] > 0]
    if disputed.empty:
        return f"{who} give the same answers{on} in the {shared} that they share.", ""
    count = f"in {len(disputed):,} of {shared}"
    commonest = [analysis.dimension(name) for name in disputed.mode()]
    is_one = analysis.only_dimension or len(analysis.rated_dimensions) == 1
    if is_one or len(commonest) > 1 or not commonest[0]:
        return f"{who} differ{on} {count}.", ""
    lead = f"{who} are most often furthest apart on {commonest[0].title}."
    return lead, f"They differ on something {count}."


def _latest_adjudicated(gold_set: GoldSet) -> list[int]:
    """List the primary keys of the conversations with adjudicated gold, the latest first."""
    latest = gold_set.adjudications.current().values("conversation").annotate(last=Max("pk"))
    return list(latest.order_by("-last").values_list("conversation", flat=True))


def _decisions(gold_set: GoldSet | None, pks: list[int]) -> dict[int, Context]:
    """For each of these conversations that has adjudicated values, give their count and latest."""
    if gold_set is None:
        return {}
    current = gold_set.adjudications.current()
    totals = current.filter(conversation__in=pks).values_list("conversation").order_by()
    by_pk = {pk: rest for pk, *rest in totals.annotate(count=Count("pk"), last=Max("pk"))}
    latest = current.select_related("user").in_bulk([last for _, last in by_pk.values()])
    return {pk: {"count": n, "latest": latest.get(last)} for pk, (n, last) in by_pk.items()}
