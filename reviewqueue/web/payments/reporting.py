"""Reporting a payment as fraud or good, or sending it to the queue. Each asks first."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import REVIEWERS
from reviewqueue.alerts.decisions import outcome_for
from reviewqueue.alerts.models import MAX_NOTE_LENGTH
from reviewqueue.alerts.payment_reports import Reported, report_payments
from reviewqueue.alerts.requeuing import can_be_queued, send_to_queue
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.reports.payments.story import approved_links, story_of
from reviewqueue.reports.results import note_results_seen
from reviewqueue.transactions.models import Outcome, PaymentStatus, Truth
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import ids_in
from reviewqueue.web.parts.formats import counted
from reviewqueue.web.payments.page import stored_payment
from reviewqueue.web.stale import require_seen

QUEUE = "queue"


class ReportForm(forms.Form):
    tell = forms.BooleanField(required=False)
    note = forms.CharField(max_length=MAX_NOTE_LENGTH, required=False)


@page(REVIEWERS, "GET", "POST")
def report(request: SignedInRequest, payment_id: int, answer: str) -> HttpResponse:
    if answer not in (*Truth.values, QUEUE):
        raise Http404
    payment, user = stored_payment(payment_id), request.user
    story = story_of(payment)
    result, offered = story.result, [] if answer == Truth.LEGITIMATE else approved_links(payment)
    seen = result.decision, result.label and result.label.value
    if request.method != "POST":
        note_results_seen(user, [result])
        wanted = Outcome.HOLD if answer == QUEUE else outcome_for(answer)
        changeable = [Outcome.APPROVE] if answer == QUEUE else set(Outcome) - {wanted, Outcome.HOLD}
        is_live = payment.status == PaymentStatus.AUTHORISED
        context = {
            "payment": payment,
            "answer": answer,
            "story": story,
            "result": result,
            "offered": offered,
            "can_change": is_live and result.decision in changeable,
            "cannot_be_queued": answer == QUEUE and not can_be_queued([payment.pk]).exists(),
            "seen": seen,
        }
        return render(request, "payments/report.html", context)

    if not (form := ReportForm(request.POST)).is_valid():
        raise Refusal(f"Nothing was saved. {form.errors['note'][0]}")
    require_seen(request, seen, "Nothing was saved: this payment has changed. Reload the page.")
    tell, note = form.cleaned_data["tell"], form.cleaned_data["note"]
    ticked = set(ids_in(request.POST.getlist("linked")))
    linked = ticked.intersection(each.payment.pk for each in offered)
    if answer != QUEUE:
        done = report_payments(linked, answer, tell=tell, actor=user, confirmed=payment, note=note)
        say_reported(request, done, answer, left_alone=len(ticked - linked))
    elif alerts := send_to_queue({payment.pk, *linked}, hold=tell, note=note, actor=user):
        messages.success(
            request, f"{counted(len(alerts), 'payment is', 'payments are')} in the queue."
        )
    else:
        raise Conflict("This payment is in the queue already, or can no longer be reviewed.")
    return redirect("payment", payment.pk)


def say_reported(request: HttpRequest, done: Reported, answer: str, left_alone: int = 0) -> None:
    text = f"{counted(done.marked, 'payment is', 'payments are')} marked {answer}."
    if done.already_so:
        text += f" {counted(done.already_so, 'was', 'were')} so already."
    if done.sent:
        text += (
            f" The payment system is told of {counted(done.sent, 'new decision', 'new decisions')}."
        )
    elif done.marked:
        text += " No decision has changed."
    messages.success(request, text + " The block has ended." * bool(done.unblocked))
    if count := done.left_alone + left_alone:
        messages.warning(
            request,
            f"{counted(count, 'payment was', 'payments were')} left alone, because of a "
            "colleague's work or a known outcome. Each can be reported from its own page.",
        )
