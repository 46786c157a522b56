"""The pages that list, load, edit, download and delete a study's questionnaires."""

import json
from typing import Any

import tomli_w
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import capfirst

from frameworks.accounts.hashing import hashed
from frameworks.admin.forms import Form
from frameworks.admin.settings.questionnaire_editor import Editor
from frameworks.models import Questionnaire, Study, When
from frameworks.refusal import Refusal
from frameworks.studies.questionnaires import changes
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.questionnaires.format import parse
from frameworks.studies.questionnaires.responses import AnswerForm
from frameworks.studies.toml_files import MOST_BYTES, parsed_file
from frameworks.web.downloads import download


class FileForm(Form):
    file = forms.FileField(
        widget=forms.FileInput({"accept": ".toml", "data-most-mb": MOST_BYTES / 10**6}),
        help_text="A TOML file. It replaces any questionnaire with the same key.",
    )
    when = forms.ChoiceField(label="Asked")


def index(request: HttpRequest, study: Study) -> HttpResponse:
    if (when := request.POST.get("usual")) in When.values:
        if not study.questionnaires.filter(key=when).exists():
            changes.save(study, when, changes.shipped(when))
        return redirect(request.path)
    form = FileForm(request)
    _offer_moments(form.fields["when"], study)
    if form.is_valid():
        with form.showing_refusal():
            upload = form.cleaned_data["file"]
            document = parsed_file(upload.name, upload.read(), parse)
            return _announce_saved(
                request, changes.save(study, form.cleaned_data["when"], document)
            )
    own = list(study.questionnaires.all())
    moments = [(*one, [q for q in own if q.when == one[0]]) for one in _moments(study)]
    context = {"study": study, "form": form, "moments": moments}
    return render(request, "admin/settings/questionnaires.html", context)


def edit(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    stored = None if pk is None else get_object_or_404(study.questionnaires, pk=pk)
    version = hashed(json.dumps(stored and [stored.when, stored.document], sort_keys=True))
    context: dict[str, Any] = {"study": study, "stored": stored}
    context["version"] = request.POST.get("version", version)
    if stored and "delete" in request.POST:
        changes.delete(stored)
        return redirect("admin:questionnaires", study.slug)
    if request.method != "POST":
        editor = Editor.of(stored.document, stored.when) if stored else _new_editor(request)
    elif "arrange" in request.POST:
        editor = Editor.sent(request.POST)
        context["shown"] = editor.arrange(request.POST["arrange"])
    else:
        editor = Editor.sent(request.POST)
        try:
            document = parse(editor.document | ({"key": stored.key} if stored else {}))
            if "preview" not in request.POST:
                _require_no_conflict(study, stored, document["key"], context["version"] == version)
                return _announce_saved(request, changes.save(study, editor.head["when"], document))
            context["preview"] = AnswerForm(Content(document))
        except Refusal as refusal:
            context |= {"error": capfirst(str(refusal))}
            if isinstance(refusal, _ChangedElsewhere):
                context["version"] = version
    parts = editor.parts
    _offer_moments(parts["head"].fields["when"], study)
    parts["head"].fields["key"].widget.attrs["readonly"] = bool(stored)
    return render(request, "admin/settings/questionnaire_editor.html", context | parts)


def file(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    questionnaire = get_object_or_404(study.questionnaires, pk=pk)
    text = tomli_w.dumps(questionnaire.document, multiline_strings=True)
    return download(iter([text.encode()]), f"{questionnaire.key}.toml")


class _ChangedElsewhere(Refusal):
    """Someone has saved the questionnaire since its editor was opened."""


def _require_no_conflict(
    study: Study, stored: Questionnaire | None, key: str, is_current: bool
) -> None:
    if not is_current:
        raise _ChangedElsewhere(
            "This was changed after you opened it. Save again to replace that change."
        )
    if not stored and study.questionnaires.filter(key=key).exists():
        raise Refusal(f"There is already a questionnaire {key}. Give this one another key.")


def _moments(study: Study) -> list[tuple[str, str]]:
    """List the moments at which this study can show a questionnaire, as choices for a form.

    A study without chats has only one such moment: intake, when a person joins.
    """
    return [
        (str(when.value), when.label) for when in When if study.has_chats or when == When.INTAKE
    ]


def _offer_moments(field: Any, study: Study) -> None:
    """Give the field the study's moments as its choices, and hide it if there is only one."""
    field.choices = _moments(study)
    if not study.has_chats:
        field.widget, field.initial = forms.HiddenInput(), When.INTAKE.value


def _new_editor(request: HttpRequest) -> Editor:
    editor = Editor({"when": request.GET.get("when", When.INTAKE.value)}, [], [])
    editor.arrange("add item")
    return editor


def _announce_saved(request: HttpRequest, questionnaire: Questionnaire) -> HttpResponse:
    messages.success(request, f"The questionnaire {questionnaire} is saved.")
    return redirect("admin:questionnaires", questionnaire.study.slug)
