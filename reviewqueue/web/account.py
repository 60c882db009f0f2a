"""A person's own ways to sign in: a second factor, and the company's provider."""

from collections.abc import Callable
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect import views as provider_views
from csp.decorators import csp_update
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from requests import RequestException

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.accounts.ways_in import disconnect_provider, recorded_ways_in, ways_in
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.failures import failure_page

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
        return redirect("mfa_index")
    return render(request, "account/page.html", ways_in(request.user))


def audited(view: Callable[..., Any]) -> Any:
    """Record what one of django-allauth's views changes in how its visitor signs in."""

    def recording(request: HttpRequest, **kwargs: Any) -> Any:
        if not isinstance(user := request.user, User):
            return view(request, **kwargs)
        with recorded_ways_in(user):
            return view(request, **kwargs)

    return recording


def own_page(view: Callable[..., Any]) -> Any:
    return page(PEOPLE, "GET", "POST")(audited(view))


@require_POST
def go_to_provider(request: HttpRequest, provider_id: str) -> Any:
    try:
        return provider_views.login(request, provider_id)
    except RequestException:
        return failure_page(502, PROVIDER_FAILED)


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
        raise ImmediateHttpResponse(failure_page(401, PROVIDER_FAILED))

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: Any) -> str:
        return reverse("mfa_index")
