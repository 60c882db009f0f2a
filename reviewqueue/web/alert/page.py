"""The alert page, and the same page for a blind second review."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts import second_reviews
from reviewqueue.alerts.bursts import BURST_ENTITIES, burst_around
from reviewqueue.alerts.claims import alerts_in_full, available_to, obstacle
from reviewqueue.alerts.confirmed_frauds import HOLD_ENTITIES
from reviewqueue.alerts.decisions import may_have_been_sent
from reviewqueue.alerts.models import WAITING, Alert, Note
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.alerts.undo import last_step
from reviewqueue.alerts.verdicts import may_correct
from reviewqueue.registry.assessments import reasons_by
from reviewqueue.reports.lookalikes import Comparison, compare_with_others
from reviewqueue.reports.payment_context import payment_context
from reviewqueue.reports.payments.story import events_of, has_long_history
from reviewqueue.reports.sharing import block_offer
from reviewqueue.transactions.entity_types import in_words
from reviewqueue.transactions.models import TURNED_AWAY, Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.failures import failure_page
from reviewqueue.web.payments.page import belonging
from reviewqueue.web.queue.forms import AsideForm, working_query
from scoring.models.wording import Reason


@page(PEOPLE)
def alert_page(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(alerts_in_full().select_related("transaction__decision"), pk=alert_id)
    user = request.user
    review_settings = current_review_settings()
    burst = burst_around(alert) if alert.is_undecided else None
    ids = [alert.pk, *(member.pk for member, _ in burst.members)] if burst else [alert.pk]
    free = set(available_to(user).filter(pk__in=ids).values_list("pk", flat=True))
    can_correct = may_correct(alert, user)
    about, can_decide = _about(alert, user, blind=False), alert.pk in free and user.can_review
    context = (
        about
        | belonging(alert.transaction, review_settings)
        | {
            "offer": (can_decide or can_correct) and block_offer(alert.transaction),
            "query": working_query(request),
            "review_settings": review_settings,
            "can_decide": can_decide,
            "can_correct": can_correct,
            "decision": (outcome := alert.transaction.decision.outcome),
            "was_declined": alert.transaction.decision.decline in TURNED_AWAY,
            "sent_decision": outcome
            if can_correct and may_have_been_sent(alert.transaction)
            else None,
            "obstacle": None if alert.pk in free else obstacle(alert),
            "burst": burst,
            "burst_entities": in_words((each.noun for each in BURST_ENTITIES), "or"),
            "hold_entities": in_words(HOLD_ENTITIES),
            "free": free,
            "events": events_of(alert.transaction, alert),
            "last_step": last_step(user),
            "reviewers": list(reviewers()) if user.can_review and alert.is_undecided else [],
            "aside_form": can_decide and alert.status in WAITING and AsideForm(),
        }
    )
    return render(request, "alert/page.html", context)


@page(REVIEWERS)
def second_review(request: SignedInRequest, review_id: int) -> HttpResponse:
    mine = second_reviews.open_to(request.user).filter(pk=review_id, analyst=request.user)
    if (alert_id := mine.values_list("verdict__alert", flat=True).first()) is None:
        return failure_page(404, second_reviews.NOT_NEEDED)
    context = _about(alerts_in_full().get(pk=alert_id), request.user, blind=True) | {
        "review_id": review_id,
        "own_notes": Note.objects.filter(alert=alert_id, author=request.user).order_by("pk"),
        "last_step": last_step(request.user),
        "query": working_query(request),
    }
    return render(request, "alert/second_review.html", context)


def _about(alert: Alert, user: User, *, blind: bool) -> dict[str, Any]:
    payment, currency = alert.transaction, current_organisation().reporting_currency
    around = payment_context(payment, currency, blind=blind)
    is_alone = not (around.links or payment.erased_at)
    comparison = _comparison(payment, user, blind=blind) if is_alone else None
    if not blind:
        labelled = [*around.labelled_alert_ids, *second_reviews.verdicts_told_of([alert])]
        second_reviews.note_verdicts_seen(user, [alert.pk if alert.verdict else None, *labelled])
    return {
        "alert": alert,
        "payment": payment,
        "reasons": _blind_reasons(alert) if blind else alert.reasons,
        "is_slow": alert.requested_by and has_long_history(payment.occurred_at),
        "attributes": list(payment.attributes_as_sent.items()),
        "currency": currency,
        "blind": blind,
        "around": around,
        "comparison": comparison,
    }


def _blind_reasons(alert: Alert) -> list[Reason]:
    """A hold may tell of a verdict. If it alone raised the alert, the model's were never kept."""
    reasons, version = alert.reasons_without_hold, alert.policy.version
    if reasons or not alert.reasons or version.is_external:
        return reasons
    return reasons_by(version, [alert.transaction_id], keep=False).get(alert.transaction_id, [])


def _comparison(payment: Transaction, user: User, *, blind: bool) -> Comparison:
    """Less any that awaits a second opinion. While labels are few, everyone would see those."""
    found = compare_with_others(payment, blind=blind)
    awaited = second_reviews.awaited_from(user, [row.alert_id for row, _ in found.nearest])
    return replace(
        found, nearest=[each for each in found.nearest if each[0].alert_id not in awaited]
    )
