"""The settings for training raters and for sharing out the work."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.forms import Form, text_area
from frameworks.models import Study
from frameworks.rating import assignment_settings
from frameworks.rating import training as train
from frameworks.studies.gold_conversations import gold_conversations


def _number(label: str, help_text: str, low: int, high: int, **more: Any) -> forms.IntegerField:
    widget = forms.NumberInput({"class": "short"})
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=low, max_value=high, widget=widget, **more
    )


class TrainingForm(Form):
    practice_size = _number(
        "Practice conversations",
        "After each, the rater sees gold, and the panel's spread and quotes. 0 for none.",
        0,
        100,
    )
    practice = text_area(3, "One id a line, in order. Attune chooses any that you leave open.")
    qualifies = forms.BooleanField(required=False, label="Newcomers must pass a qualification")
    size = _number(
        "Conversations in the qualification",
        "Gold conversations, rated blind. With fewer than 15, luck plays a larger part.",
        train.FEWEST_TO_QUALIFY,
        1000,
    )
    percent = _number(
        "Pass mark, in percent",
        "Of the panel's own mean kappa on the same conversations.",
        1,
        100,
    )


class AssignmentForm(Form):
    raters_each = _number(
        "Raters for each conversation",
        "Leave it empty, and everyone rates everything.",
        1,
        1000,
        required=False,
    )
    common_percent = _number(
        "Share that everyone rates, in percent",
        "Besides the rest, so that any two raters can be compared.",
        0,
        100,
    )
    rater_cap = _number(
        "Most conversations for one rater",
        "Training and skips do not count. Leave it empty for no cap.",
        1,
        1_000_000,
        required=False,
    )
    gold_percent = _number(
        "Gold mixed in, in percent",
        "This share of a rater's conversations has gold, unknown to them, while such ones last.",
        0,
        50,
    )
    reservation_minutes = _number(
        "Minutes that a conversation stays reserved",
        "Counted from the rater's last answer. Then others can take its place.",
        1,
        100_000,
    )
    panel_apart = forms.BooleanField(
        required=False,
        label="The panel works apart",
        help_text="Members of the default gold set then take no places and have no cap. Each gets "
        "first what the others have rated, so that gold grows from the start.",
    )
    imports_take_places = forms.BooleanField(
        required=False,
        label="Imported ratings take places",
        help_text="Those of single people only: never a model's, a pool's or the seeker's own.",
    )


def training(request: HttpRequest, study: Study) -> HttpResponse:
    initial = {
        "practice_size": len(study.practice),
        "practice": "\n".join(study.practice),
        "qualifies": bool(study.qualification_size),
        "size": study.qualification_size or 15,
        "percent": study.qualification_percent,
    }
    form = TrainingForm(request, initial=initial)
    form.fields["practice"].label = "Their ids"
    if form.is_valid():
        with form.showing_refusal():
            given = form.cleaned_data
            ids = [line.strip() for line in given["practice"].splitlines() if line.strip()]
            is_listed = ids != study.practice and "practice_size" not in form.changed_data
            keys = train.practice_keys(
                study, ids, len(ids) if is_listed else given["practice_size"]
            )
            train.set_training(study, keys, given["size"] * given["qualifies"], given["percent"])
            messages.success(request, "The training is saved.")
            return redirect(request.path)
    context = {
        "study": study,
        "form": form,
        "gold": gold_conversations(study).count(),
        "practice": study.conversations.filter(match_key__in=study.practice),
        "outcomes": dict(
            study.raters.exclude(qualification="")
            .order_by("qualification")
            .values_list("qualification")
            .annotate(Count("pk"))
        ),
    }
    if study.qualification_size:
        from frameworks.qualification.scoring import panel_kappa

        if kappa := panel_kappa(study, study.practice, study.qualification_size):
            context |= {"panel_kappa": kappa, "needed": kappa * study.qualification_percent / 100}
    return render(request, "admin/training.html", context)


def sharing(request: HttpRequest, study: Study) -> HttpResponse:
    form = AssignmentForm(
        request, initial={name: getattr(study, name) for name in AssignmentForm.base_fields}
    )
    if form.is_valid():
        with form.showing_refusal():
            assignment_settings.set_assignment(study, **form.cleaned_data)
            messages.success(request, "The sharing of the work is saved.")
            return redirect(request.path)
        study.refresh_from_db()
    context = {"study": study, "form": form, "coverage": assignment_settings.coverage(study)}
    context["no_room"] = assignment_settings.no_room(study)
    context["has_invited_panel"] = study.raters.filter(
        gold_sets__is_default=True, invitations__isnull=False
    ).exists()
    return render(request, "admin/assignment.html", context)
