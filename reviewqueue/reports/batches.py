"""Where a batch stands."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson
from django.db.models import BigIntegerField, Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Cast, Substr
from django.utils import timezone

from reviewqueue import money
from reviewqueue.alerts.models import Alert
from reviewqueue.database.chunks import CHUNK_ROWS, chunked
from reviewqueue.ingest.layouts.payments import REJECTION_COLUMNS
from reviewqueue.ingest.table import Problem
from reviewqueue.ingest.totals import Total
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.registry.models import Score
from reviewqueue.transactions.models import ABANDONED_AFTER, TURNED_AWAY, Batch, Decision

BATCH_STATUSES = ["queued", "running", "waiting", "done", "failed", "withdrawn"]
MOST_ERRORS_LISTED = 100_000
# A list of batches counts through no more payments than this, however large they are.
MOST_COUNTED = 100_000
CUT_SHORT = "Storing stopped part-way. Send it again, and it carries on. Nothing is doubled."


@dataclass(frozen=True)
class BatchState:
    status: str
    waiting_for: str | None = None
    failure: str | None = None
    can_retry: bool = False


def batch_state(batch: Batch) -> BatchState:
    jobs = list(Job.objects.filter(subject=batch.subject))
    statuses = {job.status for job in jobs}
    if dead_lettered := [job for job in jobs if job.status == JobStatus.DEAD_LETTERED]:
        return BatchState("failed", failure=dead_lettered[0].error, can_retry=True)
    if batch.withdrawn_at:
        return BatchState("withdrawn" if statuses <= {JobStatus.DONE} else "running")
    if not batch.is_stored:
        abandoned = timezone.now() - batch.progressed_at > ABANDONED_AFTER
        return BatchState("failed", failure=CUT_SHORT) if abandoned else BatchState("running")
    if statuses == {JobStatus.QUEUED}:
        return BatchState("queued")
    if statuses & {JobStatus.QUEUED, JobStatus.RUNNING}:
        return BatchState("running")
    if JobStatus.WAITING in statuses:
        return BatchState("waiting", ", ".join(_needs(job.waiting_for for job in jobs)))
    return BatchState("done")


def waiting_for() -> list[str]:
    """All that any stored payment waits for."""
    # Every payment from `/score` has a job of its own, and they all wait for the same few things.
    waiting = Job.objects.filter(status=JobStatus.WAITING)
    return _needs(waiting.values_list("waiting_for", flat=True).distinct())


def stuck_work() -> dict[str, object]:
    """Why scoring is held up, for the notice above the queue and the batches."""
    return {
        "waiting_for": waiting_for(),
        "dead_lettered_jobs": _scoring_jobs(JobStatus.DEAD_LETTERED).count(),
        "lacking": batch_with_input_faults(),
    }


def stuck_batch_ids() -> QuerySet[Job, Any]:
    """Batches with work that waits for something or is dead-lettered."""
    jobs = _scoring_jobs(JobStatus.WAITING, JobStatus.DEAD_LETTERED)
    return jobs.values_list(Cast(Substr("subject", len("batch:") + 1), BigIntegerField()))


def affordable_counts(batches: Iterable[Batch]) -> Iterator[dict[str, int] | None]:
    """For a list. None for each batch that would take the payments counted beyond the limit."""
    left = MOST_COUNTED
    for batch in batches:
        if batch.accepted > left:
            yield None
        else:
            left -= batch.accepted
            yield scoring_counts(batch)


def scoring_counts(batch: Batch) -> dict[str, int]:
    if batch.is_history:
        scored = batch.transactions.filter(Exists(Score.objects.filter(transaction=OuterRef("pk"))))
        return {"scored": scored.count(), "alerts": 0, "declined": 0, "spot_checks": 0}
    first, last, count = batch.transactions.aggregate(
        first=Min("pk", default=0), last=Max("pk", default=0), count=Count("pk")
    ).values()
    theirs: dict[str, object] = {"transaction__gte": first, "transaction__lte": last}
    # The join is slow, and needed only if another batch's ids come in between.
    if last - first >= count:
        theirs["transaction__batch"] = batch
    decided = Decision.objects.filter(**theirs).aggregate(
        scored=Count("pk"), declined=Count("pk", filter=Q(decline__in=TURNED_AWAY))
    )
    # After the decisions, so that none is counted without its alert.
    alerts = Alert.objects.filter(**theirs, pattern_check=None)
    alerts = alerts.exclude(
        is_spot_check=False, requested_by__gt=0, transaction__decision__flagged=False
    )
    counts = dict(alerts.values_list("is_spot_check").annotate(Count("pk")))
    return decided | {
        "alerts": counts.get(False, 0) - decided["declined"],
        "spot_checks": counts.get(True, 0),
    }


def describe_batch(batch: Batch) -> dict[str, Any]:
    # The state is read first, so "done" never comes with counts from before it was.
    state = batch_state(batch)
    return {
        "id": batch.pk,
        "status": state.status,
        "waiting_for": state.waiting_for,
        "failure": state.failure,
        "history": batch.is_history,
        **Batch.objects.values("missing_inputs", "changed_inputs").get(pk=batch.pk),
        "received": batch.received,
        "accepted": batch.accepted,
        "duplicates": batch.duplicates,
        "rejected": batch.rejected,
        "frauds": batch.frauds,
        "left_out": batch.left_out,
        "totals": [
            each._asdict() | {"amount": money.to_text(each.amount)}
            for each in map(Total._make, batch.totals)
        ],
        **scoring_counts(batch),
        "errors": list(batch.errors.order_by("pk").values(*Problem._fields)[:MOST_ERRORS_LISTED]),
    }


def batch_with_input_faults() -> Batch | None:
    """The newest live batch of the past day that did not have the model's inputs as it should."""
    faulty = Batch.objects.filter(has_input_faults=True, is_history=False, withdrawn_at=None)
    batch = faulty.order_by("-pk").first()
    return batch if batch and timezone.now() - batch.received_at < timedelta(days=1) else None


def history_repeated_by(batch: Batch) -> Batch | None:
    """A batch of history that holds payments which this live one sent, and so could not score."""
    if batch.is_history or batch.withdrawn_at:
        return None
    firsts = batch.duplicate_ranges.values("first_id")
    return Batch.objects.filter(is_history=True, withdrawn_at=None, transactions__in=firsts).first()


def rejected_rows(batch: Batch) -> Iterator[list[object]]:
    """A header, then each rejected row with why. The first three columns are not the file's."""
    yield [*REJECTION_COLUMNS, *batch.columns]
    errors = batch.errors.order_by("pk").values_list("row", "field", "message").iterator(CHUNK_ROWS)
    reasons = (
        (row, " ".join(f"{field}: {message}" if field else message for _, field, message in each))
        for row, each in groupby(errors, key=itemgetter(0))
    )
    for some in chunked(reasons):
        kept = batch.rejected_rows.filter(row__range=(some[0][0], some[-1][0]))
        cells = dict(kept.values_list("row", "cells_json"))
        for row, why in some:
            yield [row, why, batch.pk, *orjson.loads(cells.get(row, "[]"))]


def _scoring_jobs(*statuses: str) -> QuerySet[Job]:
    return Job.objects.filter(status__in=statuses, subject__startswith="batch:")


def _needs(of_each_job: Iterable[list[str]]) -> list[str]:
    return sorted({need for needs in of_each_job for need in needs})
