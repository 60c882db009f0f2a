"""An analyst's answer, with the label and the event that it makes."""

from django.db import transaction

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import available_to, take_turn, unavailable
from reviewqueue.alerts.models import Alert, AlertStatus, Answer, Verdict
from reviewqueue.database import lock_labels
from reviewqueue.events.log import record_event
from reviewqueue.transactions.labels import Statement, append_labels
from reviewqueue.transactions.models import LabelSource


@transaction.atomic
def record_verdict(alert: Alert, answer: str, *, actor: User) -> Verdict:
    """Decide an alert that the actor holds or that is free. Raises `Conflict` otherwise."""
    take_turn(actor)
    lock_labels()
    is_unsure = answer == Answer.UNSURE
    undecided = available_to(actor).filter(pk=alert.pk)
    if is_unsure:
        undecided = undecided.filter(status=AlertStatus.OPEN)
    status = AlertStatus.ESCALATED if is_unsure else AlertStatus.DECIDED
    if not undecided.update(status=status, held_by=None, held_until=None):
        raise unavailable(alert)

    verdict = Verdict.objects.create(alert=alert, answer=answer, analyst=actor)
    Alert.objects.filter(pk=alert.pk).update(verdict=verdict)
    if not is_unsure:
        external_id, source = alert.transaction.external_id, LabelSource.VERDICT.value
        append_labels([Statement(external_id, str(answer), source, verdict.given_at)])
    record_event(
        "alert.escalated" if is_unsure else "alert.decided",
        alert.subject,
        actor=actor.username,
        transaction=alert.transaction_id,
        verdict=answer,
        score=alert.score,
    )
    return verdict
