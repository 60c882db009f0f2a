"""What an analyst does: claim, decide, skip, move on, note and undo.

The list being worked travels in each address's query string, so "next" stays within it.
"""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from reviewqueue import money
from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import ADMINS, REVIEWERS
from reviewqueue.alerts import second_reviews
from reviewqueue.alerts.assignments import assign_alerts
from reviewqueue.alerts.claims import (
    alerts_in_full,
    claim_alert,
    claim_next_alert,
    renew_claim,
    skip_alert,
)
from reviewqueue.alerts.desk import current_desk
from reviewqueue.alerts.models import Alert, AlertStatus, SecondReview, Verdict
from reviewqueue.alerts.notes import note_alerts
from reviewqueue.alerts.undo import undo_step
from reviewqueue.alerts.verdicts import record_verdicts
from reviewqueue.database.locks import one_turn
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.queue_forms import (
    ListingForm,
    NoteForm,
    VerdictForm,
    queue_url,
    ticked_alerts,
    working_query,
)


class UndoForm(forms.Form):
    step = forms.UUIDField()


@page(REVIEWERS, "POST")
def next_alert(request: SignedInRequest) -> HttpResponse:
    return _go_to_next(request)


@page(REVIEWERS, "POST")
def claim(request: SignedInRequest, alert_id: int) -> HttpResponse:
    """Called by an open alert page. If the alert is lost, the reply replaces its buttons."""
    hold = renew_claim if "renew" in request.GET else claim_alert
    try:
        hold(get_object_or_404(Alert, pk=alert_id), request.user)
    except Conflict as obstacle:
        return render(request, "alert/obstacle.html", {"obstacle": obstacle})
    return HttpResponse(status=204)


