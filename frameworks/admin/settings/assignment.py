"""The settings page for assignment: how many raters each conversation gets, and related limits."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.forms import ModelForm, name_items, short_number
from frameworks.models import Study
from frameworks.rating import assignment


class AssignmentForm(ModelForm):
    raters_each = short_number(
        "Raters for each conversation",
        "Leave it empty, and everyone rates everything.",
        1,
        1000,
        required=False,
    )
    common_percent = short_number(
        "Share that everyone rates, in percent",
        "Every rater gets these conversations, so that any two raters can be compared.",
        0,
        100,
    )
    rater_cap = short_number(
        "Most conversations for one rater",
        "Practice, the qualification and skips do not count. Leave it empty for no cap.",
        1,
        1_000_000,
        required=False,
    )
    gold_percent = short_number(
        "Gold mixed in, in percent",
        "This share of each rater's conversations is taken from those with gold, "
        "without telling them, for as long as any are left.",
        0,
        50,
    )
    reservation_minutes = short_number(
        "Minutes that a conversation stays reserved",
        "Counted from the rater's last answer. Then others can take its place.",
        1,
        100_000,
    )

    class Meta:
        model = Study
        fields = [
            *("raters_each", "common_percent", "rater_cap", "gold_percent"),
            *("reservation_minutes", "panel_apart", "imports_take_places"),
        ]
        labels = {
            "panel_apart": "Panel members rate in addition to the others",
            "imports_take_places": "Imported ratings take places",
        }
        help_texts = {
            "panel_apart": "Members of the default gold set then take no places and have no cap. "
            "Each first gets what the other members have rated, so that gold grows from the start.",
            "imports_take_places": "Only those of single people: never those of a model, a pool "
            "or the seeker.",
        }


def edit(request: HttpRequest, study: Study) -> HttpResponse:
    form = AssignmentForm(request, study)
    name_items(form, study)
    if form.is_valid():
        with form.showing_refusal():
            assignment.set_assignment(study, **form.cleaned_data)
            messages.success(request, "The assignment is saved.")
            return redirect(request.path)
        study.refresh_from_db()
    context = {"study": study, "form": form, "coverage": assignment.coverage(study)}
    context["no_room"] = assignment.no_room(study)
    context["has_invited_panel"] = study.raters.filter(
        gold_sets__is_default=True, invitations__isnull=False
    ).exists()
    return render(request, "admin/settings/assignment.html", context)
