"""Running a job so that it takes effect once, however often it is delivered."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone

from reviewqueue.database.outages import is_outage
from reviewqueue.database.rows import create_rows, update_rows
from reviewqueue.jobs.dispatch import OUTAGE, due_jobs, unfinished_jobs
from reviewqueue.jobs.models import Job, JobStatus

logger = logging.getLogger(__name__)

LEASE_TIME = timedelta(seconds=30)
MAX_ATTEMPTS = 5
WORKERS_STOPPED = "Each worker that took this job stopped."

T = TypeVar("T")


class LeaseLost(Exception):
    """Another worker has the job now. Raised to roll this one's work back."""


@dataclass(frozen=True)
class Lease:
    """The right to a job, or to several that are done as one.

    End it in the transaction that stores the results.
    """

    job_ids: tuple[int, ...]
    token: uuid.UUID

    def finish(self) -> None:
        self.end(status=JobStatus.DONE, error="")

    def wait_for(self, needs: list[str]) -> None:
        self.end(status=JobStatus.WAITING, waiting_for=needs, error="")

    def run_again(self, **new_arguments: object) -> None:
        changes = {"arguments": new_arguments} if new_arguments else {}
        self.end(status=JobStatus.QUEUED, due_at=timezone.now(), attempts=0, **changes)

    def renew(self) -> None:
        if not self._change(due_at=timezone.now() + LEASE_TIME):
            raise LeaseLost

    def end(self, **changes: object) -> None:
        if self._change(lease=None, sent_at=None, **changes) < len(self.job_ids):
            raise LeaseLost

    def _change(self, **changes: object) -> int:
        return update_rows(Job, self.job_ids, changes, lease=self.token)


def run_job(job_id: int, handler: Callable[..., object], *, at_once: bool = False) -> None:
    """Call `handler(lease, **arguments)` if the job is due and nobody else has its lease.

    `at_once` takes the lease from its holder, whose work is rolled back. It counts as no attempt.
    """
    with transaction.atomic():
        due = (unfinished_jobs() if at_once else due_jobs()).filter(pk=job_id)
        if not due.update(**_taken(), sent_at=None, attempts=F("attempts") + int(not at_once)):
            return
        job = Job.objects.get(pk=job_id)
    carry_out(job, handler)


def enqueue_leased(task: str, arguments: Mapping[str, Mapping[str, object]]) -> list[Job]:
    """Add a job for each subject, to carry out once they have committed. If not, a worker will."""
    taken = _taken()
    return create_rows(
        Job(task=task, subject=subject, arguments=each, attempts=1, **taken)
        for subject, each in arguments.items()
    )


def carry_out_together(jobs: Sequence[Job], handler: Callable[[Lease], T]) -> T | None:
    """For short jobs that were leased at once. If it fails, each is still to be carried out alone.

    Their lease is not renewed, since starting a thread would wait for a free core.
    """
    assert jobs[0].lease
    try:
        return handler(Lease(tuple(each.pk for each in jobs), jobs[0].lease))
    except Exception as error:
        logger.info(
            "Job %s and any with it will be tried alone: %s", jobs[0].pk, type(error).__name__
        )
        return None


def carry_out(job: Job, handler: Callable[..., T]) -> T | None:
    """The handler's result, or None if it failed or lost the lease."""
    assert job.lease
    try:
        with _renewed(lease := Lease((job.pk,), job.lease)):
            return _attempt(job, lease, handler)
    except LeaseLost:
        logger.warning("Job %s was taken over by another worker.", job.pk)
        return None


def _taken() -> dict[str, Any]:
    due_at = timezone.now() + LEASE_TIME
    return {"status": JobStatus.RUNNING, "lease": uuid.uuid4(), "due_at": due_at}


@contextmanager
def _renewed(lease: Lease) -> Iterator[None]:
    """Keep the lease for as long as this process lives and the work goes on."""
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE_TIME.total_seconds() / 3):
            with suppress(DatabaseError, LeaseLost), closing(connection):
                lease.renew()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _attempt(job: Job, lease: Lease, handler: Callable[..., T]) -> T | None:
    if job.attempts > MAX_ATTEMPTS:
        # Its last worker died. That is no proof against the job if an outage used up attempts.
        why = job.error if job.error.startswith(OUTAGE) else WORKERS_STOPPED
        lease.end(status=JobStatus.DEAD_LETTERED, error=why)
        return None
    try:
        return handler(lease, **job.arguments)
    except LeaseLost:
        raise
    except Exception as error:
        logger.exception("Job %s failed on attempt %s.", job.pk, job.attempts)
        # Or a dropped connection would go unrecorded, and count as a worker that the job killed.
        if not (connection.in_atomic_block or connection.is_usable()):
            connection.close()
        is_last = job.attempts == MAX_ATTEMPTS
        lease.end(
            status=JobStatus.DEAD_LETTERED if is_last else JobStatus.QUEUED,
            due_at=timezone.now() + timedelta(seconds=0 if is_last else 2 ** (job.attempts - 1)),
            error=f"{OUTAGE if is_outage(error) else type(error).__name__}: {error}"[:500],
        )
        return None
