"""A person's own ways to sign in: their password, a second factor, and the company's provider."""

import logging
from collections.abc import Callable
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from csp.decorators import csp_update
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from requests import RequestException

from reviewqueue.accounts.credentials import (
    auditing_sign_in_methods,
    disconnect_provider,
    end_sign_ins,
    sign_in_methods,
)
from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.accounts.users import set_password
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.account.password_forms import ChangePasswordForm
from reviewqueue.web.failures import failure_page

logger = logging.getLogger(__name__)

PROVIDER_FAILED = "The provider did not sign you in. Try again, or use your password."


def may_post_to_provider(view: Callable[..., Any]) -> Any:
    """Browsers hold the redirects after a form to `form-action`, and a provider makes several."""
    scheme = settings.OIDC_URL.partition(":")[0]
    return csp_update({"form-action": [f"{scheme}:"]})(view) if scheme else view


@may_post_to_provider
@page(PEOPLE, "GET", "POST")
def account(request: SignedInRequest) -> HttpResponse:
    user = request.user
    if request.POST.get("do") == "disconnect":
        disconnect_provider(user, actor=user.username)
        end_sign_ins(user, but=request.session.session_key)
        return redirect("mfa_index")
    form = ChangePasswordForm(request.POST or None, user=user)
    if form.is_valid():
        set_password(user, form.cleaned_data["password"], actor=user.username)
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed. Your other browsers are signed out.")
        return redirect("mfa_index")
    return render(request, "account/page.html", {"form": form} | sign_in_methods(user))


def audited(view: Callable[..., Any]) -> Any:
    """Record what one of django-allauth's views changes in how its visitor signs in."""

    def recording(request: HttpRequest, **kwargs: Any) -> Any:
        if not isinstance(user := request.user, User):
            return view(request, **kwargs)
        had_codes = sign_in_methods(user)["codes"]
        with auditing_sign_in_methods(user, actor=user.username):
            response = view(request, **kwargs)
        # Or whoever has the password, and is signed in already, could turn them off again.
        if sign_in_methods(user)["codes"] and not had_codes:
            end_sign_ins(user, but=request.session.session_key)
        return response

    return recording


def own_page(view: Callable[..., Any]) -> Any:
    return page(PEOPLE, "GET", "POST")(audited(view))


def asks_provider(view: Callable[..., Any]) -> Any:
    def asking(request: HttpRequest, provider_id: str) -> Any:
        try:
            return view(request, provider_id=provider_id)
        except (RequestException, KeyError) as error:
            logger.warning("The sign-on provider is unreachable, or is not one: %s", error)
            return failure_page(502, PROVIDER_FAILED)

    return asking


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Only an account that its owner has connected signs in. No name or address is trusted."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if not sociallogin.is_existing and sociallogin.state.get("process") != "connect":
            raise ImmediateHttpResponse(
                failure_page(
                    403,
                    "That account is not connected. Sign in with your password, and connect it "
                    "from the page behind your name.",
                )
            )

    def on_authentication_error(self, *args: Any, **kwargs: Any) -> NoReturn:
        error = kwargs.get("exception")
        logger.warning(
            "Single sign-on failed: %s", (error and error.__cause__) or error or kwargs.get("error")
        )
        raise ImmediateHttpResponse(failure_page(401, PROVIDER_FAILED))

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: Any) -> str:
        return reverse("mfa_index")
