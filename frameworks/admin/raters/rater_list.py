"""The rows of the Raters page. Figures are computed only for the page of raters on show.

A study's raters, and their invitations.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import invitations
from frameworks.admin.forms import Form, ModelForm
from frameworks.admin.team.invitation_links import show_invitation, shown_once
from frameworks.models import Invitation, Kind, Qualification, Rater, Status, Study
from frameworks.rating import assignment, next_conversation
from frameworks.studies import gold_sets, raters

if TYPE_CHECKING:
    from frameworks.reports.agreement.rater_quality import RaterQuality


_WAITING = Q(qualification__in=[Qualification.PENDING, Qualification.UNDECIDED])
VIEWS = {"": "All", "flagged": "Flagged", "waiting": "Waiting", "uncounted": "Not counted"}


def rater_list_context(study: Study, query: QueryDict) -> dict[str, Any]:
    everyone = study.raters.annotate(
        is_invited=Exists(Invitation.objects.filter(rater=OuterRef("pk")))
    ).order_by("-is_invited", "pk")
    if not everyone.exists():
        return {}
    # NumPy loads here, so that starting and rating never pay for it.
    from frameworks.reports.agreement.rater_quality import RaterQuality
    from frameworks.reports.data.analysis import Analysis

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


class InviteForm(Form):
    name = forms.CharField(max_length=150)
    kind = forms.ChoiceField(choices=[(k.value, k.label) for k in Kind if k != Kind.LLM])


class RaterForm(ModelForm):
    class Meta:
        model = Rater
        fields = ["name", "kind", "pooled"]
        labels = {"pooled": "Pooled: each value is the mean of several people"}
        help_texts = {"name": "Reports across studies match raters by name.", "pooled": ""}


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if name := request.POST.get("reissue"):
        return show_invitation(
            request, name, invitations.invite_rater(study, raters.named(study, [name])[0].name)
        )
    if name := request.POST.get("revoke"):
        invitations.revoke(rater=raters.named(study, [name])[0])
        messages.success(request, f"The link for {name} no longer works.")
        return redirect(request.path)
    form = InviteForm(request, suggested={"kind": Kind.SELF} if study.has_chats else None)
    if study.has_chats:
        form.fields["kind"].help_text = "Kind self chats. The others rate finished chats."
    if form.is_valid():
        with form.showing_refusal():
            token = invitations.invite_rater(study, **form.cleaned_data, is_first=True)
            return show_invitation(request, form.cleaned_data["name"], token)

    context = {"study": study, "form": form, **shown_once(request)}
    if request.method != "POST":  # The list analyses ratings, which only a report process may do.
        context |= rater_list_context(study, request.GET)
    return render(request, "admin/raters.html", context)


def edit(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    rater = get_object_or_404(study.raters, pk=pk)
    if rater.is_live_pool:
        return redirect("admin:edit_pool", study.slug, rater.pool.pk)
    if "withdraw" in request.POST:
        invitations.withdraw_access(rater)
        messages.success(request, f"{rater.name} can no longer rate here. Their ratings stay.")
        return redirect("admin:raters", study.slug)
    if "remove" in request.POST:
        raters.remove_rater(rater)
        messages.success(request, f"{rater.name} is removed.")
        return redirect("admin:raters", study.slug)
    if "remove" in request.GET and rater.is_removable:
        return render(request, "admin/remove_rater.html", {"study": study, "rater": rater})
    form = RaterForm(request, rater)
    if form.is_valid():
        with form.showing_refusal():
            raters.update_rater(rater, **form.cleaned_data)
            return redirect("admin:raters", study.slug)
    return render(request, "admin/edit_rater.html", {"study": study, "rater": rater, "form": form})
