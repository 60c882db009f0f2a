"""What every form that is posted gets, whichever view takes it. `forms.js` is the other half."""

import hashlib
import json

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import is_valid_path, reverse
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from reviewqueue.errors import Busy, Conflict, Refusal
from reviewqueue.events.receipts import AlreadyDone, earlier_receipt, once
from reviewqueue.web.access import is_scripted
from reviewqueue.web.failures import failure_page
from reviewqueue.web.middleware import Handler

TOKEN = "csrfmiddlewaretoken"
ALREADY_DONE = "That had already gone through, so it was not done a second time."
_KEY_UNSEEN = "A key is shown only once. If you did not copy it, revoke it and make another."
_LINK_UNSEEN = "A password link is shown only once. If you did not copy it, make another."
SHOWN_ONCE = {
    "key.created": _KEY_UNSEEN,
    "key.rotated": _KEY_UNSEEN,
    "user.created": _LINK_UNSEEN,
    "user.link_issued": _LINK_UNSEEN,
}


class FormMiddleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _has_lost_its_user(request):
            return JsonResponse({"signed_out": True, "other_user": request.user.get_username()})
        if not _is_form(request):
            return self.get_response(request)
        response = self._carry_out(request)
        if is_scripted(request) and response.has_header("Location") and not _is_htmx(request):
            # The script would follow it unseen, and use up the next page's messages.
            reply = JsonResponse({"location": response["Location"]})
            reply.cookies = response.cookies
            return reply
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, AlreadyDone):
            return back(request)
        if isinstance(error, Http404) and is_scripted(request):
            error = Conflict("Nothing was changed, because that no longer exists.")
        if isinstance(error, Busy):
            return failure_page(error.http_status, str(error))
        if not (isinstance(error, Refusal) and _is_form(request)):
            return None
        if is_scripted(request):
            return JsonResponse({"refusal": str(error), "is_stale": isinstance(error, Conflict)})
        messages.error(request, str(error))
        return back(request)

    def _carry_out(self, request: HttpRequest) -> HttpResponse:
        if not (digest := _digest(request)):
            return self.get_response(request)
        with once(digest):
            if not (receipt := earlier_receipt()):
                response = self.get_response(request)
                # A copy may have overtaken it, and the view has then refused or been stopped.
                if not (receipt := earlier_receipt()):
                    return response
        # Reading them drops whatever the view said in refusing.
        list(messages.get_messages(request))
        messages.info(request, f"{ALREADY_DONE} {SHOWN_ONCE.get(receipt.action, '')}".strip())
        return back(request)


def _is_form(request: HttpRequest) -> bool:
    return request.method == "POST" and not request.path.startswith(("/api/", "/metrics"))


def _is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def _has_lost_its_user(request: HttpRequest) -> bool:
    """Whether the page was shown to someone who is no longer the one signed in."""
    if not (shown_to := request.headers.get("Form-User")):
        return False
    return shown_to != str(request.user.pk) and request.path != reverse("account_logout")


def _digest(request: HttpRequest) -> str | None:
    """The same only for the same values, sent to the same address from one showing of a page.

    Django masks the CSRF token afresh for each page, so it names the showing. It is stored nowhere,
    so nobody can test guesses at a password or a card number against a digest.
    """
    route = is_valid_path(request.path_info)
    if not route or getattr(route.func, "is_safe_to_repeat", False):
        return None
    if not (showing := request.headers.get("Form-Id") or request.POST.get(TOKEN)):
        return None
    values = sorted(each for each in request.POST.lists() if each[0] != TOKEN)
    files = []
    for name, uploads in request.FILES.lists():
        for upload in uploads:
            content = hashlib.sha256()
            while piece := upload.read(2**20):
                content.update(piece)
            upload.seek(0)
            files.append((name, upload.name, content.hexdigest()))
    sent = json.dumps([showing, request.get_full_path(), values, files])
    return salted_hmac("form", sent, algorithm="sha256").hexdigest()


def back(request: HttpRequest) -> HttpResponse:
    page = request.headers.get("Referer", "")
    is_ours = "/" in page and url_has_allowed_host_and_scheme(page, request.get_host())
    return redirect(page if is_ours else "queue")
