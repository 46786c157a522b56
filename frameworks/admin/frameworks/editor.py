"""Making, copying and editing a framework. Every button sends the form; only Save stores it."""

import json
import re
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import translation

from frameworks.accounts.hashing import hashed
from frameworks.admin.frameworks.editor_forms import Draft
from frameworks.admin.frameworks.reach import author_of, frameworks_in
from frameworks.models import Dimension, Framework, Role, Study
from frameworks.rating.form_context import Asked
from frameworks.refusal import Refusal
from frameworks.studies.frameworks import changes
from frameworks.studies.frameworks.files import document_of, parse
from frameworks.studies.frameworks.outdated_texts import outdated_texts
from frameworks.studies.toml_files import Fields

# Only these buttons show validation errors. After Add, for example, an error about the new, empty
# dimension would be premature.
_CHECKING_ACTIONS = ("save", "preview")


def new(request: HttpRequest) -> HttpResponse:
    return _editor(request, None, is_new=True)


def copy(request: HttpRequest, key: str) -> HttpResponse:
    return _editor(request, _opened(request, key), is_new=True)


def edit(request: HttpRequest, key: str) -> HttpResponse:
    if framework := _opened(request, key):
        return _editor(request, framework, is_new=False)
    return _editor(request, None, is_new=True, deleted_key=key)


def _opened(request: HttpRequest, key: str) -> Framework | None:
    """Return the framework that the editor was opened on, or None if it was deleted since then.

    A form that is sent after the deletion does not get a 404, which would lose what was typed.
    """
    if request.method == "POST":
        return frameworks_in(request).filter(key=key).first()
    return get_object_or_404(frameworks_in(request), key=key)


def _editor(
    request: HttpRequest, framework: Framework | None, is_new: bool, deleted_key: str = ""
) -> HttpResponse:
    """Show the editor, starting from `framework` or from nothing.

    With `is_new`, Save adds a framework. Otherwise it changes `framework`.
    """
    stored = document_of(framework) if framework else None
    edited = None if is_new else framework
    draft = Draft.of(stored) if stored else Draft.blank()
    if request.method == "POST":
        draft.read(request.POST)
    elif framework and is_new:
        name = f"{framework.name[:190]} (copy)"
        draft.framework |= {"key": changes.free_key(framework.key), "name": name}
    if edited:
        draft.framework["key"] = edited.key
    # The form for editing has no field for the key. So it lacks one only until the user has been
    # told of the deletion, and shown the form for a new framework.
    if just_deleted := bool(deleted_key) and "f-key" not in request.POST:
        draft.framework["key"] = deleted_key
    action, current = request.POST.get("action", ""), version_of(stored)
    author = author_of(request)
    is_changeable = edited and author.may_change(edited)
    studies = list(edited.studies.all()) if edited and is_changeable else []
    context: dict[str, Any] = {
        "framework": framework,
        "is_new": is_new,
        "draft": draft,
        "version": current,
        "opened": [draft.rearrange(action) if action or framework else 1],
        "just_deleted": just_deleted,
        "changed_since_opened": edited and request.POST.get("version", current) != current,
        "has_answers": edited and is_changeable and changes.has_answers(edited),
        "studies": [one for one in studies if one.is_open],
        "closed": not all(one.is_open for one in studies),
    }
    try:
        fields, dimensions = parse(draft.document())
        context["previews"] = [_preview(fields, dimensions, c) for c in ("en", *draft.languages)]
        before = parse(stored) if stored else (fields, dimensions)
        if action == "preview":
            context["opened"] = [n for n, one in enumerate(dimensions, 1) if one not in before[1]]
        outdated = (
            outdated_texts(before, (fields, dimensions)) if action in _CHECKING_ACTIONS else []
        )
        context |= {
            "outdated": outdated,
            "outdated_digest": version_of(outdated),
            "opened": [*context["opened"], *(one.dimension for one in outdated)],
            "opened_translations": [one.dimension for one in outdated if one.is_translation],
        }
        is_unseen = outdated and request.POST.get("outdated") != version_of(outdated)
        why = changes.why_unchangeable(edited, dimensions, author) if edited else ""
        context["why_a_copy"] = why
        # Show a warning instead of saving in three cases: the edit leaves a related text (such as a
        # translation) outdated, someone else has changed or deleted the framework, or saving would
        # make a copy that the user was not told about. Pressing Save again goes ahead.
        needs_warning = context["changed_since_opened"] or (why and "as_copy" not in request.POST)
        if action == "save" and not (needs_warning or is_unseen or just_deleted):
            return _save(request, fields, dimensions, is_new)
    except Refusal as refusal:
        if action in _CHECKING_ACTIONS:
            context["error"] = str(refusal)
            at_fault = re.search(r"dimension (\d+)", str(refusal))
            context["opened"] = [int(at_fault[1])] if at_fault else []
            if " translation of " in str(refusal):
                context["opened_translations"] = context["opened"] or [0]
    return render(request, "admin/frameworks/editor.html", context)


def version_of(value: Any) -> str:
    """Hash what a page shows, so that its form can tell later whether that has changed."""
    return hashed(json.dumps(value, sort_keys=True))[:16]


def _save(
    request: HttpRequest, fields: Fields, dimensions: list[Fields], is_new: bool
) -> HttpResponse:
    author = author_of(request)
    if is_new:
        saved, why = changes.add_framework(fields, dimensions, author.user), ""
    else:
        saved, why = changes.save_framework(fields, dimensions, author)
    as_copy = f" as the copy {saved.key}, which a new study can use. {why}" if why else "."
    messages.success(request, f"Saved{as_copy}")
    return redirect("admin:framework", saved.key)


def _preview(fields: Fields, dimensions: list[Fields], language: str) -> dict[str, Any]:
    """Return the questions as a rater would see them in this language, from the unsaved draft."""
    with translation.override(language):
        shown = [
            Dimension(**one, option_keys=[option["key"] for option in one["options"]]).translated
            for one in dimensions
        ]
        guidance = Framework(**fields).translated.guidance
    is_of_pairs = changes.are_preferences(dimensions)
    whole = "For each pair" if is_of_pairs else "For the whole conversation"
    shown = [one.seen(is_swapped=False) for one in shown]
    steps = {
        "For each of the supporter's turns": [d for d in shown if d.is_asked_of(Role.SUPPORTER)],
        "For each of the seeker's turns": [d for d in shown if d.is_asked_of(Role.SEEKER)],
        whole: [d for d in shown if d.is_of_whole],
    }
    return {
        "language": translation.get_language_info(language),
        "is_translated": any(language in one["translations"] for one in (fields, *dimensions)),
        "guidance": guidance,
        "dimensions": shown,
        # A blank study, because the template that shows a question reads a study's settings.
        "study": Study(),
        "steps": [
            (title, [Asked(one, f"{language}{at}{one.key}", None, None, [], "") for one in own])
            for at, (title, own) in enumerate(steps.items(), 1)
            if own
        ],
    }
