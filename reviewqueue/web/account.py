"""A person's own ways to sign in: a second factor, and the company's provider."""

import logging
from collections.abc import Callable
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from csp.decorators import csp_update
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from requests import RequestException

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.accounts.ways_in import disconnect_provider, recorded_ways_in, ways_in
from reviewqueue.web.access import SignedInRequest, page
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
    if request.method == "POST":
        disconnect_provider(request.user)
        _end_other_sign_ins(request, request.user)
        return redirect("mfa_index")
    return render(request, "account/page.html", ways_in(request.user))


def audited(view: Callable[..., Any]) -> Any:
    """Record what one of django-allauth's views changes in how its visitor signs in."""

    def recording(request: HttpRequest, **kwargs: Any) -> Any:
        if not isinstance(user := request.user, User):
            return view(request, **kwargs)
        had_codes = ways_in(user)["codes"]
        with recorded_ways_in(user):
            response = view(request, **kwargs)
        # Or whoever has the password, and is signed in already, could turn them off again.
        if ways_in(user)["codes"] and not had_codes:
            _end_other_sign_ins(request, user)
        return response

    return recording


def _end_other_sign_ins(request: HttpRequest, user: User) -> None:
    current = Session.objects.filter(expire_date__gt=timezone.now())
    for each in current.exclude(pk=request.session.session_key):
        if each.get_decoded().get(SESSION_KEY) == str(user.pk):
            each.delete()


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
