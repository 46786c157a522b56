"""The page that makes, changes or deletes a gold set."""

from django import forms
from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frameworks.admin.forms import (
    ModelForm,
    RatersField,
)
from frameworks.models import GoldSet, Kind, Rater, Study
from frameworks.studies import gold_sets


class GoldForm(ModelForm):
    members = RatersField(error_messages={"required": "Choose at least one member."})
    min_members = forms.IntegerField(
        label="Members needed",
        min_value=1,
        required=False,
        help_text="An item has gold once this many have rated it. "
        "Empty means 2, or 1 for a lone member.",
    )
    make_default = forms.BooleanField(required=False, label="Use this set by default")

    class Meta:
        model = GoldSet
        fields = ["name", "members", "rule", "min_members"]
        help_texts = {"rule": "How the members' ratings of an item become one value."}


def edit(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    gold = GoldSet(study=study) if pk is None else get_object_or_404(study.gold_sets, pk=pk)
    if gold.pk and ("delete" in request.POST or "delete" in request.GET):
        return _delete(request, study, gold)

    is_first = not study.gold_sets.exists()
    if gold.pk:
        form = GoldForm(request, gold)
    else:
        first_set = {"name": "panel", "members": _likely_panel(study)} if is_first else None
        form = GoldForm(request, suggested=first_set)
    crowd_last = study.raters.order_by(Case(When(kind=Kind.CROWD, then=1), default=0), "pk")
    form.set_queryset("members", crowd_last)
    if gold.is_default or is_first:
        del form.fields["make_default"]
    types = {one.answers.has_mean for one in study.dimensions}
    if types == {False} or study.has_pairs:
        del form.fields["rule"]
    elif False in types:
        form.fields["rule"].label = "Rule for scales"
    if form.is_valid():
        with form.showing_refusal():
            gold_sets.save_gold(gold, **form.cleaned_data)
            messages.success(request, f"The gold set {gold.name} is saved.")
            # If this set has just become the default, name it in the redirect. Otherwise the next
            # page could go on showing the set that the current URL names.
            is_chosen = form.cleaned_data.get("make_default")
            query = {"gold": gold.name, "gold_id": str(gold.pk)} if is_chosen else None
            page = "admin:agreement" if is_first else "admin:settings"
            return redirect(reverse(page, args=[study.slug], query=query))
    context = {"study": study, "gold": gold, "form": form, "has_options": False in types}
    return render(request, "admin/settings/gold.html", context)


def _likely_panel(study: Study) -> list[Rater]:
    """Suggest the members of a first gold set: the experts who have rated, or all if none has.

    Once some experts have rated, an expert who is only invited is probably a newcomer.
    """
    experts = list(study.raters.counted().filter(kind=Kind.EXPERT, pooled=False))
    with_ratings = [
        one for one in experts if one.submissions.filter(ratings__isnull=False).exists()
    ]
    return with_ratings or experts


def _delete(request: HttpRequest, study: Study, gold: GoldSet) -> HttpResponse:
    """Delete the gold set, after the manager confirms how many adjudications will be lost.

    The confirmation page is shown again if that number has changed.
    """
    total = gold.adjudications.count()
    if request.POST.get("adjudications") != str(total):
        current = gold.adjudications.current().count()
        counts = {"total": total, "current": current, "earlier": total - current}
        return render(
            request, "admin/settings/delete_gold.html", {"study": study, "gold": gold} | counts
        )
    gold_sets.delete_gold(gold, total)
    messages.success(request, f"The gold set {gold.name} is deleted. Its members' ratings stay.")
    return redirect("admin:settings", study.slug)
