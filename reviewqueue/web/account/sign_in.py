"""Creating the first admin and choosing a password. django-allauth signs people in and out."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.utils import perform_login
from django.contrib import messages
from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from reviewqueue.accounts import password_links, users
from reviewqueue.accounts.credentials import sign_in_methods
from reviewqueue.errors import Refusal
from reviewqueue.web.account.password_forms import FirstAdminForm, PasswordForm
from reviewqueue.web.failures import failure_page


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, request: HttpRequest, level: int, *args: Any, **kwargs: Any) -> None:
        """Only errors, since the page already shows what has succeeded."""
        if level >= messages.ERROR:
            super().add_message(request, level, *args, **kwargs)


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
    return render(
        request, "account/password.html", {"form": form, "title": "Create the first admin"}
    )


@require_http_methods(["GET", "POST"])
def choose_password(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    if not (user := password_links.user_for_link(user_id, token)):
        return failure_page(404, password_links.DEAD_LINK)
    form = PasswordForm(request.POST or None, user=user)
    if form.is_valid():
        password_links.use_password_link(user, token, form.cleaned_data["password"])
        logout(request)
        # As from the sign-in page, so that it asks for a code if theirs are on.
        response: HttpResponse = perform_login(request, user)
        return response
    title = f"Choose a password for {user.username}"
    return render(
        request, "account/password.html", {"form": form, "title": title} | sign_in_methods(user)
    )
