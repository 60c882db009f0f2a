"""Creating jobs, and telling Celery about them."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from reviewqueue.jobs.models import Job, JobStatus

logger = logging.getLogger(__name__)

RESEND_AFTER = timedelta(seconds=30)
HOLD_TIME = timedelta(seconds=30)
SWEEP_LIMIT = 100
# How the error of a job begins if the job was not at fault. The sweep looks for these words.
OUTAGE = "The database failed. This will be tried again automatically. The error was"
RETRY_AFTER_OUTAGE = timedelta(minutes=1)


def enqueue(task: str, *, subject: str, held: bool = False, **arguments: object) -> Job:
    """Add a job to the caller's transaction. One that is `held` waits for `release`."""
    job = Job.objects.create(task=task, subject=subject, arguments=arguments)
    if held:
        renew_hold(subject)
    else:
        _publish_after_commit([(job.pk, task)])
    return job


def renew_hold(subject: str) -> None:
    """A hold runs out by itself if the holder dies."""
    unstarted_jobs(subject).update(due_at=timezone.now() + HOLD_TIME)


def unstarted_jobs(subject: str) -> QuerySet[Job]:
    return Job.objects.filter(subject=subject, status=JobStatus.QUEUED, attempts=0)


def release(subject: str) -> None:
    held = unstarted_jobs(subject).filter(due_at__gt=timezone.now())
    _publish_after_commit(list(held.values_list("pk", "task")))
    held.update(due_at=timezone.now())


def unfinished_jobs() -> QuerySet[Job]:
    """Jobs that will run with no help from a person."""
    return Job.objects.filter(status__in=[JobStatus.QUEUED, JobStatus.RUNNING])


def due_jobs() -> QuerySet[Job]:
    """Jobs that may be leased now: queued ones, and those whose holder has gone quiet."""
    return unfinished_jobs().filter(due_at__lte=timezone.now())


def sweep() -> None:
    """Publish the oldest due jobs that were never sent, or whose message seems lost."""
    retry_after_outage()
    now = timezone.now()
    stale = Q(sent_at=None) | Q(sent_at__lt=now - RESEND_AFTER)
    due = unfinished_jobs().filter(stale, due_at__lte=now).order_by("pk")
    _publish(list(due.values_list("pk", "task")[:SWEEP_LIMIT]))


def resend_all_jobs() -> None:
    """Have the next sweep send everything: an in-memory broker starts empty."""
    unfinished_jobs().update(sent_at=None)


def requeue(jobs: QuerySet[Job]) -> int:
    return jobs.update(
        status=JobStatus.QUEUED,
        due_at=timezone.now(),
        sent_at=None,
        attempts=0,
        waiting_for=[],
        error="",
    )


def retry_after_outage(pause: timedelta = RETRY_AFTER_OUTAGE) -> None:
    """A full disk outlasts a job's attempts, and nobody should have to retry each batch."""
    given_up = Job.objects.filter(
        status=JobStatus.DEAD_LETTERED,
        due_at__lte=timezone.now() - pause,
        error__startswith=OUTAGE,
    )
    # Read first, since on SQLite even an update of no rows takes the write lock.
    if given_up.exists():
        logger.warning("Jobs tried again after the database failed: %s", requeue(given_up))


def wake_waiting_jobs() -> None:
    """Call in the transaction that supplies something a job might be waiting for."""
    requeue(Job.objects.filter(status=JobStatus.WAITING))


def _publish_after_commit(jobs: Sequence[tuple[int, str]]) -> None:
    def publish() -> None:
        _publish(jobs)

    if settings.BROKER_URL:
        transaction.on_commit(publish, robust=True)


def _publish(jobs: Sequence[tuple[int, str]]) -> None:
    if not jobs:
        return
    # Marked first, or this could overwrite the reset of a job that has already run again.
    _mark_sent(jobs, timezone.now())
    for place, (job_id, task) in enumerate(jobs):
        try:
            current_app.send_task(task, args=[job_id], retry=False)
        except Exception as error:
            _mark_sent(jobs[place:], None)
            logger.warning("The broker is unreachable, so job %s waits: %s", job_id, error)
            return


@transaction.atomic
def _mark_sent(jobs: Sequence[tuple[int, str]], at: datetime | None) -> None:
    Job.objects.filter(pk__in=[pk for pk, _ in jobs]).update(sent_at=at)
