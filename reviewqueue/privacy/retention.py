"""The daily job that erases what has been kept for as long as the team allows."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from reviewqueue.alerts.cases.models import Attachment, Case, Comment
from reviewqueue.alerts.models import Note
from reviewqueue.alerts.patterns.searches import erase_patterns
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among
from reviewqueue.database.traces import clear_traces
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.events.models import Event
from reviewqueue.jobs.dispatch import enqueue
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.policy.models import ListEntry
from reviewqueue.privacy.cases import erase_case_texts, erase_comments
from reviewqueue.privacy.records import (
    ERASED,
    erase_notes,
    erase_payments,
    erase_reasons,
    erase_rejected_rows,
)
from reviewqueue.transactions.commits import in_commits, rows_at_once
from reviewqueue.transactions.models import Batch, Label, RowError, Transaction
from reviewqueue.transactions.organisation import (
    change_organisation,
    current_organisation,
    note_rewrite,
)

RETENTION_TASK, SUBJECT = "reviewqueue.apply_retention", "retention:1"
ERASED_SOME = "payments.erased"
BATCHES_AT_ONCE, FILES_AT_ONCE = 500, 1

M = TypeVar("M", bound=Model)


def change_retention(*, actor: str, **settings: object) -> None:
    with pipeline_transaction():
        change_organisation(**settings, actor=actor)
        Job.objects.filter(subject=SUBJECT).delete()
        start_retention()


def start_retention() -> None:
    """Safe to call at any time, from any number of workers."""
    organisation, today = current_organisation(), timezone.now().date()
    if not (organisation.keep_personal_data_days or organisation.keep_rejected_rows_days):
        return
    if not (todays := Job.objects.filter(subject=SUBJECT, created_at__date=today)).exists():
        with pipeline_transaction():
            if not todays.exists():
                Job.objects.filter(subject=SUBJECT).delete()
                enqueue(RETENTION_TASK, subject=SUBJECT, after=0)


def batches_older_than(days: int) -> QuerySet[Batch]:
    """Those not yet erased. One that waits to be scored still needs its inputs."""
    under_way = Job.objects.filter(
        subject=Concat(Value("batch:"), OuterRef("pk"), output_field=Job._meta.get_field("subject"))
    ).exclude(status=JobStatus.DONE)
    return Batch.objects.filter(~Exists(under_way), erased_at=None, progressed_at__lt=_ago(days))


def row_errors_older_than(days: int) -> QuerySet[RowError]:
    return RowError.objects.filter(batch__progressed_at__lt=_ago(days))


def apply_retention(lease: Lease, *, after: int) -> None:
    """One commit's worth, so that scoring takes its turn. `after` is the last payment erased."""
    with pipeline_transaction():
        organisation = current_organisation()
        personal = organisation.keep_personal_data_days
        shortest = min(filter(None, (personal, organisation.keep_rejected_rows_days)), default=None)
        if personal and (batch_ids := _next_batches(personal)):
            lease.run_again(after=_erase_some(batch_ids, after))
            return
        if shortest and _erase_some_rejected_rows(shortest):
            lease.run_again(after=0)
            return
    if personal:
        _erase_writing(lease, _ago(personal))
    with pipeline_transaction():
        # Once, and not at each commit, since every process then reads its figures again.
        if _has_erased_since_last_time():
            note_rewrite()
            record_event("payments.retention_applied", SUBJECT, actor=SYSTEM, days=personal)
        lease.finish()
    clear_traces()


def _erase_writing(lease: Lease, before: datetime) -> None:
    """Each by its own age, since it may have come long after its payment, or be about none."""

    def erase(
        rows: QuerySet[M], how: Callable[[QuerySet[M]], object], most: int = CHUNK_ROWS
    ) -> None:
        # Found outside the lock, since that reads the whole table.
        for some in in_commits(read_ids(rows).tolist(), most):
            with pipeline_transaction():
                # It fails if the settings have changed meanwhile.
                lease.renew()
                how(rows.filter(among("pk", some)))

    erase(Note.objects.filter(written_at__lt=before).exclude(text=ERASED, value=""), erase_notes)
    erase(ListEntry.objects.filter(added_at__lt=before, expires_at__lt=_ago(0)), QuerySet.delete)
    erase(Attachment.objects.filter(added_at__lt=before), QuerySet.delete, FILES_AT_ONCE)
    erase(Comment.objects.filter(written_at__lt=before).exclude(text=ERASED), erase_comments)
    cases = Case.objects.filter(changed_at__lt=before)
    erase(cases.exclude(title=ERASED, summary=""), erase_case_texts)
    outcomes = Label.objects.filter(is_late=True, recorded_at__lt=before)
    erase(outcomes.exclude(reason=""), erase_reasons)
    with pipeline_transaction():
        lease.renew()
        erase_patterns(before.date())


def _has_erased_since_last_time() -> bool:
    latest = Event.objects.filter(subject=SUBJECT).order_by("-pk").first()
    return latest is not None and latest.action == ERASED_SOME


def _next_batches(days: int) -> list[int]:
    """The oldest, and as many more as fit in one commit."""
    ids, payments = list[int](), 0
    due = batches_older_than(days).order_by("pk").values_list("pk", "accepted")
    for pk, accepted in due[:BATCHES_AT_ONCE]:
        if (payments := payments + accepted) > CHUNK_ROWS and ids:
            break
        ids.append(pk)
    return ids


def _erase_some(batch_ids: list[int], after: int) -> int:
    """Returns where to go on from."""
    remaining = Transaction.objects.filter(batch__in=batch_ids, erased_at=None, pk__gt=after)
    most = rows_at_once(CHUNK_ROWS)
    if ids := list(remaining.order_by("pk").values_list("pk", flat=True)[:most]):
        erase_payments(ids)
        record_event(ERASED_SOME, SUBJECT, actor=SYSTEM, payments=len(ids))
    if len(ids) == most:
        return ids[-1]
    # Only a look from the start can show that none is left.
    if not after:
        Batch.objects.filter(pk__in=batch_ids).update(erased_at=timezone.now())
    return 0


def _erase_some_rejected_rows(days: int) -> bool:
    if (first := row_errors_older_than(days).order_by("pk").first()) is None:
        return False
    errors = RowError.objects.filter(batch_id=first.batch_id).order_by("pk")
    rows = set(errors.values_list("row", flat=True)[:CHUNK_ROWS])
    erase_rejected_rows(first.batch_id, rows)
    record_event(
        "batch.rejected_rows_erased", f"batch:{first.batch_id}", actor=SYSTEM, rows=len(rows)
    )
    return True


def _ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)
