"""The step-by-step form that sets up a new study. Each step is saved when the user leaves it."""

from collections.abc import Callable
from typing import Any, cast

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from frameworks.accounts import invitations, roles
from frameworks.admin.access import rights_in
from frameworks.admin.data import imports
from frameworks.admin.forms import Form, text_area
from frameworks.admin.frameworks.reach import frameworks_in
from frameworks.admin.raters import assistants
from frameworks.admin.settings.chats import LimitsForm
from frameworks.admin.settings.general import TextsForm
from frameworks.admin.team.invitation_links import show_invitations, shown_once
from frameworks.models import CrowdLink, Framework, Job, Kind, Study
from frameworks.refusal import Refusal
from frameworks.studies import chat_settings, setup
from frameworks.studies.raters import clean_name

STEPS = {
    "framework": "Framework",
    "conversations": "Conversations",
    "guidelines": "Guidelines",
    "raters": "Raters",
    "ready": "Ready",
}
_TITLES_WITH_CHATS = {"conversations": "Chats", "raters": "Participants"}
_MOST_NAMES = 200


class FrameworkForm(Form):
    name = forms.CharField(max_length=200, help_text="Raters see this.")
    slug = forms.CharField(
        label="Short name",
        max_length=80,
        required=False,
        help_text="For addresses, commands and exports. If empty, it is made from the name.",
    )
    framework = forms.ModelChoiceField(
        Framework.objects.none(),
        to_field_name="key",
        widget=forms.RadioSelect,
        error_messages={
            "required": "Choose a framework.",
            "invalid_choice": "That framework has been deleted. Choose another.",
        },
    )

    def __init__(self, request: HttpRequest, **more: Any) -> None:
        super().__init__(request, **more)
        self.set_queryset("framework", frameworks_in(request))


class NewStudyForm(FrameworkForm):
    chats = forms.BooleanField(required=False)
    conversations_from = forms.ModelChoiceField(
        Study.objects.none(), required=False, to_field_name="slug", widget=forms.HiddenInput
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.set_queryset("conversations_from", rights_in(request).managed_studies)


class ConversationsForm(Form):
    file = imports.files_field(required=False)
    copy_from = forms.ModelChoiceField(
        Study.objects.none(),
        label="Or copy another study’s conversations",
        required=False,
        empty_label="Do not copy any",
        to_field_name="slug",
        help_text="Their ratings are not copied.",
    )

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request)
        # An analyst may not copy, since they could then show the texts to raters of their own.
        managed = rights_in(request).managed_studies
        sources = managed.filter(
            pk__in=[other.pk for other in managed if other.conversations.exists()]
        ).exclude(pk=study.pk)
        self.set_queryset("copy_from", sources)
        if study.conversations.exists() or not sources:
            self.fields["copy_from"].widget = forms.HiddenInput()


class RatersForm(Form):
    names = text_area(5, "One name a line. Each person gets a link of their own.")


def begin(request: HttpRequest) -> HttpResponse:
    form = NewStudyForm(request)
    if form.is_valid():
        with form.showing_refusal(), transaction.atomic():
            fields = form.cleaned_data
            has_chats = fields.pop("chats")
            slug = fields.pop("slug") or setup.suggest_slug(fields["name"])
            study = setup.create_study(slug, fields.pop("framework").key, **fields)
            roles.give_to_maker(cast(User, request.user), study)
            if has_chats:
                chat_settings.switch_on(study)
            return redirect("admin:set_up", study.slug, "conversations")
    return _page(request, None, "framework", form=form, frameworks=frameworks_in(request))


def step(request: HttpRequest, study: Study, step: str) -> HttpResponse:
    if step not in _VIEWS:
        raise Http404
    return _VIEWS[step](request, study)


def _framework(request: HttpRequest, study: Study) -> HttpResponse:
    initial = {"name": study.name, "slug": study.slug, "framework": study.framework.key}
    form = FrameworkForm(request, initial=initial)
    if form.is_valid():
        fields = form.cleaned_data
        with form.showing_refusal(), transaction.atomic():
            setup.change_framework(study, fields["framework"])
            setup.update_study(study, name=fields["name"], slug=fields["slug"] or study.slug)
            return _onward(request, study, "conversations")
    return _page(request, study, "framework", form=form, frameworks=frameworks_in(request))


