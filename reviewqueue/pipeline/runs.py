"""Training that a worker carries out: asked for on the page, or by the schedule."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event
from reviewqueue.jobs.dispatch import enqueue
from reviewqueue.pipeline.training import train_version
from reviewqueue.registry.models import (
    UNFINISHED,
    ModelVersion,
    RunStatus,
    StoredModel,
    TrainingRun,
)
from reviewqueue.transactions.team import current_team
from scoring.candidates import EVERY_CANDIDATE, SHORTLIST

TRAIN_TASK = "reviewqueue.train"
SCHEDULE = "the schedule"


class Cancelled(Exception):
    pass


def unfinished_runs() -> QuerySet[TrainingRun]:
    return TrainingRun.objects.filter(status__in=UNFINISHED)


def request_training(*, compare: bool, actor: str) -> TrainingRun:
    with pipeline_transaction():
        if unfinished_runs().exists():
            raise Conflict("A model is being trained already.")
        run = TrainingRun.objects.create(compares_all=compare, requested_by=actor)
        enqueue(TRAIN_TASK, subject=run.subject, run_id=run.pk)
        record_event("training.requested", run.subject, actor=actor, compare=compare)
    return run


def start_scheduled_training() -> None:
    """Safe to call at any time, from any number of workers."""
    if _is_due():
        with suppress(Conflict), pipeline_transaction():
            if _is_due():
                request_training(compare=False, actor=SCHEDULE)


@transaction.atomic
def cancel_training(*, actor: str) -> None:
    for run in unfinished_runs():
        if unfinished_runs().filter(pk=run.pk).update(status=RunStatus.CANCELLED):
            record_event("training.cancelled", run.subject, actor=actor)


def train_for_run(run_id: int) -> None:
    """Train for a run, keeping its progress up to date and stopping if it is cancelled."""
    run, still_wanted = TrainingRun.objects.get(pk=run_id), unfinished_runs().filter(pk=run_id)

    def progress(stage: str, done: int, total: int | None) -> None:
        if not still_wanted.update(
            status=RunStatus.RUNNING, stage=stage, steps_done=done, steps=total
        ):
            raise Cancelled

    def finish(version: ModelVersion) -> None:
        if not still_wanted.update(status=RunStatus.DONE, version=version):
            raise Cancelled

    candidates = EVERY_CANDIDATE if run.compares_all else SHORTLIST
    try:
        with suppress(Cancelled):
            train_version(
                actor=run.requested_by, candidates=candidates, progress=progress, on_publish=finish
            )
    except Refusal as refusal:
        fail_run(run_id, str(refusal))


def fail_run(run_id: int, failure: str) -> None:
    """Does nothing to a run that has already ended."""
    unfinished_runs().filter(pk=run_id).update(status=RunStatus.FAILED, failure=failure)


def _is_due() -> bool:
    if (days := current_team().retrain_every_days) is None:
        return False
    # A failed run counts too, or it would be tried again every minute.
    since = timezone.now() - timedelta(days=days)
    return not (
        TrainingRun.objects.filter(requested_at__gte=since).exists()
        or StoredModel.objects.filter(version__created_at__gte=since).exists()
    )
