"""Editing and copying a framework. Every button sends the whole form, and only Save stores it."""

import json
import re
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import translation

from frameworks.accounts.hashing import hashed
from frameworks.admin.frameworks.editor_forms import Draft
from frameworks.models import Dimension, Framework, Study
from frameworks.rating.rating_page import Asked
from frameworks.refusal import Refusal
from frameworks.studies.frameworks import changes
from frameworks.studies.frameworks.files import document_of, parse
from frameworks.studies.frameworks.outdated_texts import outdated_texts
from frameworks.studies.toml_files import Fields

# Only these buttons show validation errors. After Add, for example, an error about the new, empty
# dimension would be premature.
_CHECKING_ACTIONS = ("save", "preview")


def edit(request: HttpRequest, key: str) -> HttpResponse:
    return _editor(request, get_object_or_404(Framework, key=key), is_copy=False)


def copy(request: HttpRequest, key: str) -> HttpResponse:
    return _editor(request, get_object_or_404(Framework, key=key), is_copy=True)


def _editor(request: HttpRequest, framework: Framework, is_copy: bool) -> HttpResponse:
    stored = document_of(framework)
    version = _digest(stored)
    draft = Draft.of(stored)
    if request.method == "POST":
        draft.read(request.POST)
    elif is_copy:
        name = f"{framework.name[:190]} (copy)"
        draft.framework |= {"key": changes.free_key(framework.key), "name": name}
    if not is_copy:
        draft.framework["key"] = framework.key
    action = request.POST.get("action", "")
    context: dict[str, Any] = {
        "framework": framework,
        "is_copy": is_copy,
        "draft": draft,
        "version": version,
        "opened": [draft.rearrange(action)],
        "changed_since_opened": not is_copy and request.POST.get("version", version) != version,
        "has_answers": not is_copy and changes.has_answers(framework),
        "studies": [] if is_copy else [one for one in framework.studies.all() if one.is_open],
        "closed": not is_copy and framework.studies.filter(state=Study.State.CLOSED).exists(),
    }
    try:
        fields, dimensions = parse(draft.document())
        context["previews"] = [_preview(fields, dimensions, c) for c in ("en", *draft.languages)]
        before = parse(stored)
        if action == "preview":
            context["opened"] = [n for n, one in enumerate(dimensions, 1) if one not in before[1]]
        outdated = (
            outdated_texts(before, (fields, dimensions)) if action in _CHECKING_ACTIONS else []
        )
        context |= {
            "outdated": outdated,
            "outdated_digest": _digest(outdated),
            "opened": [*context["opened"], *(one.dimension for one in outdated)],
            "opened_translations": [one.dimension for one in outdated if one.is_translation],
        }
        is_unseen = outdated and request.POST.get("outdated") != _digest(outdated)
        why = context["why_a_copy"] = (
            "" if is_copy else changes.why_unchangeable(framework, dimensions)
        )
        # Show a warning instead of saving in three cases: the edit leaves a related text (such as a
        # translation) outdated, someone else has changed the framework, or saving would make a copy
        # that the user was not told about. Pressing Save again goes ahead.
        needs_warning = context["changed_since_opened"] or (why and "as_copy" not in request.POST)
        if action == "save" and not (needs_warning or is_unseen):
            return _save(request, fields, dimensions, is_copy)
    except Refusal as refusal:
        if action in _CHECKING_ACTIONS:
            context["error"] = str(refusal)
            at_fault = re.search(r"dimension (\d+)", str(refusal))
            context["opened"] = [int(at_fault[1])] if at_fault else []
            if " translation of " in str(refusal):
                context["opened_translations"] = context["opened"] or [0]
    return render(request, "admin/frameworks/editor.html", context)


def _digest(value: Any) -> str:
    return hashed(json.dumps(value, sort_keys=True))[:16]


def _save(
    request: HttpRequest, fields: Fields, dimensions: list[Fields], is_copy: bool
) -> HttpResponse:
    if is_copy:
        saved, why = changes.add_framework(fields, dimensions), ""
    else:
        saved, why = changes.save_framework(fields, dimensions)
    as_copy = f" as the copy {saved.key}, which a new study can use. {why}" if why else "."
    messages.success(request, f"Saved{as_copy}")
    return redirect("admin:framework", saved.key)


def _preview(fields: Fields, dimensions: list[Fields], language: str) -> dict[str, Any]:
    """Return the questions as a rater would see them in this language, from the unsaved draft."""
    with translation.override(language):
        shown = [Dimension(**dimension).translated for dimension in dimensions]
        guidance = Framework(**fields).translated.guidance
    steps = {
        "For each of the supporter's turns": [d for d in shown if d.is_of_turns],
        "For the whole conversation": [d for d in shown if d.is_of_whole],
    }
    return {
        "language": translation.get_language_info(language),
        "is_translated": any(language in one["translations"] for one in (fields, *dimensions)),
        "guidance": guidance,
        # A blank study, because the template that shows a question reads a study's settings.
        "study": Study(),
        "steps": [
            (title, [Asked(one, f"{language}{at}{one.key}", None, None, [], "") for one in own])
            for at, (title, own) in enumerate(steps.items(), 1)
            if own
        ],
    }
