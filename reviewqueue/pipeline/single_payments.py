"""Storing and scoring payments while their senders wait.

Each is a batch of one. Those that arrive together share their commits and one pass of the model.
"""

import time
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database.locks import NeedsDecisionLock, checkout_transaction, pipeline_transaction
from reviewqueue.database.priority import ahead_of_other_writers
from reviewqueue.database.remembering import reading_once
from reviewqueue.database.rows import create_rows
from reviewqueue.database.selects import among, built_once
from reviewqueue.errors import Conflict
from reviewqueue.features.history import prepare_history
from reviewqueue.ingest.checked import CheckedChunk
from reviewqueue.ingest.duplicates import stored_payments
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.storing import store_new_singles
from reviewqueue.jobs.dispatch import unfinished_jobs
from reviewqueue.jobs.leases import carry_out, carry_out_together, enqueue_leased, run_job
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline.ingest import record_received, record_stored, store_checked
from reviewqueue.pipeline.own_scores import adopt_external_scores
from reviewqueue.pipeline.scoring import score_batches, score_chunk
from reviewqueue.pipeline.single_rows import SentRow, SinglePayment, check_single
from reviewqueue.pipeline.spans import Span
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.versions import (
    challenger,
    external_version,
    latest_draft,
    usable_model,
)
from reviewqueue.transactions.models import Batch, Transaction
from scoring.models.wording import Reason

# Scoring takes far less, so by then whoever holds the job has probably died.
LONGEST_WAIT_SECONDS = 0.25


class ScoredPayment(NamedTuple):
    # With its batch.
    payment: Transaction
    # None unless this request worked them out.
    reasons: list[Reason] | None


def prepare_to_score() -> None:
    """Load the models and the history that the next payment will need."""
    versions = policy.version if (policy := active_policy()) else None, challenger()
    models = filter(None, (usable_model(each) for each in versions if each))
    # Loading takes about a second, so a new model is loaded before it is published.
    if draft := latest_draft():
        usable_model(draft)
    prepare_history({entity for model in models for entity in model.entities})


def score_now(row: dict[str, Any], mapping: Mapping, *, actor: str) -> ScoredPayment:
    (scored,) = score_together([check_single(SentRow(row, mapping, actor))])
    if isinstance(scored, Conflict):
        raise scored
    return scored


@ahead_of_other_writers()
def score_together(sent: Sequence[SinglePayment]) -> list[ScoredPayment | Conflict]:
    """Their jobs are run here. If this process dies, a worker takes them."""
    has_scores = any(each.checked.has_scores for each in sent)
    # Made outside the locks, or the first two to bring scores could deadlock over its name.
    own = external_version() if has_scores else None
    try:
        with checkout_transaction(key for each in sent for key in each.checked.lock_keys()):
            batches, new, jobs = _store(sent, own)
    except NeedsDecisionLock:
        with pipeline_transaction():
            batches, new, jobs = _store(sent, own)
    if has_scores:
        adopt_external_scores(with_new_history=False)
    reasons, ids = _score(jobs, new), [each.external_id for each in sent]
    payments, deadline = _with_batches(ids), time.monotonic() + LONGEST_WAIT_SECONDS
    if late := [each for each in payments.values() if each.pk not in reasons]:
        for payment in late:
            if payment.batch.is_single:
                _finish_scoring(payment.batch.subject, deadline)
        payments = _with_batches(ids)
    return [
        Conflict(" ".join(batch.errors.values_list("message", flat=True)))
        if batch.rejected
        else ScoredPayment(payments[id], reasons.get(payments[id].pk))
        for batch, id in zip(batches, ids, strict=True)
    ]


def _store(
    sent: Sequence[SinglePayment], own: ModelVersion | None
) -> tuple[list[Batch], dict[Batch, int], list[Job]]:
    """A batch for each. Those whose payment is new have its id and a job, in order of id."""
    batches = [
        Batch(
            name="Scored on request",
            sent_by=each.actor,
            is_history=False,
            is_single=True,
            is_stored=True,
            expected=1,
            columns=each.columns,
        )
        for each in sent
    ]
    known = {id for id, *_ in stored_payments([each.external_id for each in sent]).rows()}
    usual, others = list[tuple[Batch, CheckedChunk]](), list[tuple[Batch, CheckedChunk]]()
    for batch, each in zip(batches, sent, strict=True):
        is_usual = not (each.external_id in known or any(each.checked.columns["label"]))
        (usual if is_usual else others).append((batch, each.checked))
        known.add(each.external_id)
    new: list[tuple[Batch, int]] = []
    if usual:
        theirs, chunks = zip(*usual, strict=True)
        with reading_once():
            stored = store_new_singles(theirs, chunks)
        if own and stored.scores:
            store_scores(own, stored.scores)
        new += zip(theirs, stored.new_ids, strict=True)
    create_rows(batch for batch, _ in others)
    record_received(*batches)
    new += [(batch, pk) for batch, chunk in others for pk in store_checked(batch, chunk)]
    record_stored(*batches)
    spans = {each.subject: Span(pk, pk).arguments for each, pk in new}
    return batches, dict(new), enqueue_leased(SCORE_TASK, spans)


def _score(jobs: list[Job], new_ids: dict[Batch, int]) -> dict[int, list[Reason]]:
    if jobs:
        span = Span(min(new_ids.values()), max(new_ids.values()))
        together = partial(score_batches, span=span, batches=list(new_ids))
        if (reasons := carry_out_together(jobs, together)) is not None:
            return reasons
        # One that cannot be scored must not hold up the others.
        jobs = list(Job.objects.filter(among("pk", [x.pk for x in jobs]), lease=jobs[0].lease))
    return {pk: told for job in jobs for pk, told in (carry_out(job, score_chunk) or {}).items()}


def _with_batches(external_ids: Collection[str]) -> dict[str, Transaction]:
    payments = _payments(external_ids).objects()
    batches = {each.pk: each for each in _batches([x.batch_id for x in payments]).objects()}
    for payment in payments:
        payment.batch = batches[payment.batch_id]
    return {each.external_id: each for each in payments}


@built_once
def _payments(external_ids: Collection[str]) -> QuerySet[Transaction]:
    return Transaction.objects.filter(among("external_id", external_ids))


@built_once
def _batches(ids: Collection[int]) -> QuerySet[Batch]:
    return Batch.objects.filter(among("pk", ids))


def _finish_scoring(subject: str, deadline: float) -> None:
    """A retry may find the first request, or a worker, still at it."""
    while (job := _unfinished(subject).first()) and not job.error:
        if time.monotonic() >= deadline:
            run_job(job.pk, score_chunk, at_once=True)
            return
        if job.due_at <= timezone.now():
            run_job(job.pk, score_chunk)
        else:
            time.sleep(0.01)


@built_once
def _unfinished(subject: str) -> QuerySet[Job]:
    return unfinished_jobs().filter(task=SCORE_TASK, subject=subject).order_by("pk")[:1]
