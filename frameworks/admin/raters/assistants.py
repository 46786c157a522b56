"""The pages that list a study's AI assistants, add or edit one, and hold a trial chat with one."""

import json
from contextlib import closing
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.admin.endpoints import endpoint_choices, endpoints_context
from frameworks.admin.forms import Form, short_number, text_area
from frameworks.llm import assistants
from frameworks.models import Assistant, Role, Study, Turn
from frameworks.refusal import Refusal

_BUILT_IN_PROMPTS = {
    "plain": "Plain: a helpful assistant",
    "empathic": "Empathic: built on SENSE-7’s seven dimensions",
}


class AssistantForm(Form):
    name = forms.CharField(
        max_length=80, help_text="For the reports. Raters and participants never see it."
    )
    endpoint = forms.ChoiceField(help_text="What the assistant is told is sent there.")
    model = forms.CharField(max_length=200, help_text="As the endpoint names it.")
    wording = forms.ChoiceField(
        label="Prompt",
        choices=[*_BUILT_IN_PROMPTS.items(), ("own", "Your own")],
        widget=forms.RadioSelect,
    )
    prompt = text_area(8, "Sent as the system message.", label="Your own prompt")
    remembers = forms.BooleanField(
        required=False,
        label="Give it the participant’s earlier chats",
        help_text="Without them it cannot recall anything from one chat to the next.",
    )
    temperature = forms.FloatField(
        required=False,
        widget=forms.NumberInput({"class": "short", "step": "any"}),
        help_text="Leave it empty for the endpoint’s own.",
    )
    max_tokens = short_number(
        "Most tokens in a reply", "A longer reply is cut off, and is not rated.", 16, 200_000
    )


class TrialForm(Form):
    """A manager's trial chat. It is never stored, so a hidden field carries the earlier turns."""

    turns = forms.JSONField(required=False, widget=forms.HiddenInput)
    message = forms.CharField(widget=forms.Textarea({"rows": 2, "dir": "auto", "autofocus": True}))

    def clean_turns(self) -> list[Turn]:
        texts = self.cleaned_data["turns"] or []
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            raise forms.ValidationError("Start again.")
        return [Turn(role=Role.values[at % 2], text=text) for at, text in enumerate(texts)]


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        assistant = assistants.named(study, request.POST.get("assistant", ""))
        assistants.set_takes_new(assistant, request.POST.get("takes_new") == "yes")
        return redirect(request.path)
    return render(request, "admin/raters/assistants.html", {"study": study, **listing(study)})


def listing(study: Study) -> dict[str, Any]:
    """Return what a page needs to list the study's assistants, and to offer a new one."""
    return {"assistants": study.assistants.all(), **endpoints_context(study)}


def edit(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    assistant = None if pk is None else _assistant(study, pk)
    back_to_list = redirect("admin:assistants" if study.has_chats else "admin:generate", study.slug)
    if "set_up" in request.GET:
        back_to_list = redirect("admin:set_up", study.slug, "conversations")
    if assistant and "delete" in request.POST:
        assistants.delete(assistant)
        return back_to_list
    if not (choices := endpoint_choices(study)) and not assistant:
        return back_to_list
    form = _form(request, assistant)
    if not (study.has_chats or (assistant and assistant.remembers)):
        del form.fields["remembers"]
    form.set_choices("endpoint", choices)
    if form.is_valid():
        given = dict(form.cleaned_data)
        name, wording = given.pop("name"), given.pop("wording")
        if wording in _BUILT_IN_PROMPTS:
            given["prompt"] = assistants.shipped_prompt(wording)
        with form.showing_refusal():
            saved = assistants.save(study, name, assistants.Recipe(**given), assistant)
            messages.success(request, f"The assistant {saved} is saved.")
            return back_to_list
    shipped = {label: assistants.shipped_prompt(name) for name, label in _BUILT_IN_PROMPTS.items()}
    context = {"study": study, "assistant": assistant, "form": form, "shipped": shipped}
    return render(request, "admin/raters/assistant.html", context)


def try_out(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    from frameworks.llm.assistant_client import AssistantClient

    assistant, form = _assistant(study, pk), TrialForm(request)
    is_valid = form.is_valid()
    turns: list[Turn] = form.cleaned_data.get("turns", []) if form.is_bound else []
    if is_valid:
        asked = [*turns, Turn(role=Role.SEEKER.value, text=form.cleaned_data["message"])]
        with form.showing_refusal(), closing(AssistantClient(assistant, is_awaited=True)) as client:
            outcome = client.reply_to(
                assistants.messages_for(assistant, asked), on_text=lambda text: None
            )
            assert outcome
            client.store_what_it_learned()
            if outcome.failure:
                raise Refusal(outcome.reason)
            turns = [*asked, Turn(role=Role.SUPPORTER.value, text=outcome.text)]
            texts = json.dumps([turn["text"] for turn in turns])
            form.data = {"turns": texts}
    context = {"study": study, "assistant": assistant, "form": form, "turns": turns, "chats": True}
    return render(request, "admin/raters/try_assistant.html", context)


def _assistant(study: Study, pk: int) -> Assistant:
    return get_object_or_404(study.assistants.exclude(endpoint=""), pk=pk)


def _form(request: HttpRequest, assistant: Assistant | None) -> AssistantForm:
    if assistant is None:
        return AssistantForm(request, suggested={"wording": "plain", "max_tokens": 2000})
    same = (n for n in _BUILT_IN_PROMPTS if assistants.shipped_prompt(n) == assistant.prompt)
    stored = {"name": assistant.name, "wording": next(same, "own")}
    form = AssistantForm(request, initial=vars(assistants.Recipe.of(assistant)) | stored)
    if assistant.is_used:
        for name, field in form.fields.items():
            field.disabled = name != "max_tokens"
    return form
