"""A study's Team page, on which its managers add colleagues, and change and remove their roles."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frameworks.accounts import invitations, link_limits, roles
from frameworks.accounts.rights import rights_of, team
from frameworks.admin.team.invitation_links import show_invitation, shown_once
from frameworks.admin.team.people import ColleagueForm, show_role
from frameworks.models import Invitation, Study, TeamRole
from frameworks.refusal import Refusal


def index(request: HttpRequest, study: Study) -> HttpResponse:
    user = cast(User, request.user)
    if username := request.POST.get("remove") or request.GET.get("remove"):
        roles.require_another_manager(person := _colleague(study, username), study)
        if "confirmed" not in request.POST:
            context = {"study": study, "person": person}
            return render(request, "admin/team/remove_role.html", context)
        roles.set_role(person, None, study)
        messages.success(request, f"{username} now has no role in this study.")
        return _unless_stepped_down(request, study, redirect(request.path))
    for role in TeamRole:
        if username := request.POST.get(f"make_{role}"):
            token = invitations.give_role(_colleague(study, username), role, [study])
            return _unless_stepped_down(request, study, show_role(request, username, role, token))
    if username := request.POST.get("recover"):
        token = invitations.recover_staff(_colleague(study, username))
        return show_invitation(request, username, token)
    if username := request.POST.get("revoke"):
        person_here = study.roles.filter(user__username=username).first()
        if person_here and link_limits.may_take_over(user, person_here.user):
            invitations.revoke(username=username)
        invitations.revoke(username=username, studies=study)
        return redirect(request.path)
    form = ColleagueForm(request)
    if form.is_valid():
        with form.showing_refusal():
            return form.add(request, [study])
    live = Invitation.objects.live()
    colleagues = [
        (
            held,
            link_limits.may_take_over(user, held.user),
            live.filter(username=held.user.username).last(),
        )
        for held in study.roles.select_related("user").order_by("user__username")
    ]
    shown = {
        "study": study,
        "form": form,
        "colleagues": colleagues,
        "has_other_managers": study.roles.filter(role=TeamRole.MANAGER).count() > 1,
        "pending": list(filter(link_limits.is_allowed, live.filter(studies=study))),
        "site_wide": [one for one in team().order_by("username") if roles.role_of(one)],
    }
    return render(request, "admin/team/study_team.html", shown | shown_once(request))


def _colleague(study: Study, username: str) -> User:
    if held := study.roles.filter(user__username=username).first():
        return held.user
    raise Refusal(f"{username} has no role in this study.")


def _unless_stepped_down(
    request: HttpRequest, study: Study, response: HttpResponse
) -> HttpResponse:
    """Return the response, or lead someone who no longer manages the study to a page that opens."""
    rights = rights_of(request.user)
    if rights.may_manage(study):
        return response
    return redirect("admin:index" if rights.is_on_team else "home")
