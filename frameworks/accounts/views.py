"""The pages and forms for accepting an invitation and for changing a password."""

import re
from typing import Any

from django.contrib import messages
from django.contrib.auth.forms import (
    PasswordChangeForm,
    SetPasswordForm,
    UserCreationForm,
)
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache

from frameworks.accounts import invitations, passwords, sign_in
from frameworks.models import Invitation, Participant
from frameworks.refusal import Refusal


def _shorten_help(fields: dict[str, Any], first: str, second: str) -> None:
    fields[first].help_text = _("At least 8 characters, and not a common one.")
    fields[second].label, fields[second].help_text = _("Password again"), ""


class NewAccountForm(UserCreationForm):
    def __init__(self, *args: Any, fixed_username: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = _("You will sign in with this. It has no spaces.")
        self.fields["username"].disabled = fixed_username
        self.fields["username"].widget.attrs["dir"] = "auto"
        _shorten_help(self.fields, "password1", "password2")


class NewPasswordForm(SetPasswordForm):
    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(user, *args, **kwargs)
        _shorten_help(self.fields, "new_password1", "new_password2")


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Show an invitation, and accept it on a POST.

    A GET must not use up the link, because mail scanners open the links in an email.
    """
    invitation = invitations.find(token)
    state = invitations.state_of(invitation) if invitation else "unknown"
    if invitation is None or state != "live":
        status = 410 if invitation else 404
        return render(request, "accounts/dead_link.html", {"state": state}, status=status)

    account = invitations.account_of(invitation)
    signed_in = request.user if isinstance(request.user, User) else None
    if signed_in and Participant.objects.filter(rater__user=signed_in).exists():
        signed_in = None  # A crowd worker's account may not join a second study.
    may_join_as = signed_in if invitation.rater and account in (None, signed_in) else None
    joining = may_join_as if "as_current" in request.POST else None
    form = _form(invitation, account, request if request.method == "POST" and not joining else None)

    if user := joining or (form.save(commit=False) if form.is_valid() else None):
        try:
            invitations.accept(invitation, user)
        except Refusal as refusal:
            messages.error(request, str(refusal))
        else:
            sign_in.without_password(request, user)
            rater = invitation.rater
            return redirect("resume", rater.study.slug) if rater else redirect("admin:index")
    return render(
        request,
        "accounts/join.html",
        {"invitation": invitation, "account": account, "may_join_as": may_join_as, "form": form},
    )


def _form(
    invitation: Invitation, account: User | None, posted: HttpRequest | None
) -> NewAccountForm | NewPasswordForm:
    data = posted.POST if posted else None
    if account:
        return NewPasswordForm(account, data)
    name = invitation.rater.name if invitation.rater else invitation.username
    return NewAccountForm(
        data,
        initial={"username": re.sub(r"[^\w.@+-]+", ".", name).strip(".")}
        if invitation.rater
        else {"username": name},
        fixed_username=bool(invitation.username),
    )


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    form_class = ChangePasswordForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("home")
    success_message = gettext_lazy("Your password is changed.")

    def form_valid(self, form: Any) -> HttpResponse:
        passwords.note_change(form.user)
        return super().form_valid(form)
