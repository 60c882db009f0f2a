"""Taking out a batch that was loaded by mistake."""

from collections.abc import Collection, Sequence

import numpy as np
from django.db.models import Max, QuerySet
from django.utils import timezone

from reviewqueue.alerts.declines import uncount
from reviewqueue.alerts.models import Alert, Note, PaymentReport, SecondReview, Verdict
from reviewqueue.alerts.patterns.searches import forget_days
from reviewqueue.alerts.rings.refreshing import leave_rings
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.locks import lock_decisions, lock_labels, pipeline_transaction
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among, built_once
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.events.messages import WITHDRAWN, last_sequences, publish_about_payments
from reviewqueue.ingest.idempotency import drop_errors_from_first_reply
from reviewqueue.ingest.saved_mappings import withdraw_mappings
from reviewqueue.ingest.suppression import suppress_payments
from reviewqueue.jobs.dispatch import enqueue
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.pipeline.batch_transfer import (
    next_batches,
    pass_on_labels,
    pass_on_payments,
    payments_that_stay,
)
from reviewqueue.pipeline.runs import unfinished_runs
from reviewqueue.policy.models import ListEntry, RuleHit
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.tallies import take_from_tallies
from reviewqueue.registry.versions import training_rows
from reviewqueue.transactions.commits import in_commits, rows_at_once
from reviewqueue.transactions.days import team_zone
from reviewqueue.transactions.models import (
    Batch,
    Decision,
    Label,
    LabelSource,
    Reference,
    SavedMapping,
    Transaction,
)
from reviewqueue.transactions.organisation import note_rewrite

WITHDRAW_TASK = "reviewqueue.withdraw_batch"


def versions_trained_on(batch: Batch) -> list[ModelVersion]:
    ids = np.fromiter(
        batch.transactions.values_list("pk", flat=True).iterator(CHUNK_ROWS), np.int64
    )
    later = ModelVersion.objects.filter(
        storedmodel__isnull=False, created_at__gte=batch.received_at
    )
    return [each for each in later if np.isin(np.concatenate(training_rows(each)), ids).any()]


def corrections_of(batch: Batch) -> QuerySet[Batch]:
    """They were read as it was, so whatever was wrong with it is wrong with them."""
    return Batch.objects.filter(corrects__isnull=False, corrects=batch, withdrawn_at=None)


def withdraw_batch(batch: Batch, *, actor: str) -> None:
    """Stop its storing and scoring at once, and leave a job that removes its payments."""
    for each in corrections_of(batch):
        withdraw_batch(each, actor=actor)
    trained = [each.pk for each in versions_trained_on(batch)]
    # One that sent every payment alike was read the same way.
    same_file = next(
        (each for each, count in payments_that_stay(batch).items() if count == batch.accepted), None
    )
    with pipeline_transaction():
        if unfinished_runs().exists():
            raise Conflict("A model is being trained. Withdraw the batch when that has ended.")
        if not Batch.objects.filter(pk=batch.pk, withdrawn_at=None).update(
            withdrawn_at=timezone.now()
        ):
            return
        last = Transaction.objects.aggregate(last=Max("pk"))["last"]
        ModelVersion.objects.filter(pk__in=trained, lost_rows_at=None).update(lost_rows_at=last)
        if same_file:
            SavedMapping.objects.filter(batch=batch).update(batch=same_file)
        withdraw_mappings(batch, actor=actor)
        # A worker that holds one of these then fails to end its lease, and so stores nothing.
        Job.objects.filter(subject=batch.subject).delete()
        enqueue(WITHDRAW_TASK, subject=batch.subject, batch_id=batch.pk)
        record_event("batch.withdrawn", batch.subject, actor=actor, payments=batch.accepted)


