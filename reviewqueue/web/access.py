"""The role check that every page has, and what a page may be allowed to load."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from csp.decorators import csp_update
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import Roles


class SignedInRequest(HttpRequest):
    user: User


View = Callable[..., HttpResponseBase]

# Plotly and Swagger UI write inline styles. Scripts stay limited to our own files.
allow_inline_styles = csp_update({"style-src": ["'unsafe-inline'"]})


def safe_to_repeat(view: View) -> View:
    """Carry out its form each time that it is sent. Put this above `page`."""
    vars(view)["is_safe_to_repeat"] = True
    return view


def is_scripted(request: HttpRequest) -> bool:
    """Whether `forms.js` sent it, and so the form is still on the screen."""
    return "Form-Id" in request.headers


def page(roles: Roles, *methods: str) -> Callable[[View], View]:
    """Let in only these roles, and only these methods (GET if none is named)."""

    def decorate(view: View) -> View:
        @wraps(view)
        @require_http_methods(methods or ("GET", "HEAD"))
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            if not isinstance(request.user, User):
                if getattr(request, "htmx", False):
                    return HttpResponseClientRefresh()
                if request.method != "POST":
                    return redirect_to_login(request.get_full_path())
                messages.error(request, "Your sign-in had ended, so that was not saved.")
                # Signing in ends with a GET, which an action's address would refuse.
                return redirect_to_login("/")
            if request.user.role not in roles:
                raise PermissionDenied
            return view(request, **kwargs)

        return guarded

    return decorate