@page(REVIEWERS, "POST")
@one_turn()
def verdict(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(alerts_in_full(), pk=alert_id)
    seen = {alert.pk: 0} | ticked_alerts(request.POST)
    try:
        verdicts = record_verdicts(
            seen, VerdictForm(request.POST).judgement(), actor=request.user, required=alert
        )
    except Refusal as refusal:
        standing = alerts_in_full().get(pk=alert.pk).verdict
        said = standing and (standing.analyst, standing.answer)
        if not seen[alert.pk] and said == (request.user, request.POST.get("verdict")):
            # The same form, sent twice.
            return _go_to_next(request, alert)
        messages.error(request, f"Your verdict was not recorded. {refusal}")
        # The verdict is stale, but what they typed need not be lost with it.
        if (form := NoteForm(request.POST)).is_valid():
            note_alerts([alert], form.cleaned_data["note"], actor=request.user)
        return _go_to(request, alert.pk)
    _report(request, verdicts, asked=len(seen))
    if alert.status == AlertStatus.DECIDED:
        return _go_to(request, alert.pk)
    return _go_to_next(request, alert)


@page(REVIEWERS, "POST")
def bulk_verdict(request: SignedInRequest) -> HttpResponse:
    seen = ticked_alerts(request.POST)
    try:
        _report(
            request,
            record_verdicts(seen, VerdictForm(request.POST).judgement(), actor=request.user),
            asked=len(seen),
        )
    except Refusal as refusal:
        messages.error(request, f"No verdict was recorded. {refusal}")
    return redirect(queue_url(ListingForm(request.GET).query))


@page(REVIEWERS, "POST")
def move_on(request: SignedInRequest, alert_id: int) -> HttpResponse:
    """Go on down the list. With `skip`, this analyst is not given the alert again."""
    alert = get_object_or_404(Alert, pk=alert_id)
    if (form := NoteForm(request.POST)).is_valid():
        note_alerts([alert], form.cleaned_data["note"], actor=request.user)
    if "skip" in request.POST:
        skip_alert(alert, request.user)
    return _go_to_next(request, alert, passing="skip" not in request.POST and alert.is_undecided)


@page(REVIEWERS, "POST")
def note(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert, form = get_object_or_404(Alert, pk=alert_id), NoteForm(request.POST)
    if form.is_valid():
        note_alerts([alert], form.cleaned_data["note"], actor=request.user)
    elif request.POST.get("note", "").strip():
        messages.error(request, f"The note was not saved. {form.errors['note'][0]}")
    return _go_to(request, alert.pk)


@page(REVIEWERS, "POST")
def undo(request: SignedInRequest) -> HttpResponse:
    form = UndoForm(request.POST)
    try:
        if not form.is_valid():
            raise Refusal("There is nothing to undo.")
        undone = undo_step(form.cleaned_data["step"], actor=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(queue_url(ListingForm(request.GET).query))
    alerts, text = (
        undone.alerts,
        f"Your verdict on {len(undone.alerts)} alert{pluralize(undone.alerts)} is undone.",
    )
    if undone.were_sent:
        messages.warning(
            request,
            f"{text} It had already been sent to the payment system, which may have acted on it. "
            "A correction follows.",
        )
    else:
        also = " If the payment system has read it, it will find a correction."
        messages.success(request, text + also * bool(undone.corrected))
    return _go_to(request, alerts[0].pk)


@page(REVIEWERS, "POST")
def second_verdict(request: SignedInRequest, review_id: int) -> HttpResponse:
    review = get_object_or_404(SecondReview, pk=review_id)
    try:
        if "skip" in request.POST:
            skip_alert(review.verdict.alert, request.user)
        else:
            answer = VerdictForm(request.POST).judgement().answer
            second_reviews.answer_second_review(review.pk, answer, actor=request.user)
            messages.success(request, "Your second opinion is recorded. It changes no decision.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return _go_to_next(request)


@page(ADMINS, "POST")
def assign(request: SignedInRequest) -> HttpResponse:
    ids = list(ticked_alerts(request.POST))
    to = (
        None
        if "release" in request.POST
        else get_object_or_404(User, username=request.POST.get("to", "").replace("\x00", ""))
    )
    try:
        count = assign_alerts(ids, to, actor=request.user.username)
        done = f"assigned to {to.username}" if to else "released"
        messages.success(request, f"{count} alert{pluralize(count, ' is,s are')} {done}.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    if "stay" in request.POST and ids:
        return _go_to(request, ids[0])
    return redirect(queue_url(ListingForm(request.GET).query))


def _report(request: SignedInRequest, verdicts: list[Verdict], *, asked: int) -> None:
    if len(verdicts) == 1:
        payment = verdicts[0].alert.transaction
        amount = money.display(payment.amount, payment.currency)
        messages.success(
            request, f"Alert {verdicts[0].alert_id}, for {amount}, is marked {verdicts[0].answer}."
        )
    elif verdicts:
        messages.success(request, f"{len(verdicts)} alerts are marked {verdicts[0].answer}.")
    if left := asked - len(verdicts):
        were = pluralize(left, " was,s were")
        messages.warning(
            request, f"{left} alert{were} left alone: taken, changed or already so marked."
        )


def _go_to(
    request: SignedInRequest, id: int, route: str = "alert", *, onward: bool = False
) -> HttpResponse:
    query = working_query(request, onward=onward)
    return redirect(reverse(route, args=[id]) + (f"?{query}" if query else ""))


def _go_to_next(
    request: SignedInRequest, last: Alert | None = None, *, passing: bool = False
) -> HttpResponse:
    """To the list's best free alert, or once one has been passed over, to the one after `last`."""
    form = ListingForm(request.GET)
    listing = form.listing(request.user, current_desk())
    if last and (passing or "onward" in request.GET):
        among: QuerySet[Alert] | None = listing.after(last)
    elif review := second_reviews.claim_second_review(request.user):
        return _go_to(request, review.pk, "second_review")
    else:
        among = listing.alerts() if form.query else None
    if alert := claim_next_alert(request.user, among):
        return _go_to(request, alert.pk, onward=passing)
    messages.info(request, "No more alerts here are free for you. Any you passed over are listed.")
    return redirect(queue_url(form.query))