def remove_payments(lease: Lease, *, batch_id: int) -> None:
    batch = Batch.objects.get(pk=batch_id)
    left = batch.transactions.order_by("pk").values_list("pk", flat=True)
    while left.exists():
        with pipeline_transaction():
            lock_labels()
            if ids := list(left[: rows_at_once(CHUNK_ROWS)]):
                _take_out(ids, batch)
    # What it said of payments that were stored already.
    said = Label.objects.filter(batch_id=batch.pk)
    for ids in in_commits(read_ids(said).tolist()):
        with pipeline_transaction():
            lock_labels()
            pass_on_labels(some := said.filter(among("pk", ids)), batch)
            note_rewrite(Transaction.objects.filter(external_id__in=some.values("external_id")))
            some.delete()
    for rows in (batch.duplicate_ranges.all(), batch.errors.all(), batch.rejected_rows.all()):
        for ids in in_commits(read_ids(rows).tolist()):
            with pipeline_transaction():
                rows.filter(among("pk", ids)).delete()
    with pipeline_transaction():
        drop_errors_from_first_reply(batch.pk, lambda row: True)
        lease.finish()


def hasten_withdrawal(external_ids: Sequence[str]) -> None:
    """Free ids that are being sent again, or they would count as duplicates and then be removed.

    Call in the transaction that stores them, before it changes anything.
    """
    for job in _withdrawals_under_way().objects():
        batch = Batch.objects.get(pk=job.subject.removeprefix("batch:"))
        resent = batch.transactions.filter(external_id__in=external_ids)
        if ids := list(resent.values_list("pk", flat=True)):
            lock_decisions()
            lock_labels()
            _take_out(ids, batch)


@built_once
def _withdrawals_under_way() -> QuerySet[Job]:
    # One never waits, and a great many scoring jobs may.
    under_way = [JobStatus.QUEUED, JobStatus.RUNNING, JobStatus.DEAD_LETTERED]
    return Job.objects.filter(task=WITHDRAW_TASK, status__in=under_way)


def _take_out(ids: list[int], batch: Batch) -> None:
    """Payments that another batch sent too become that one's, and the rest go."""
    note_rewrite(Transaction.objects.filter(among("pk", ids)))
    staying = next_batches(ids, batch)
    going = set(ids).difference(*staying.values())
    if not batch.is_history:
        _withdraw_decisions(going.union(*(some for to, some in staying.items() if to.is_history)))
    for other, some in staying.items():
        pass_on_payments(some, other, withdrawn=batch)
    payments = Transaction.objects.filter(pk__in=going)
    # Past their retention period, they are nobody's request.
    if not batch.erased_at:
        suppress_payments(payments.erased())
    # Late outcomes stay, since they are true of the payment whenever it is sent again.
    Label.objects.filter(external_id__in=payments.values("external_id"), is_late=False).delete()
    named = Reference.objects.filter(external_id__in=payments.values("external_id"))
    named.filter(is_from_outcome=False).delete()
    leave_rings(going)
    payments.only("pk", "external_id").delete()


def _withdraw_decisions(ids: Collection[int]) -> None:
    payments = Transaction.objects.filter(pk__in=ids)
    alerts = Alert.objects.filter(transaction__in=ids)
    alerts = Alert.objects.filter(
        pk__in=list(alerts.order_by("pk").select_for_update().values_list("pk", flat=True))
    )
    outcomes = dict(payments.values_list("external_id", "decision__outcome"))
    sequences = last_sequences(outcomes.keys())
    news = [
        {"id": id, "sequence": sequences.get(id, 0) + 1, "decision": None, "previous": previous}
        for id, previous in outcomes.items()
    ]
    publish_about_payments(WITHDRAWN, news)
    days = [each.date() for each in payments.datetimes("occurred_at", "day", tzinfo=team_zone())]
    take_from_tallies(ids)
    uncount(ids)
    forget_days(days)

    verdicts = Verdict.objects.filter(alert__in=alerts)
    alerts.update(verdict=None)
    verdicts.update(replaces=None)
    for rows in (
        SecondReview.objects.filter(verdict__in=verdicts),
        ListEntry.objects.filter(verdict_id__in=verdicts.values("pk")),
        verdicts,
        Note.objects.filter(alert__in=alerts),
        alerts,
        PaymentReport.objects.filter(transaction__in=ids),
        RuleHit.objects.filter(transaction__in=ids),
        Decision.objects.filter(transaction__in=ids),
        Label.objects.filter(external_id__in=outcomes, source=LabelSource.VERDICT),
    ):
        rows.delete()
