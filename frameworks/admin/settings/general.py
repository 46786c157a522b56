"""A study's General settings page, which also pauses or closes it, and the page that deletes it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.admin.access import rights_in
from frameworks.admin.forms import Form, ModelForm, text_area
from frameworks.llm import destinations
from frameworks.models import Rating, Study
from frameworks.refusal import Refusal
from frameworks.studies import setup
from frameworks.studies.gold_sets import rule_in_words


class TextsForm(ModelForm):
    """The texts that raters read. This is also a step in the guided set-up of a new study."""

    guidelines = text_area(
        8,
        "Shown to raters, above the framework's guidance. They are told of any change.",
    )
    content_note = text_area(2, "Raters read this before their first conversation.")
    consent = text_area(
        6,
        "Raters must agree to this before they rate. Leave it empty to ask for no consent. "
        "Changing it asks everyone again.",
    )

    class Meta:
        model = Study
        fields = ["guidelines", "content_note", "consent", "contact"]
        labels = {"contact": "Whom raters can ask"}
        widgets = {"contact": forms.TextInput({"dir": "auto"})}
        help_texts = {
            "name": "Raters see this.",
            "contact": "A name and an e-mail address, for raters who have a question or cannot "
            "go on.",
        }


class SettingsForm(TextsForm):
    field_order = ["name", "slug"]

    # The slug is left out of `Meta.fields` so that the model does not validate it. `update_study`
    # validates it instead, with a clearer error message.
    slug = forms.CharField(
        label="Short name",
        max_length=80,
        help_text="For addresses, commands and exports, such as pilot_1.",
    )
    description = text_area(2, "Shown to managers and analysts only.")
    quotes = forms.ChoiceField(
        choices=Study.Quotes.choices,
        required=False,
        widget=forms.RadioSelect({"class": "inline"}),
        help_text="Whether raters select words in a turn as evidence for their answers.",
    )
    margin = forms.FloatField(
        label="Margin of the verdict",
        min_value=0,
        max_value=1,
        help_text="A rater counts as at the panel's level if their kappa is, with confidence, no "
        "further below the panel's than this.",
    )
    primary_dimension = forms.ChoiceField(
        required=False,
        help_text="Reports lead with it, and test it by itself. Without one, each claim allows "
        "for the number of dimensions. Choose it before you look at the results.",
    )

    class Meta(TextsForm.Meta):
        fields = [
            *("name", "description", *TextsForm.Meta.fields),
            *("quotes", "margin", "primary_dimension"),
        ]

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request, study, initial={"slug": study.slug})
        choices = {"": "None"} | {one.key: one.label for one in study.dimensions}
        # Keep the stored primary dimension among the choices, even if the framework no longer has
        # it. Otherwise the form would be invalid, and no other setting could be saved.
        key = study.primary_dimension
        choices.setdefault(key, f"{key} (not in the framework, so it is ignored)")
        self.set_choices("primary_dimension", choices.items())
        if len(choices) <= 2 and not key:
            del self.fields["primary_dimension"]
        if study.has_pairs:
            del self.fields["quotes"]

    def clean_quotes(self) -> str:
        return self.cleaned_data["quotes"] or self.initial["quotes"]

    def clean_primary_dimension(self) -> str:
        """Keep the stored primary dimension if the request does not have this field."""
        is_sent = "primary_dimension" in self.data
        return (self.cleaned_data if is_sent else self.initial)["primary_dimension"]


class DeleteForm(Form):
    slug = forms.CharField(label="Type the study's short name to confirm")


def settings(request: HttpRequest, study: Study) -> HttpResponse:
    """Show and save the settings. The buttons Pause, Close and Reopen save what was typed too."""
    state = request.POST.get("state", "")
    change = {"state": state} if state in Study.State.values else {}
    # A script may post only `state`, without the rest of the form.
    if change and "name" not in request.POST:
        return _save_settings(request, study, change, was_edited=False)
    form = SettingsForm(request, study)
    if form.is_valid() and "preview" not in request.POST:
        with form.showing_refusal():
            return _save_settings(request, study, form.cleaned_data | change, form.has_changed())
    if not study.is_open:
        for name in form.fields.keys() & {"margin", "primary_dimension", "guidelines"}:
            form.fields[name].help_text += " It is fixed while the study is closed."
    context = {
        "study": study,
        "form": form,
        "gold_sets": [
            (one, rule_in_words(one)) for one in study.gold_sets.prefetch_related("members")
        ],
    }
    return render(request, "admin/settings/general.html", context)


def _save_settings(
    request: HttpRequest, study: Study, fields: dict[str, Any], was_edited: bool
) -> HttpResponse:
    shown = request.POST.get("shown_state", study.state)
    if "state" in fields and study.state not in (shown, fields["state"]):
        raise Refusal(f"Nothing is saved, because the study is now {study.state}. Choose again.")
    setup.update_study(study, **fields)
    if was_edited or "state" not in fields:
        messages.success(request, "The settings are saved.")
    if "state" in fields:
        messages.success(request, f"The study is {study.state}.")
    return redirect("admin:settings", study.slug)


def delete(request: HttpRequest, study: Study) -> HttpResponse:
    rights = rights_in(request)
    if not rights.manages_site and rights.managed == {study.pk}:
        raise Refusal(
            "This is the only study that you manage, and without one you could not make another. "
            "Make a new study first, or ask a site-wide manager to delete this one."
        )
    form = DeleteForm(request)
    if form.is_valid() and form.cleaned_data["slug"] != study.slug:
        form.add_error("slug", f"The short name is {study.slug}.")
    if form.is_valid():
        with form.showing_refusal(), transaction.atomic():
            destinations.turn_consents_into_limit(study)
            setup.delete_study(study)
            messages.success(request, f"{study.name} is deleted.")
            return redirect("admin:index")
    ratings = Rating.objects.filter(submission__rater__study=study).count()
    return render(
        request,
        "admin/settings/delete_study.html",
        {"study": study, "form": form, "ratings": ratings},
    )
