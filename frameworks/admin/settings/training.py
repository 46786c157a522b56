"""The settings page for new raters' practice conversations and their qualification test."""

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.forms import Form, name_items, short_number, text_area
from frameworks.models import Study
from frameworks.rating import practice, training
from frameworks.rating.qualification import SMALLEST_SIZE
from frameworks.studies.gold_sets import gold_conversations


class TrainingForm(Form):
    practice_size = short_number(
        "Practice conversations",
        "After each, the rater sees gold, and the panel's answers. 0 for none.",
        0,
        100,
    )
    practice = text_area(3, "One id a line, in order. Attune chooses any that you leave open.")
    qualifies = forms.BooleanField(required=False, label="Newcomers must pass a qualification")
    size = short_number(
        "Conversations in the qualification",
        "Gold conversations, rated blind. With fewer than 15, luck plays a larger part.",
        SMALLEST_SIZE,
        1000,
    )
    percent = short_number(
        "Pass mark, in percent",
        "Of the panel's own mean kappa on the same conversations.",
        1,
        100,
    )


def edit(request: HttpRequest, study: Study) -> HttpResponse:
    initial = {
        "practice_size": len(study.practice),
        "practice": "\n".join(study.practice),
        "qualifies": bool(study.qualification_size),
        "size": study.qualification_size or 15,
        "percent": study.qualification_percent,
    }
    minimum_fields = {f"least-{dimension.key}": dimension for dimension in study.dimensions}
    initial |= {
        name: study.qualification_minimums.get(one.key) for name, one in minimum_fields.items()
    }
    form = TrainingForm(request, initial=initial)
    name_items(form, study)
    for name, dimension in minimum_fields.items():
        form.fields[name] = forms.FloatField(
            label=dimension.label,
            min_value=0,
            max_value=1,
            required=False,
            widget=forms.NumberInput({"class": "short", "step": "any"}),
        )
    form.fields["practice"].label = "Their ids"
    if form.is_valid():
        with form.showing_refusal():
            given = form.cleaned_data
            ids = [line.strip() for line in given["practice"].splitlines() if line.strip()]
            # The form has both a list of practice conversations and their number. If the user
            # edited the list but not the number, use the list's length as the number.
            is_listed = ids != study.practice and "practice_size" not in form.changed_data
            keys = practice.choose_keys(
                study, ids, len(ids) if is_listed else given["practice_size"]
            )
            minimums = {
                d.key: given[name] for name, d in minimum_fields.items() if given[name] is not None
            }
            size = given["size"] * given["qualifies"]
            training.set_training(study, keys, size, given["percent"], minimums)
            messages.success(request, "Practice and qualification are saved.")
            return redirect(request.path)
    context = {
        "study": study,
        "form": form,
        "minimums": [form[name] for name in minimum_fields],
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
        from frameworks.rating.qualification.scoring import panel_kappa

        if kappa := panel_kappa(study, study.practice, study.qualification_size):
            context |= {"panel_kappa": kappa, "needed": kappa * study.qualification_percent / 100}
    return render(request, "admin/settings/training.html", context)
