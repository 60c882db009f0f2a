"""Changing a stored payment's status."""

from reviewqueue.alerts.cancelling import stop_payments
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.ingest.storing import apply_statuses
from reviewqueue.transactions.models import PaymentStatus, Transaction


def change_status(payment: Transaction, status: str, *, actor: str) -> None:
    with pipeline_transaction():
        payment.refresh_from_db(fields=["status"])
        if status == PaymentStatus.AUTHORISED != payment.status:
            raise Conflict(f"This payment was {payment.status}, and nothing returns to authorised.")
        stop_payments(apply_statuses({payment.pk: status}, actor=actor), actor=actor)
    payment.status = status
