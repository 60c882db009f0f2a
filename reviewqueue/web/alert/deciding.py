"""What an analyst does: claim, decide, skip, move on, note and undo.

The list being worked travels in each address's query string, so "next" stays within it.
"""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from reviewqueue.accounts.roles import REVIEWERS
from reviewqueue.alerts import second_reviews
from reviewqueue.alerts.claims import (
    alerts_in_full,
    claim_alert,
    claim_next_alert,
    obstacle,
    renew_claim,
    skip_alert,
)
from reviewqueue.alerts.models import Alert, AlertStatus, SecondReview
from reviewqueue.alerts.notes import note_alerts, note_once
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.alerts.undo import undo_step
from reviewqueue.alerts.verdicts import VerdictInput, decidable, record_verdicts
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.web.access import SignedInRequest, page, safe_to_repeat
from reviewqueue.web.alert.verdict_messages import (
    report_left_alone,
    report_recorded,
    report_repeated,
    report_undone,
)
from reviewqueue.web.alert.verdict_question import ask_first, is_confirmed, must_ask
from reviewqueue.web.queue.forms import (
    ListingForm,
    NoteForm,
    VerdictForm,
    queue_url,
    ticked_alerts,
    working_query,
)
from reviewqueue.web.submissions import back


class UndoForm(forms.Form):
    step = forms.UUIDField()


@safe_to_repeat
@page(REVIEWERS, "POST")
def next_alert(request: SignedInRequest) -> HttpResponse:
    return go_to_next(request)


@safe_to_repeat
@page(REVIEWERS, "POST")
def claim(request: SignedInRequest, alert_id: int) -> HttpResponse:
    """Called by an open alert page. If the alert is lost, the reply replaces its buttons."""
    hold = renew_claim if "renew" in request.GET else claim_alert
    try:
        hold(get_object_or_404(Alert, pk=alert_id), request.user)
    except Conflict as conflict:
        second_reviews.note_verdicts_seen(request.user, [alert_id])
        context = {"obstacle": conflict, "has_ticks": "burst" in request.GET}
        return render(request, "alert/obstacle.html", context)
    return HttpResponse(status=204)


@page(REVIEWERS, "POST")
def verdict(request: SignedInRequest, alert_id: int) -> HttpResponse:
    """On the page's own alert, and on any of its burst that are ticked."""
    own, user = get_object_or_404(alerts_in_full(), pk=alert_id), request.user
    verdict_input, seen = VerdictForm(request.POST).verdict_input(), ticked_alerts(request.POST)
    if not is_confirmed(request):
        seen.setdefault(own.pk, 0)
    is_correction = own.status == AlertStatus.DECIDED and seen.get(own.pk) == own.verdict_id
    alerts = decidable(seen, verdict_input, user)

    if own.pk in seen and own not in alerts:
        # It was answered or taken after the page showed it. The note and the ticks still count.
        del seen[own.pk]
        own = alerts_in_full().get(pk=own.pk)
        second_reviews.note_verdicts_seen(user, [own.pk])
        note_once([own], verdict_input.note, actor=user)
        effective = own.verdict if verdict_input.repeats(own.verdict) else None
        if effective and (is_correction or effective.analyst == user):
            report_repeated(request, effective, has_note=bool(verdict_input.note))
        else:
            saved = " Your note is saved." * bool(verdict_input.note)
            text = f"Your verdict was not recorded on alert {own.pk}. {obstacle(own)}{saved}"
            messages.error(request, text)
            if not alerts:
                return go_to(request, own.pk)
            return ask_first(request, alerts, verdict_input, seen)

    if must_ask(request, alerts):
        return ask_first(request, alerts, verdict_input, seen)
    _record(request, seen, verdict_input, required=own if own.pk in seen else None)
    return go_to(request, own.pk) if is_correction else go_to_next(request, own)


@page(REVIEWERS, "POST")
def bulk_verdict(request: SignedInRequest) -> HttpResponse:
    verdict_input, seen = VerdictForm(request.POST).verdict_input(), ticked_alerts(request.POST)
    if must_ask(request, alerts := decidable(seen, verdict_input, request.user)):
        return ask_first(request, alerts, verdict_input, seen)
    if not _record(request, seen, verdict_input) and verdict_input.note:
        note_once(list(Alert.objects.filter(pk__in=seen)), verdict_input.note, actor=request.user)
        messages.info(request, "Your note is saved on the ticked alerts.")
    return redirect(queue_url(ListingForm(request.GET).query))


