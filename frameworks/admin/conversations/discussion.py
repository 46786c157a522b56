"""The pages on which a manager discusses a conversation, or makes it an example for raters."""

from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.forms import Form, short_number, text_area
from frameworks.admin.reports.adjudication import LONG
from frameworks.admin.reports.gold_choice import chosen_gold_set, uses_gold_set
from frameworks.models import Conversation, Dimension, Study
from frameworks.models.question_types import NO_OPTION
from frameworks.refusal import Refusal
from frameworks.studies import adjudication, discussion, examples, gold_sets, turning, winners


class ExampleForm(Form):
    question = forms.ChoiceField(label="Under the dimension")
    value = short_number(
        "Its gold",
        "If the default gold set has another value, it is adjudicated so.",
        -10_000,
        10_000,
    )
    reason = text_area(3, "Raters and judges read this, so name no one.")

    def ask_for_options(self, dimension: Dimension, item: Conversation) -> None:
        """Offer this question's options in place of a number."""
        answers, number = dimension.answers, self.fields["value"]
        options = [(one.key, one.label) for one in winners.options_for(dimension, item)]
        texts: dict[str, Any] = {"label": number.label, "help_text": number.help_text}
        if answers.control == "checkboxes":
            options.append((NO_OPTION, "None of these"))
            self.fields["value"] = forms.MultipleChoiceField(
                choices=options, widget=forms.CheckboxSelectMultiple, **texts
            )
        else:
            self.fields["value"] = forms.ChoiceField(choices=[("", "–"), *options], **texts)


@uses_gold_set
def discuss(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show a conversation with the notes that people have written about it.

    A POST adds a note. The Open button also opens the discussion to the panel of raters.
    """
    conversation = get_object_or_404(study.items, pk=pk)
    context: dict[str, Any] = {"study": study, "typed": request.POST.get("note", "")}
    if request.method == "POST":
        try:
            with transaction.atomic():
                if "open" in request.POST:
                    discussion.open_discussion(conversation)
                if context["typed"].strip() or "open" not in request.POST:
                    discussion.add_note(conversation, cast(User, request.user), context["typed"])
        except Refusal as refusal:
            context["error"] = refusal
        else:
            return redirect(request.path)

    from frameworks.reports.data.conversation_ratings import review

    context |= {
        "review": review(conversation, chosen_gold_set(request, study)),
        "notes": conversation.notes.select_related("rater", "user"),
    }
    if conversation.is_pair:
        context["sides"] = winners.Names.of(conversation).as_shown(conversation.is_swapped_for_all)
    return render(request, "admin/conversations/discussion.html", context)


@uses_gold_set
def new_example(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Add the conversation to the codebook, as an example of one value of a dimension."""
    from frameworks.reports.data.conversation_ratings import review

    conversation = get_object_or_404(study.items, pk=pk)
    # Use the default gold set, because the example's value is also saved as gold in that set.
    gold_set = gold_sets.chosen(study)
    found = review(conversation, gold_set, every_reply=True)
    # List first the questions whose gold value a manager has decided, and then the questions on
    # which the panel's raters disagree.
    ordered = sorted(
        found.items, key=lambda item: (not item.is_adjudicated, not item.panel_differs)
    )
    items = {item.field: item for item in ordered}
    decided = {f"gold-{d.dimension_id}-{d.turn}": d for own in found.decisions for d in own}
    named = (request.POST.get("question", ""), request.GET.get("question", ""), *decided, *items)
    chosen = next((items[name] for name in named if name in items), None)
    suggested: dict[str, Any] = {"question": chosen and chosen.field}
    if chosen and (one := decided.get(chosen.field)):
        keys = chosen.dimension.answers.keys_of(one.value)
        suggested |= {"value": keys if len(keys) > 1 else keys[0], "reason": one.reason}
    form = ExampleForm(request, suggested=suggested)
    # The control for gold depends on the question, so with options the question is chosen first.
    # A long transcript then shows only the turn in question.
    is_long = conversation.turn_count > LONG
    in_two_steps = (
        is_long or study.has_pairs or not all(one.answers.has_mean for one in study.dimensions)
    )
    if in_two_steps:
        form.fields["question"].widget = forms.HiddenInput()
    if chosen and (study.has_pairs or not chosen.dimension.answers.has_mean):
        form.ask_for_options(chosen.dimension, conversation)
    if study.has_pairs:
        form.fields["reason"].help_text = "Raters and judges read this, so name no system or side."
    choices = [
        (name, item.dimension.label + (f", turn {item.turn}" if item.turn else ""))
        for name, item in items.items()
    ]
    form.set_choices("question", choices)
    if form.is_valid():
        item = items[form.cleaned_data["question"]]
        given, reason = form.cleaned_data["value"], form.cleaned_data["reason"]
        with form.showing_refusal(), transaction.atomic():
            try:
                turning.require_order(conversation, request.POST.get("first"))
            except turning.Turned:
                form.data = request.POST.dict() | {"value": ""}  # It would name the other system.
                raise
            keys = given if isinstance(given, list) else [str(given)]
            value = int(adjudication.value_of(item.dimension, keys))
            examples.add_example(conversation, item.dimension, item.turn, value, reason)
            if gold_set and item.gold != value:
                adjudication.adjudicate(
                    gold_set,
                    conversation,
                    {(item.dimension.pk, item.turn): value},
                    reason=reason,
                    user=cast(User, request.user),
                    version=adjudication.version_of(gold_set, conversation),
                )
            messages.success(request, "It is now an example. Raters will be shown the change.")
            return redirect("admin:codebook", study.slug)
    turns = [chosen.turn] if is_long and chosen and chosen.turn else None
    shown = review(
        conversation, chosen_gold_set(request, study), every_reply=True, only_turns=turns
    )
    context = {"study": study, "review": shown, "form": form, "questions": in_two_steps and choices}
    return render(request, "admin/conversations/new_example.html", context)
