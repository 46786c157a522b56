"""The page that lists and invites a study's raters, and the page that edits or removes one."""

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
_FILTERS = {"": "All", "flagged": "Flagged", "waiting": "Waiting", "uncounted": "Not counted"}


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
    if form.is_valid():
        with form.showing_refusal():
            token = invitations.invite_rater(study, **form.cleaned_data, is_first=True)
            return show_invitation(request, form.cleaned_data["name"], token)

    context = {"study": study, "form": form, **shown_once(request)}
    # Leave out the list of raters after a POST. Its statistics must be calculated in the separate
    # process for reports, and only GET requests are sent there.
    if request.method != "POST":
        context |= _list_context(study, request.GET)
    return render(request, "admin/raters/rater_list.html", context)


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
        return render(request, "admin/raters/remove_rater.html", {"study": study, "rater": rater})
    form = RaterForm(request, rater)
    if form.is_valid():
        with form.showing_refusal():
            raters.update_rater(rater, **form.cleaned_data)
            return redirect("admin:raters", study.slug)
    return render(
        request, "admin/raters/edit_rater.html", {"study": study, "rater": rater, "form": form}
    )


def _list_context(study: Study, query: QueryDict) -> dict[str, Any]:
    """Return the template context for one page of the list of raters.

    The raters are filtered by `query`. Statistics are shown only for the raters on that page.
    """
    everyone = study.raters.annotate(
        is_invited=Exists(Invitation.objects.filter(rater=OuterRef("pk")))
    ).order_by("-is_invited", "pk")
    if not everyone.exists():
        return {}
    # Imported here because they load NumPy, which the main web process must not import.
    from frameworks.reports.agreement.rater_quality import RaterQuality
    from frameworks.reports.data.analysis import Analysis

    analysis = Analysis.of(study, gold_sets.chosen(study))
    # A rater who joins during this request is not in the analysis, and so is not listed.
    last_analysed_pk = max(rater.pk for rater in (*analysis.raters, *analysis.uncounted))
    view, name = query.get("show", ""), query.get("name", "").replace("\0", "").strip()
    view = view if view in _FILTERS else ""
    waiting = everyone.filter(_WAITING, excluded_at=None, withdrawn_at=None, erased_at=None)
    narrowed: dict[str, QuerySet[Rater]] = {
        "waiting": waiting.order_by("-qualification", "pk"),  # Undecided sorts before pending.
        "uncounted": everyone.exclude(pk__in=study.raters.counted()),
    }
    empty = {key for key, own in narrowed.items() if key != view and not own.exists()}
    listed = narrowed.get(view, everyone)
    chosen = list(listed.filter(name__icontains=name, pk__lte=last_analysed_pk))
    if view == "flagged":
        quality = RaterQuality(analysis, chosen)
        chosen = [rater for rater in chosen if quality.flags(rater)]

    page = Paginator(chosen, 25).get_page(query.get("page"))
    position = {rater.pk: at for at, rater in enumerate(page)}
    detailed = (
        study.raters.filter(pk__in=position)
        .annotate(
            submitted=Count("submissions", filter=Q(submissions__status=Status.SUBMITTED)),
            skipped=Count("submissions", filter=Q(submissions__status=Status.SKIPPED)),
            seconds=Sum("submissions__seconds"),
        )
        .select_related("user", "pool", "participant")
        .prefetch_related("invitations", "gold_sets", "consents", "results")
    )
    shown = sorted(detailed, key=lambda rater: position[rater.pk])
    quality, panel = RaterQuality(analysis, shown), set(analysis.members)
    rows = [_row(rater, quality, panel) for rater in shown]
    return {
        "page": page,
        "rows": rows,
        "views": [(key, label) for key, label in _FILTERS.items() if key not in empty],
        "view": view,
        "name": name,
        "undecided": waiting.filter(qualification=Qualification.UNDECIDED).count(),
        "cautions": replace(analysis, only=shown).gold_overlap_warnings,
        "has_pace": any(row["pace"] is not None or row["rater"].seconds for row in rows),
        "has_flags": any(row["flags"] for row in rows),
        "has_gold": bool(panel),
        "gold_set": analysis.gold_set,
        "has_consent": study.consent or any(rater.consents.all() for rater in shown),
        "has_qualification": study.qualification_size or any(r.qualification for r in shown),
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
        # Skip the progress if the conversations are divided among the raters. Counting what is left
        # for each rater would then take seconds.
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
