"""What a decline, a cancellation or a refund does to a payment's alert."""

from reviewqueue.alerts.claims import UNHELD
from reviewqueue.alerts.decisions import revise_decisions, was_declined
from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus
from reviewqueue.events.log import record_events
from reviewqueue.transactions.models import Cause


def stop_payments(payment_ids: list[int], *, actor: str) -> None:
    """Close the undecided alerts of payments that can no longer lose money, and say so."""
    if not payment_ids:
        return
    theirs = Alert.objects.filter(transaction__in=payment_ids)
    # Decided ones are locked too, or a correction could be published at the same moment.
    list(theirs.order_by("pk").select_for_update().values_list("pk"))
    # The payment system stops what we decline, and that must not read as a payment that just ended.
    alerts = list(theirs.filter(~was_declined(), status__in=UNDECIDED).order_by("pk"))
    Alert.objects.filter(pk__in=[each.pk for each in alerts]).update(
        status=AlertStatus.CANCELLED, assigned_to=None, **UNHELD
    )
    record_events("alert.cancelled", [(each.subject, {}) for each in alerts], actor=actor)
    revise_decisions(payment_ids, Cause.STATUS)
