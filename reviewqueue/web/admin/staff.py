"""An admin's pages for users and API keys. A link or a key is shown once, and never stored."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from reviewqueue.accounts import keys, staff
from reviewqueue.accounts.credentials import sign_in_methods, turn_codes_off, users_with_codes
from reviewqueue.accounts.models import ApiKey, User
from reviewqueue.accounts.password_links import issue_password_token
from reviewqueue.accounts.roles import ADMINS, Role
from reviewqueue.accounts.users import create_user, find_user
from reviewqueue.errors import Refusal
from reviewqueue.pipeline import staffing
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.stale import require_seen


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.ANALYST)


class InviteForm(RoleForm):
    username = forms.CharField(max_length=150)
    field_order = ["username"]


class KeyForm(forms.Form):
    username = forms.CharField()


@page(ADMINS, "GET", "POST")
def users(request: SignedInRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        try:
            user = create_user(**form.cleaned_data, actor=request.user.username)
        except Refusal as refusal:
            form.add_error("username", str(refusal))
        else:
            if user.role != Role.INTEGRATION:
                return _users_page(request, **_link_for(request, user))
            messages.success(request, f"{user.username} is added. Now give it a key.")
            return redirect("keys")
    return _users_page(request, form=form)


@page(ADMINS, "POST")
def change_user(request: SignedInRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, pk=user_id)
    actor = request.user.username
    form = RoleForm(request.POST)
    try:
        match request.POST.get("do"):
            case "link":
                return _users_page(request, **_link_for(request, user))
            # One's own go from the account page, which asks for the password first.
            case "codes_off" if user != request.user:
                turn_codes_off(user, actor=actor)
                messages.success(
                    request, f"{user.username} is signed out, and their codes are off."
                )
            case "deactivate":
                staffing.deactivate(user, actor=actor)
                messages.success(
                    request, f"{user.username} is signed out, and their keys and claims have ended."
                )
            case "reactivate":
                staff.set_active(user, True, actor=actor)
                messages.success(
                    request,
                    f"{user.username} is active again, and needs a new password link or key.",
                )
            case "role" if form.is_valid():
                changed = f"{user.username}'s role was changed to {user.role} meanwhile."
                require_seen(request, user.role, f"{changed} Set it again if you still want to.")
                staffing.change_role(user, form.cleaned_data["role"], actor=actor)
                messages.success(request, f"{user.username}'s role is now {user.role}.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("users")
    return redirect("users" if user != request.user or user.is_admin else "queue")


@page(ADMINS, "GET", "POST")
def api_keys(request: SignedInRequest) -> HttpResponse:
    form, new_key = KeyForm(request.POST or None), None
    try:
        if form.is_valid():
            new_key = keys.create_api_key(
                find_user(form.cleaned_data["username"]), actor=request.user.username
            )
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return _keys_page(request, new_key)


@page(ADMINS, "POST")
def rotate_key(request: SignedInRequest, key_id: int) -> HttpResponse:
    old = get_object_or_404(ApiKey, pk=key_id)
    try:
        return _keys_page(request, keys.rotate_api_key(old, actor=request.user.username))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("keys")


@page(ADMINS, "POST")
def revoke_key(request: SignedInRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=key_id)
    keys.revoke_api_keys(key.user, only=key, actor=request.user.username)
    messages.success(request, f"The key {key.prefix}… no longer works.")
    return redirect("keys")


def _link_for(request: SignedInRequest, user: User) -> dict[str, Any]:
    token = issue_password_token(user, actor=request.user.username)
    link = request.build_absolute_uri(reverse("choose_password", args=[user.pk, token]))
    return {"invited": user, "link": link} | sign_in_methods(user)


def _users_page(request: SignedInRequest, **context: Any) -> HttpResponse:
    usual = {
        "form": InviteForm(),
        "people": User.objects.select_related("passwordlink").order_by("-is_active", "username"),
        "with_codes": users_with_codes(),
        "roles": Role.values,
    }
    return render(request, "admin/users.html", usual | context)


def _keys_page(request: SignedInRequest, new_key: str | None) -> HttpResponse:
    context = {
        "new_key": new_key,
        "keys": keys.working_keys().select_related("user").order_by("-pk"),
        "people": User.objects.filter(is_active=True).order_by("username"),
    }
    return render(request, "admin/keys.html", context)
