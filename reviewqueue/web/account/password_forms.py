"""The forms on which a password is chosen."""

from typing import Any

from allauth.account.adapter import get_adapter
from django import forms
from django.contrib.auth.password_validation import validate_password

from reviewqueue.accounts.models import User

RULES = "At least 12 characters, and unlike your username."


def _password(label: str, kind: str = "new", **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": f"{kind}-password"})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


class PasswordForm(forms.Form):
    password = _password("Password", help_text=RULES)
    again = _password("Password again")

    def __init__(self, data: Any, *, user: User) -> None:
        super().__init__(data)
        self.user = user

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        validate_password(password, self.user)
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class FirstAdminForm(PasswordForm):
    username = forms.CharField(max_length=150)
    field_order = ["username"]

    def __init__(self, data: Any) -> None:
        super().__init__(data, user=User())

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        self.user = User(username=username)
        return username


class ChangePasswordForm(PasswordForm):
    current = _password("Current password", "current")
    password = _password("New password", help_text=RULES)
    again = _password("New password again")
    field_order = ["current"]

    def clean_current(self) -> None:
        # Wrong guesses count towards the same lock as at signing in.
        if not get_adapter().reauthenticate(self.user, self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your current password.")

    def clean_password(self) -> str:
        if self.cleaned_data["password"] == self.data.get("current"):
            raise forms.ValidationError("The new password must differ from the current one.")
        return super().clean_password()
