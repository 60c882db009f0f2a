"""Running jobs in a command's own process, so that it needs no server."""

import time
from datetime import timedelta

from celery import current_app
from django.db.models import Case, Exists, OuterRef, Q, When

import reviewqueue.worker.tasks  # noqa: F401  Registers the tasks.
from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.database.statistics import analyse_outgrown_tables
from reviewqueue.jobs.dispatch import due_jobs, retry_after_outage, unfinished_jobs
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline.own_scores import reconsider_own_scores
from reviewqueue.pipeline.pattern_checking import PATTERN_TASK
from reviewqueue.pipeline.rollups import refresh_rollups
from reviewqueue.pipeline.spot_checking import SPOT_CHECK_TASK
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.pipeline.withdrawal import WITHDRAW_TASK
from reviewqueue.progress import Progress


def finish_present_jobs(
    progress: Progress, stage: str = "Scoring", *, help_out: bool = True
) -> None:
    """Return once each job on a batch so far is done, waiting or dead-lettered, whoever ran it."""
    reconsider_own_scores()
    retry_after_outage(pause=timedelta())
    newest = Job.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    present = Q(task__in=(SCORE_TASK, WITHDRAW_TASK), pk__lte=newest)
    # Scoring leaves jobs that draw its spot checks and look for patterns.
    is_for_them = Exists(Job.objects.filter(present, subject=OuterRef("subject")))
    wanted = present | Q(is_for_them, task=SPOT_CHECK_TASK) | Q(task=PATTERN_TASK)
    pending = unfinished_jobs().filter(wanted)
    # Last, since a search waits for scoring.
    is_search = Case(When(task=PATTERN_TASK, then=1), default=0)
    total, is_withdrawing = pending.count(), pending.filter(task=WITHDRAW_TASK).exists()
    while remaining := pending.count():
        progress(stage, max(total - remaining, 0), total)
        analyse_outgrown_tables()
        # Several to a count, since every payment from `/score` that waited has a job of its own.
        due = due_jobs().filter(wanted).order_by(is_search, "pk").values_list("pk", "task")
        jobs = list(due[: remaining // 100 + 1]) if help_out else []
        for pk, task in jobs:
            current_app.tasks[task](pk)
        if not jobs:
            time.sleep(0.1)
    if is_withdrawing:
        # It leaves jobs for the payments that became another batch's.
        finish_present_jobs(progress, help_out=help_out)
    rerank_alerts()


def finish_present_work(
    progress: Progress, stage: str = "Scoring", *, help_out: bool = True
) -> None:
    """The rollups too. With no worker running, the first page would otherwise have to wait."""
    finish_present_jobs(progress, stage, help_out=help_out)
    progress("Updating the figures", 0, None)
    refresh_rollups()
