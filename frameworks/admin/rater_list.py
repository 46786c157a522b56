"""The rows of the Raters page. Figures are computed only for the page of raters on show."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.http import QueryDict

from frameworks.models import Invitation, Qualification, Rater, Status, Study
from frameworks.rating import assignment, next_conversation
from frameworks.studies import gold_sets

if TYPE_CHECKING:
    from frameworks.reports.rater_quality import RaterQuality

_WAITING = Q(qualification__in=[Qualification.PENDING, Qualification.UNDECIDED])
VIEWS = {"": "All", "flagged": "Flagged", "waiting": "Waiting", "uncounted": "Not counted"}


def rater_list_context(study: Study, query: QueryDict) -> dict[str, Any]:
    everyone = study.raters.annotate(
        is_invited=Exists(Invitation.objects.filter(rater=OuterRef("pk")))
    ).order_by("-is_invited", "pk")
    if not everyone.exists():
        return {}
    # NumPy loads here, so that starting and rating never pay for it.
    from frameworks.reports.analysis import Analysis
    from frameworks.reports.rater_quality import RaterQuality

    analysis = Analysis.of(study, gold_sets.chosen(study))
    # A rater who joins after this has no place in the analysis.
    known = max(rater.pk for rater in (*analysis.raters, *analysis.uncounted))
    view, name = query.get("show", ""), query.get("name", "").replace("\0", "").strip()
    view = view if view in VIEWS else ""
    waiting = everyone.filter(_WAITING, excluded_at=None, withdrawn_at=None, erased_at=None)
    listed: QuerySet[Rater] = {
        "waiting": waiting.order_by("-qualification", "pk"),  # Those to decide on come first.
        "uncounted": everyone.exclude(pk__in=study.raters.counted()),
    }.get(view, everyone)
    chosen = list(listed.filter(name__icontains=name, pk__lte=known))
    if view == "flagged":
        quality = RaterQuality(analysis, chosen)
        chosen = [rater for rater in chosen if quality.flags(rater)]

    page = Paginator(chosen, 25).get_page(query.get("page"))
    place = {rater.pk: at for at, rater in enumerate(page)}
    detailed = (
        study.raters.filter(pk__in=place)
        .annotate(
            submitted=Count("submissions", filter=Q(submissions__status=Status.SUBMITTED)),
            skipped=Count("submissions", filter=Q(submissions__status=Status.SKIPPED)),
            seconds=Sum("submissions__seconds"),
        )
        .select_related("user", "pool", "participant")
        .prefetch_related("invitations", "gold_sets", "consents", "results")
    )
    raters = sorted(detailed, key=lambda rater: place[rater.pk])
    quality, panel = RaterQuality(analysis, raters), set(analysis.members)
    return {
        "page": page,
        "rows": [_row(rater, quality, panel) for rater in raters],
        "views": VIEWS.items(),
        "view": view,
        "name": name,
        "undecided": waiting.filter(qualification=Qualification.UNDECIDED).count(),
        "cautions": replace(analysis, only=raters).gold_overlap_warnings,
        "has_gold": bool(panel),
        "gold_set": analysis.gold_set,
        "has_consent": study.consent or any(rater.consents.all() for rater in raters),
        "has_qualification": study.qualification_size or any(r.qualification for r in raters),
    }


def _row(rater: Rater, quality: "RaterQuality", panel: set[Rater]) -> dict[str, Any]:
    consents, results = list(rater.consents.all()), list(rater.results.all())
    link = max(rater.invitations.all(), key=lambda invitation: invitation.pk, default=None)
    rates_here = bool(link or rater.user_id or rater.started_at)
    can_go_on = rates_here and next_conversation.may_rate(rater) and not rater.erased_at
    is_shared = rater.study.raters_each is not None
    return {
        "rater": rater,
        "link": link,
        "rates_here": rates_here,
        # Counting the free places for each of a page's raters would take seconds.
        "progress": next_conversation.progress_of(rater) if can_go_on and not is_shared else None,
        "allowance": assignment.allowance(rater) if can_go_on and is_shared else None,
        "pace": quality.pace(rater),
        "agreement": quality.agreement(rater),
        "is_member": rater in panel,
        "consent": consents[-1] if consents else None,
        "scored": next((result for result in reversed(results) if not result.is_override), None),
        "is_override": bool(results and results[-1].is_override),
        "flags": quality.flags(rater),
    }
