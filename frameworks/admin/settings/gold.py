"""Making and changing a gold set."""

from django import forms
from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from frameworks.admin.forms import ModelForm
from frameworks.models import GoldSet, Kind, Rater, Study
from frameworks.studies import gold_sets


class Members(forms.ModelMultipleChoiceField):
    def label_from_instance(self, rater: Rater) -> str:
        return f"{rater.name} ({rater.kind}{'' if rater.is_counted else ', not counted'})"


class GoldForm(ModelForm):
    members = Members(
        Rater.objects.none(),
        widget=forms.CheckboxSelectMultiple({"class": "scrolling"}),
        error_messages={"required": "Choose at least one member."},
    )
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
        total = gold.adjudications.count()
        if request.POST.get("adjudications") != str(total):
            current = gold.adjudications.current().count()
            counts = {"total": total, "current": current, "earlier": total - current}
            return render(
                request, "admin/delete_gold.html", {"study": study, "gold": gold} | counts
            )
        gold_sets.delete_gold(gold, total)
        messages.success(
            request, f"The gold set {gold.name} is deleted. Its members' ratings stay."
        )
        return redirect("admin:settings", study.slug)

    is_first = not study.gold_sets.exists()
    experts = study.raters.counted().filter(kind=Kind.EXPERT, pooled=False) if is_first else []
    # Where some experts have rated, those who are only invited are likelier to be newcomers.
    experts = [
        one for one in experts if one.submissions.filter(ratings__isnull=False).exists()
    ] or experts
    if gold.pk:
        form = GoldForm(request, gold)
    else:
        form = GoldForm(
            request, suggested={"name": "panel" if is_first else "", "members": experts}
        )
    crowd_last = study.raters.order_by(Case(When(kind=Kind.CROWD, then=1), default=0), "pk")
    form.fields["members"].queryset = crowd_last  # type: ignore[attr-defined]
    if gold.is_default or is_first:
        del form.fields["make_default"]
    if form.is_valid():
        with form.showing_refusal():
            gold_sets.save_gold(gold, **form.cleaned_data)
            messages.success(request, f"The gold set {gold.name} is saved.")
            # The reader goes on to the new default, not the set that their address still names.
            is_chosen = form.cleaned_data.get("make_default")
            query = {"gold": gold.name, "gold_id": str(gold.pk)} if is_chosen else None
            page = "admin:agreement" if is_first else "admin:settings"
            return redirect(reverse(page, args=[study.slug], query=query))
    return render(request, "admin/gold.html", {"study": study, "gold": gold, "form": form})
