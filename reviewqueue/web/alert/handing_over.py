"""Handing alerts to a colleague, and putting one aside."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import REVIEWERS
from reviewqueue.alerts.assignments import hand_over, put_aside
from reviewqueue.alerts.models import Alert
from reviewqueue.errors import Refusal
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.alert.deciding import go_to, go_to_next
from reviewqueue.web.alert.verdict_messages import report_left_alone
from reviewqueue.web.queue.forms import AsideForm, ListingForm, NoteForm, queue_url, ticked_alerts


class ShownForm(forms.Form):
    shown_at = forms.DateTimeField()


@page(REVIEWERS, "POST")
def assign(request: SignedInRequest) -> HttpResponse:
    ids, form = list(ticked_alerts(request.POST)), ShownForm(request.POST)
    to = (
        None
        if "release" in request.POST
        else get_object_or_404(User, username=request.POST.get("to", "").replace("\x00", ""))
    )
    try:
        shown_at = form.cleaned_data["shown_at"] if form.is_valid() else None
        note = NoteForm(request.POST).text(required=False)
        count = hand_over(ids, to, actor=request.user, note=note, seen_at=shown_at)
        done = f"assigned to {to.username}" if to else "released"
        messages.success(request, f"{count} alert{pluralize(count, ' is,s are')} {done}.")
        report_left_alone(request, len(ids) - count, "decided or assigned by someone else")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    if "stay" in request.POST and ids:
        return go_to(request, ids[0])
    if "next" in request.POST:
        return go_to_next(request)
    return redirect(queue_url(ListingForm(request.GET).query))


@page(REVIEWERS, "POST")
def aside(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert, until = get_object_or_404(Alert, pk=alert_id), AsideForm(request.POST).until()
    put_aside(alert, until, actor=request.user, note=NoteForm(request.POST).text(required=False))
    messages.success(
        request, f"Alert {alert.pk} is put aside. Until it comes back, it is under Mine."
    )
    return go_to_next(request, alert)
