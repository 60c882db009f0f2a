"""Asking before a verdict that reaches further than the analyst may have meant."""

from django.http import HttpResponse
from django.shortcuts import render

from reviewqueue.alerts.blocking import types_to_block
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.alerts.verdicts import VerdictInput, is_decided_by_another
from reviewqueue.reports.sharing import sharing
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest


def is_confirmed(request: SignedInRequest) -> bool:
    return "confirmed" in request.POST


def must_ask(request: SignedInRequest, alerts: list[Alert]) -> bool:
    """One key ticks rows that are out of sight, and a colleague's verdict is not theirs to lose."""
    if is_confirmed(request) or not alerts:
        return False
    # The page showed who shares one payment's card and device, and not the others'.
    if request.POST.get("block") and len(alerts) > 1:
        return True
    return "ticked_all" in request.POST or any(
        is_decided_by_another(alert, request.user) for alert in alerts
    )


def ask_first(
    request: SignedInRequest, alerts: list[Alert], verdict_input: VerdictInput, seen: dict[int, int]
) -> HttpResponse:
    """A page that lists these alerts, and whose form names them and no others."""
    note_verdicts_seen(request.user, [alert.pk for alert in alerts if alert.verdict])
    types = types_to_block(verdict_input.block, verdict_input.answer)
    context = {
        "sharing": types and sharing([x.transaction for x in alerts], types).said("them"),
        "alerts": alerts,
        "verdict_input": verdict_input,
        "overruled": sum(is_decided_by_another(alert, request.user) for alert in alerts),
        "left_alone": len(seen) - len(alerts),
        "total": sum(alert.amount for alert in alerts),
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "alert/question.html", context)
