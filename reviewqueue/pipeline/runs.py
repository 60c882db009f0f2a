"""Training that a worker carries out: asked for on the page, or by the schedule."""

from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import SCHEDULE, record_event
from reviewqueue.jobs.dispatch import enqueue
from reviewqueue.pipeline.retraining import is_training_due, promote_if_sound, scheduled_candidates
from reviewqueue.pipeline.training import train_version
from reviewqueue.registry.models import UNFINISHED, ModelVersion, RunStatus, TrainingRun
from scoring.models.candidates import EVERY_CANDIDATE, SHORTLIST

TRAIN_TASK = "reviewqueue.train"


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
    if is_training_due():
        with suppress(Conflict), pipeline_transaction():
            if is_training_due():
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
        # A worker ends this process once the run is done, so a promotion must come first.
        status = RunStatus.RUNNING if is_scheduled else RunStatus.DONE
        if not still_wanted.update(status=status, version=version):
            raise Cancelled

    is_scheduled = run.requested_by == SCHEDULE
    candidates = EVERY_CANDIDATE if run.compares_all else SHORTLIST
    try:
        with suppress(Cancelled):
            version = train_version(
                actor=run.requested_by,
                candidates=scheduled_candidates() if is_scheduled else candidates,
                progress=progress,
                on_publish=finish,
            )
            if is_scheduled:
                progress("Checking the new version", 0, None)
                promote_if_sound(run, version)
                still_wanted.update(status=RunStatus.DONE)
    except Refusal as refusal:
        fail_run(run_id, str(refusal))


def fail_run(run_id: int, failure: str) -> None:
    """Does nothing to a run that has already ended."""
    unfinished_runs().filter(pk=run_id).update(status=RunStatus.FAILED, failure=failure)
