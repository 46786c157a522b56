"""The Pairs page, which lists a study's pairs, makes more, and removes those nobody has used."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.access import rights_in
from frameworks.admin.forms import Form, short_number
from frameworks.models import Status, Study
from frameworks.studies import pairing, pairs
from frameworks.wording import counted


class PairsForm(Form):
    systems = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least two systems."},
    )
    size = short_number(
        "Pairs in all",
        "Leave it empty for every pair. A number draws at random, evenly over systems and "
        "contexts, and counts the pairs that these systems have.",
        1,
        10**9,
        required=False,
    )
    seed = short_number("Seed", "The same seed gives the same draw.", 0, 10**18, required=False)


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if not study.has_pairs:
        return redirect("admin:conversations", study.slug)
    if "remove" in request.POST:
        return _remove(request, study)
    names = pairing.system_names(study)
    form = PairsForm(request, suggested={"systems": names, "seed": 0})
    form.set_choices("systems", ((name, name) for name in names))
    if form.is_valid():
        with form.showing_refusal():
            given = form.cleaned_data
            said = pairing.make(study, given["systems"], given["size"], given["seed"] or 0)
            messages.success(request, said)
            return redirect("admin:pairs", study.slug)

    pks = study.items.order_by("position").values_list("pk", flat=True)
    page = Paginator(pks, 50).get_page(request.GET.get("page"))
    shown = study.items.filter(pk__in=list(page)).select_related("first", "second")
    shown = shown.annotate(
        rated=Count("submissions", filter=Q(submissions__status=Status.SUBMITTED))
    )
    systems = pairs.systems_of(study)
    context = {
        "study": study,
        "form": form,
        "has_systems": bool(names),
        "page": page,
        "rows": [
            (pair, [systems.get(one.pk, one.key) for one in pair.sides()])
            for pair in shown.order_by("position")
        ],
        "unused": set(pairing.unused(study).values_list("pk", flat=True)),
        "can_change": rights_in(request).may_manage(study) and study.is_open,
    }
    return render(request, "admin/conversations/pair_list.html", context)


def _remove(request: HttpRequest, study: Study) -> HttpResponse:
    which = request.POST["remove"]
    is_one = which.isdecimal() and len(which) < 19
    if count := (is_one or which == "all") and pairing.remove_unused(
        study, int(which) if is_one else None
    ):
        messages.success(request, f"Removed {counted(count, 'pair')}. The conversations stay.")
    else:
        messages.warning(request, "Nothing was removed: a pair stays once it is in use.")
    return redirect(request.get_full_path())
