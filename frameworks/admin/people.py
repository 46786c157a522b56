"""Managers and analysts."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import invitations, roles
from frameworks.admin.forms import Form
from frameworks.admin.handing_out import hand_out, new_link
from frameworks.models import Invitation


class StaffForm(Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=Invitation.Role.choices, initial=Invitation.Role.ANALYST)
    promote = forms.BooleanField(required=False, label="Promote a rater's account")


def index(request: HttpRequest) -> HttpResponse:
    if username := request.POST.get("remove"):
        roles.set_role(get_object_or_404(User, username=username), None)
        messages.success(request, f"{username} can no longer open the admin.")
        return redirect("home" if username == request.user.get_username() else request.path)
    if username := request.POST.get("revoke"):
        invitations.revoke(username=username)
        return redirect(request.path)
    form = StaffForm(request)
    if form.is_valid():
        with form.showing_refusal():
            token = invitations.invite_staff(**form.cleaned_data)
            return hand_out(request, form.cleaned_data["username"], token)
    context = {
        "form": form,
        "staff": User.objects.filter(is_staff=True).order_by("username"),
        "pending": Invitation.objects.live().exclude(username=""),
        "new_link": new_link(request),
    }
    return render(request, "admin/people.html", context)