@page(REVIEWERS, "POST")
def move_on(request: SignedInRequest, alert_id: int) -> HttpResponse:
    """Go on down the list. With `skip`, this analyst is not given the alert again."""
    alert = get_object_or_404(Alert, pk=alert_id)
    if (form := NoteForm(request.POST)).is_valid():
        note_alerts([alert], form.cleaned_data["note"], actor=request.user)
    if "skip" in request.POST:
        skip_alert(alert, request.user)
    return go_to_next(request, alert, passing="skip" not in request.POST and alert.is_undecided)


@page(REVIEWERS, "POST")
def note(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(Alert, pk=alert_id)
    if text := NoteForm(request.POST).text(required=False):
        note_alerts([alert], text, actor=request.user)
    return go_to(request, alert.pk)


@page(REVIEWERS, "POST")
def undo(request: SignedInRequest) -> HttpResponse:
    form = UndoForm(request.POST)
    try:
        if not form.is_valid():
            raise Refusal("There is nothing to undo.")
        step = form.cleaned_data["step"]
        if review := second_reviews.undo_answer(step, actor=request.user):
            messages.success(request, "Your second opinion is undone.")
            if second_reviews.open_to(request.user).contains(review):
                return go_to(request, review.pk, "second_review")
            return go_to_next(request)
        undone = undo_step(step, actor=request.user)
    except Refusal as refusal:
        if "stay" in request.POST:
            raise
        messages.error(request, str(refusal))
        return redirect(queue_url(ListingForm(request.GET).query))
    report_undone(request, undone)
    if "stay" in request.POST:
        return back(request)
    if undone.payment_ids:
        return redirect("payment", undone.payment_ids[0])
    return go_to(request, undone.alerts[0].pk)


@page(REVIEWERS, "POST")
def second_verdict(request: SignedInRequest, review_id: int) -> HttpResponse:
    """An answer, a skip, or only a note."""
    review, form = get_object_or_404(SecondReview, pk=review_id), NoteForm(request.POST)
    verdict_input = VerdictForm(request.POST).verdict_input() if "verdict" in request.POST else None
    if form.is_valid():
        note_once([review.verdict.alert], form.cleaned_data["note"], actor=request.user)
    if "skip" in request.POST:
        skip_alert(review.verdict.alert, request.user)
    elif verdict_input is None:
        return go_to(request, review.pk, "second_review")
    else:
        try:
            second_reviews.answer_second_review(review.pk, verdict_input.answer, actor=request.user)
            messages.success(request, "Your second opinion is recorded. It changes no decision.")
        except Refusal as refusal:
            messages.error(request, str(refusal))
    return go_to_next(request)


def _record(
    request: SignedInRequest,
    seen: dict[int, int],
    verdict_input: VerdictInput,
    *,
    required: Alert | None = None,
) -> bool:
    """Returns whether any alert took the verdict."""
    recorded = record_verdicts(
        seen, verdict_input, actor=request.user, required=required, overrule=is_confirmed(request)
    )
    report_recorded(request, recorded)
    report_left_alone(request, len(seen) - len(recorded.verdicts))
    return bool(recorded.verdicts)


def go_to(
    request: SignedInRequest, id: int, route: str = "alert", *, onward: bool = False
) -> HttpResponse:
    query = working_query(request, onward=onward)
    return redirect(reverse(route, args=[id]) + (f"?{query}" if query else ""))


def go_to_next(
    request: SignedInRequest, last: Alert | None = None, *, passing: bool = False
) -> HttpResponse:
    """To the list's best free alert, or once one has been passed over, to the one after `last`."""
    form = ListingForm(request.GET)
    listing = form.listing(request.user, current_review_settings())
    if last and (passing or "onward" in request.GET):
        among: QuerySet[Alert] | None = listing.after(last)
    elif listing.is_whole_queue and (review := second_reviews.claim_second_review(request.user)):
        return go_to(request, review.pk, "second_review")
    else:
        among = listing.alerts() if form.query else None
    if alert := claim_next_alert(request.user, among):
        return go_to(request, alert.pk, onward=passing)
    messages.info(request, "No more alerts here are free for you. Any you passed over are listed.")
    return redirect(queue_url(form.query))
