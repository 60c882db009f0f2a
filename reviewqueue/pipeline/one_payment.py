"""Storing and scoring one payment while its sender waits, and changing its status later."""

import time
from typing import Any

from reviewqueue.alerts.screening import stop_payments
from reviewqueue.database import pipeline_transaction
from reviewqueue.errors import BadRow, Conflict
from reviewqueue.jobs.dispatch import unfinished_jobs
from reviewqueue.jobs.leases import run_job
from reviewqueue.jobs.models import JobStatus
from reviewqueue.pipeline.ingest import Consignment, open_batch, store_chunks
from reviewqueue.pipeline.scoring import SCORE_TASK, score_chunk
from reviewqueue.transactions.models import PaymentStatus, Transaction
from reviewqueue.transactions.reading.json_reader import read_records
from reviewqueue.transactions.reading.layouts import payment_layout
from reviewqueue.transactions.reading.mappings import Mapping
from reviewqueue.transactions.reading.payments import check_payments
from reviewqueue.transactions.storing import CONFLICT, apply_statuses
from reviewqueue.transactions.team import current_team

LONGEST_WAIT_SECONDS = 2


def score_now(row: dict[str, Any], *, actor: str) -> Transaction:
    """A batch of one, whose job is run here. If this process dies, a worker takes the job."""
    # Made from its content, an id would take a second payment that is alike for a retry.
    layout = payment_layout(
        read_records([{"id": None} | row] if "id" not in map(str.casefold, row) else [row]),
        Mapping(),
    )
    (checked,) = check_payments(layout, current_team())
    if checked.problems:
        raise BadRow([problem._asdict() for problem in checked.problems])
    consignment = Consignment("Scored on request", False, actor, is_single=True)
    batch = store_chunks(open_batch(consignment, layout), [checked])
    if batch.rejected:
        raise Conflict(CONFLICT)

    payment = Transaction.objects.select_related("batch").get(
        external_id=checked.payments[0].external_id
    )
    if payment.batch.is_single:
        _finish_scoring(payment.batch.subject)
    return payment


def change_status(payment: Transaction, status: str, *, actor: str) -> None:
    with pipeline_transaction():
        payment.refresh_from_db(fields=["status"])
        if status == PaymentStatus.AUTHORISED != payment.status:
            raise Conflict(f"This payment was {payment.status}, and nothing returns to authorised.")
        stop_payments(apply_statuses({payment.pk: status}, actor=actor), actor=actor)
    payment.status = status


def _finish_scoring(subject: str) -> None:
    """A retry may find the first request, or a worker, still at it."""
    deadline, pending = (
        time.monotonic() + LONGEST_WAIT_SECONDS,
        unfinished_jobs().filter(task=SCORE_TASK, subject=subject),
    )
    while (job := pending.first()) and not job.error and time.monotonic() < deadline:
        if job.status == JobStatus.QUEUED:
            run_job(job.pk, score_chunk, even_if_held=True)
        else:
            time.sleep(0.01)
