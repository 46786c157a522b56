"""The API page. Everyone makes their own tokens, and site-wide managers may revoke anyone's."""

from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from frameworks.accounts import api_tokens
from frameworks.admin.access import rights_in
from frameworks.admin.forms import (
    Form,
    id_from,
)
from frameworks.admin.team.invitation_links import show_once, shown_once
from frameworks.models import ApiToken


class TokenForm(Form):
    name = forms.CharField(
        label="What it is for", max_length=100, widget=forms.TextInput({"dir": "auto"})
    )
    days = forms.IntegerField(
        label="Days it lasts",
        min_value=1,
        max_value=api_tokens.MOST_DAYS,
        initial=api_tokens.USUAL_DAYS,
        widget=forms.NumberInput({"class": "short"}),
    )


def index(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if number := request.POST.get("revoke"):
        api_tokens.revoke(
            token := get_object_or_404(api_tokens.visible_to(user), pk=id_from(number))
        )
        messages.success(request, f"The token “{token.name}” is revoked.")
        return redirect(request.path)
    form = TokenForm(request)
    if form.is_valid():
        with form.showing_refusal():
            return show_once(request, new_token=api_tokens.issue(user, **form.cleaned_data))
    shown = sorted(api_tokens.visible_to(user), key=lambda one: one.state != ApiToken.State.ACTIVE)
    context = {"form": form, "tokens": shown, "rights": rights_in(request), **shown_once(request)}
    return render(request, "admin/team/api_tokens.html", context)
