"""The Team page, on which a manager invites managers and analysts, and changes their roles."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import invitations, roles
from frameworks.admin.forms import Form
from frameworks.admin.team.invitation_links import show_invitation, shown_once
from frameworks.models import Invitation, TeamRole
from frameworks.refusal import Refusal


class StaffForm(Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=TeamRole.choices, initial=TeamRole.ANALYST)
    promote = forms.BooleanField(required=False, label="Promote a rater's account")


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
            roles.set_role(person := _colleague(username), role)
            messages.success(request, f"{username} now has the role of {role}.")
            return redirect("admin:index" if person == request.user else request.path)
    form = StaffForm(request)
    if form.is_valid():
        with form.showing_refusal():
            token = invitations.invite_staff(**form.cleaned_data)
            return show_invitation(request, form.cleaned_data["username"], token)
    links = {one.username: one for one in Invitation.objects.live().exclude(username="")}
    staff = User.objects.filter(is_staff=True).order_by("username")
    context = {
        "form": form,
        "staff": [(person, links.pop(person.username, None)) for person in staff],
        "has_other_managers": roles.managers().count() > 1,
        "pending": links.values(),
        **shown_once(request),
    }
    return render(request, "admin/team/people.html", context)


def _colleague(username: str) -> User:
    if person := User.objects.filter(username=username, is_staff=True).first():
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
    roles.set_role(person, None)
    messages.success(request, f"{person.username} can no longer open the admin.")
    return redirect("home" if person == request.user else request.path)
