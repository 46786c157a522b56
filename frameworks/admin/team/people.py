"""The Team page, on which a site-wide manager adds colleagues and changes their site-wide roles."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import invitations, passwords, roles
from frameworks.accounts.rights import team
from frameworks.admin.forms import Form
from frameworks.admin.team.invitation_links import show_invitation, shown_once
from frameworks.models import Invitation, Study, TeamRole
from frameworks.refusal import Refusal


class ColleagueForm(Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=TeamRole.choices, initial=TeamRole.ANALYST)
    promote = forms.BooleanField(required=False, label="This is an existing account")

    def add(self, request: HttpRequest, studies: Sequence[Study]) -> HttpResponse:
        """Add the person to these studies, or else site-wide, and show any link for them."""
        name, role, promote = (self.cleaned_data[key] for key in ("username", "role", "promote"))
        return show_role(
            request, name, role, invitations.invite_staff(name, role, promote, studies)
        )


def show_role(request: HttpRequest, name: str, role: str, token: str | None) -> HttpResponse:
    """Say that someone was given a role, and show the link that they need for it, if any."""
    if token is None:
        messages.success(request, f"{name} now has the role of {role}, and the same password.")
        return redirect(request.path)
    if (account := invitations.account_recovered_by(token)) and not account.has_usable_password():
        messages.warning(request, f"{name} now has the role of {role}. {passwords.ENDED}")
    return show_invitation(request, name, token)


class SiteColleagueForm(ColleagueForm):
    studies = forms.ModelMultipleChoiceField(
        Study.objects.order_by("name"),
        required=False,
        label="In these studies",
        widget=forms.CheckboxSelectMultiple({"class": "scrolling"}),
    )
    is_site_wide = forms.BooleanField(
        required=False, label="Or site-wide, in all present and future studies"
    )
    field_order = ["username", "role", "studies", "is_site_wide"]

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        if "studies" in chosen and bool(chosen["studies"]) == chosen["is_site_wide"]:
            raise forms.ValidationError("Tick either some studies or site-wide.")
        return chosen


def index(request: HttpRequest) -> HttpResponse:
    if username := request.POST.get("remove") or request.GET.get("remove"):
        return _remove_role(request, get_object_or_404(User, username=username.replace("\0", "")))
    if username := request.POST.get("revoke"):
        invitations.revoke(username=username)
        return redirect(request.path)
    if username := request.POST.get("recover"):
        return show_invitation(request, username, invitations.recover_staff(_colleague(username)))
    for role in TeamRole:
        if username := request.POST.get(f"make_{role}"):
            if not roles.role_of(person := _colleague(username)):
                raise Refusal(f"{username} no longer has a site-wide role.")
            response = show_role(request, username, role, invitations.give_role(person, role))
            return redirect("admin:index") if person == request.user else response
    form = SiteColleagueForm(request)
    if form.is_valid():
        with form.showing_refusal():
            return form.add(request, form.cleaned_data["studies"])
    live = Invitation.objects.live().exclude(username="").prefetch_related("studies")
    links = {one.username: one for one in live}
    people = team().order_by("username").prefetch_related("study_roles__study")
    names = {person.username for person in people}
    context = {
        "form": form,
        "staff": [(one, roles.role_of(one), links.get(one.username)) for one in people],
        "has_other_managers": roles.managers().count() > 1,
        "pending": [
            one for one in live if one.username not in names and invitations.state_of(one) == "live"
        ],
        **shown_once(request),
    }
    return render(request, "admin/team/people.html", context)


def _colleague(username: str) -> User:
    if person := team().filter(username=username).first():
        return person
    raise Refusal(f"{username} is no longer on the team.")


def _remove_role(request: HttpRequest, person: User) -> HttpResponse:
    try:
        roles.require_another_manager(person)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(request.path)
    if "confirmed" not in request.POST:
        return render(request, "admin/team/remove_role.html", {"person": person})
    roles.remove_from_team(person)
    messages.success(request, f"{person.username} can no longer open the admin.")
    return redirect("home" if person == request.user else request.path)
