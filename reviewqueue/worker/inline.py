"""Running jobs in a command's own process, so that it needs no server."""

import time

from celery import current_app

import reviewqueue.worker.tasks  # noqa: F401  Registers the tasks.
from reviewqueue.jobs.dispatch import due_jobs, unfinished_jobs
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline.scoring import SCORE_TASK
from reviewqueue.progress import Progress


def finish_present_jobs(progress: Progress, *, help_out: bool = True) -> None:
    """Return once each scoring job that exists now is done, waiting or parked, whoever ran it."""
    newest = Job.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    pending = unfinished_jobs().filter(task=SCORE_TASK, pk__lte=newest)
    total = pending.count()
    while remaining := pending.count():
        progress("Scoring", max(total - remaining, 0), total)
        job = (
            due_jobs().filter(task=SCORE_TASK, pk__lte=newest).order_by("pk").first()
            if help_out
            else None
        )
        if job:
            current_app.tasks[job.task](job.pk)
        else:
            time.sleep(0.1)
