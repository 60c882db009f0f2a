"""Payments as rows of a list: each with its label and its alert."""

from collections.abc import Iterable
from dataclasses import dataclass

from reviewqueue.alerts.models import Alert
from reviewqueue.transactions.labels import EffectiveLabel, labels_for
from reviewqueue.transactions.models import LabelSource, Transaction


@dataclass(frozen=True)
class Row:
    payment: Transaction
    label: EffectiveLabel | None
    alert_id: int | None


def rows_for(payments: Iterable[Transaction], *, blind: bool = False) -> dict[int, Row]:
    """By payment id. A `blind` reader gets no verdict, and no link to a page that shows one."""
    by_id = {payment.pk: payment for payment in payments}
    labels = labels_for([payment.external_id for payment in by_id.values()])
    if blind:
        labels = {id: label for id, label in labels.items() if label.source != LabelSource.VERDICT}
    stored = Alert.objects.filter(transaction__in=by_id)
    alerts = {} if blind else dict(stored.values_list("transaction", "pk"))
    return {
        pk: Row(payment, labels.get(payment.external_id), alerts.get(pk))
        for pk, payment in by_id.items()
    }
