"""The admin's page of exports."""

from django.http import HttpResponseBase
from django.shortcuts import render

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.reports.exports import EXPORTS, MEDIA_TYPES, download
from reviewqueue.web.access import SignedInRequest, page, safe_to_repeat


@safe_to_repeat
@page(ADMINS, "GET", "POST")
def exports(request: SignedInRequest) -> HttpResponseBase:
    kind, _, format = request.POST.get("file", "").partition(".")
    if kind in EXPORTS and format in MEDIA_TYPES:
        note_verdicts_seen(request.user)
        return download(kind, format, actor=request.user.username)
    columns = {kind: each.columns.split() for kind, each in EXPORTS.items()}
    return render(request, "admin/exports.html", {"exports": columns})
