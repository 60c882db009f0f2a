"""Running jobs in a command's own process, so that it needs no server."""

import time

from celery import current_app
from django.db.models import Q

import reviewqueue.worker.tasks  # noqa: F401  Registers the tasks.
from reviewqueue.jobs.dispatch import due_jobs, unfinished_jobs
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline.scoring import SCORE_TASK
from reviewqueue.pipeline.spot_checking import SPOT_CHECK_TASK
from reviewqueue.pipeline.withdrawal import WITHDRAW_TASK
from reviewqueue.progress import Progress


def finish_present_jobs(
    progress: Progress, stage: str = "Scoring", *, help_out: bool = True
) -> None:
    """Return once each job on a batch so far is done, waiting or parked, whoever ran it."""
    newest = Job.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    present = Q(task__in=(SCORE_TASK, WITHDRAW_TASK), pk__lte=newest)
    # Scoring leaves jobs that draw its spot checks.
    batches = set(unfinished_jobs().filter(present).values_list("subject", flat=True))
    wanted = present | Q(task=SPOT_CHECK_TASK, subject__in=batches)
    pending = unfinished_jobs().filter(wanted)
    total = pending.count()
    while remaining := pending.count():
        progress(stage, max(total - remaining, 0), total)
        if help_out and (job := due_jobs().filter(wanted).order_by("pk").first()):
            current_app.tasks[job.task](job.pk)
        else:
            time.sleep(0.1)