def _conversations(request: HttpRequest, study: Study) -> HttpResponse:
    if study.has_chats:
        return _chats(request, study)
    form = ConversationsForm(request, study)
    if form.is_valid():
        with form.showing_refusal():
            uploads, source = form.cleaned_data["file"], form.cleaned_data["copy_from"]
            if uploads and source:
                raise Refusal("Choose files or a study to copy, not both.")
            if uploads:
                return imports.upload(request, study, "conversations", uploads, in_set_up=True)
            if source:
                setup.copy_conversations(source, study)
            return _onward(request, study, "guidelines")
    unfinished = study.jobs.exclude(step=Job.Step.IMPORT, state=Job.State.DONE)
    return _page(request, study, "conversations", form=form, unfinished=unfinished)


def _chats(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the second set-up step of a study with chats: its AI assistants and its chat limits."""
    form = LimitsForm(request, study.chat_settings)
    if form.is_valid():
        with form.showing_refusal():
            chat_settings.update_settings(study, **form.cleaned_data)
            if "new_assistant" in request.POST:
                return redirect(f"{reverse('admin:new_assistant', args=[study.slug])}?set_up")
            return _onward(request, study, "guidelines")
    return _page(request, study, "conversations", "chats", form=form, **assistants.listing(study))


def _guidelines(request: HttpRequest, study: Study) -> HttpResponse:
    form = TextsForm(request, study)
    if form.is_valid() and "preview" not in request.POST:
        with form.showing_refusal():
            setup.update_study(study, **form.cleaned_data)
            return _onward(request, study, "raters")
    return _page(request, study, "guidelines", form=form)


def _raters(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the set-up step that makes an invitation link for each typed name.

    If the manager jumps to another step, no links are made, because they can be shown only once and
    would be missed. The typed names are kept in the session instead.
    """
    session_key = _names_key(study)
    form = RatersForm(request, suggested={"names": request.session.get(session_key)})
    if form.is_valid():
        request.session[session_key] = names = form.cleaned_data["names"]
        if "go" in request.POST or not names:
            return _onward(request, study, "ready")
        with form.showing_refusal():
            tokens = _invite_all(study, names.splitlines())
            del request.session[session_key]
            return show_invitations(request, tokens)
    invited = study.raters.filter(invitations__isnull=False).distinct()
    return _page(request, study, "raters", form=form, invited=invited, **shown_once(request))


def _ready(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        return _onward(request, study, "ready")
    return _page(
        request,
        study,
        "ready",
        ratable=study.assistants.filter(takes_new=True).count()
        if study.has_chats
        else study.with_text,
        invited=study.raters.filter(invitations__isnull=False).distinct().count(),
        waiting=request.session.get(_names_key(study)),
        has_crowd_link=CrowdLink.objects.filter(study=study).exists(),
    )


_VIEWS: dict[str, Callable[[HttpRequest, Study], HttpResponse]] = dict(
    zip(STEPS, (_framework, _conversations, _guidelines, _raters, _ready), strict=True)
)


@transaction.atomic
def _invite_all(study: Study, lines: list[str]) -> dict[str, str]:
    names = dict.fromkeys(clean_name(line) for line in lines if line.strip())
    if len(names) > _MOST_NAMES:
        raise Refusal(f"Invite at most {_MOST_NAMES} at a time. For a crowd, use the crowd link.")
    kind = Kind.SELF if study.has_chats else None
    return {name: invitations.invite_rater(study, name, kind, is_first=True) for name in names}


def _names_key(study: Study) -> str:
    return f"names:{study.uid}"


def _onward(request: HttpRequest, study: Study, usual: str) -> HttpResponse:
    """Redirect to the step whose button was pressed. The default is `usual`, the next step."""
    asked = request.POST.get("go")
    return redirect("admin:set_up", study.slug, asked if asked in STEPS else usual)


def _page(
    request: HttpRequest, study: Study | None, step: str, template: str = "", **context: Any
) -> HttpResponse:
    before = dict(zip(list(STEPS)[1:], STEPS, strict=False)).get(step)
    steps = STEPS | (_TITLES_WITH_CHATS if study and study.has_chats else {})
    context |= {"study": study, "steps": steps, "step": step, "before": before}
    return render(request, f"admin/studies/set_up/{template or step}.html", context)
