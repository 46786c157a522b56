"""The forms for creating an account and for setting a password."""

from typing import Any

from django.contrib.auth.forms import (
    PasswordChangeForm,
    SetPasswordForm,
    UserCreationForm,
)
from django.contrib.auth.models import User
from django.utils.translation import gettext as _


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
