"""Creating the first admin and choosing a password. django-allauth signs people in and out."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from reviewqueue.accounts import users
from reviewqueue.accounts.models import User
from reviewqueue.errors import Refusal
from reviewqueue.web.failures import failure_page


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, request: HttpRequest, level: int, *args: Any, **kwargs: Any) -> None:
        """Only errors, since the page already shows what has succeeded."""
        if level >= messages.ERROR:
            super().add_message(request, level, *args, **kwargs)


def _password(label: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


class PasswordForm(forms.Form):
    password = _password(
        "Password", validators=[validate_password], help_text="At least 12 characters."
    )
    again = _password("Password again")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class FirstAdminForm(PasswordForm):
    username = forms.CharField(max_length=150)
    field_order = ["username"]


@require_http_methods(["GET", "POST"])
def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    if not users.setup_token_is_valid(token):
        return failure_page(404, "This link has expired or been used. Sign in, or restart `serve`.")
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        try:
            admin = users.create_first_admin(
                form.cleaned_data["username"], form.cleaned_data["password"]
            )
        except Refusal as refusal:
            form.add_error("username", str(refusal))
        else:
            login(request, admin)
            return redirect("welcome")
    return render(request, "password.html", {"form": form, "title": "Create the first admin"})


@require_http_methods(["GET", "POST"])
def choose_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, token):
        return failure_page(404, "This link has expired or been used. Ask an admin for a new one.")
    form = PasswordForm(request.POST or None)
    if form.is_valid():
        users.set_password(user, form.cleaned_data["password"], actor=user.username)
        login(request, user)
        return redirect("queue")
    title = f"Choose a password for {user.username}"
    return render(request, "password.html", {"form": form, "title": title})
