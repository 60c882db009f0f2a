"""The job that scores one chunk of a batch and raises its alerts."""

import logging
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from reviewqueue.alerts.flagging import apply_policy, decide
from reviewqueue.alerts.holds import HoldsAhead
from reviewqueue.alerts.spot_checks import earn_spot_checks
from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.database.locks import checkout_transaction, scoring_transaction
from reviewqueue.database.remembering import reading_once
from reviewqueue.database.selects import among, built_once
from reviewqueue.events.log import record_event
from reviewqueue.ingest.storing import batch_of
from reviewqueue.jobs.dispatch import enqueue, renew_hold, requeue, unstarted_jobs
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.pipeline.input_faults import handle_input_faults
from reviewqueue.pipeline.own_scores import own_scores_were_refused
from reviewqueue.pipeline.pattern_checking import queue_pattern_checks
from reviewqueue.pipeline.spans import Span
from reviewqueue.pipeline.spot_checking import SPOT_CHECK_TASK
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy, is_active
from reviewqueue.policy.rules.live import Hits, rules_met_by
from reviewqueue.registry.assessments import Assessment, assess
from reviewqueue.registry.columns import read_pending, read_reviewable
from reviewqueue.registry.input_faults import InputFaults, find_input_faults
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.tallies import DayCount, add_to_tallies, count_by_day
from reviewqueue.registry.versions import challenger, load_model
from reviewqueue.transactions.models import Batch, Transaction
from scoring.arrays import Ints
from scoring.models.model import UnusableModel
from scoring.models.wording import Reason

logger = logging.getLogger(__name__)


@dataclass
class ScoredChunk:
    """All that is slow to work out for a chunk, by payment id."""

    # Set if the active version scored.
    assessment: Assessment | None = None
    reasons: dict[int, list[Reason]] = field(default_factory=dict)
    hits: Hits = field(default_factory=dict)
    # For each part that is committed by itself.
    days: dict[Span, list[DayCount]] = field(default_factory=dict)
    shadow_scores: dict[int, float] = field(default_factory=dict)
    # By batch.
    faults: dict[int, InputFaults] = field(default_factory=dict)
    needed_model: str = "a model"


def queue_scoring(batch: Batch, span: Span, *, held: bool) -> None:
    """A chunk joins a job that has not begun, since each job goes over all the recent history."""
    waiting = unstarted_jobs(batch.subject).filter(task=SCORE_TASK)
    if last := waiting.order_by("pk").last():
        before = Span(**last.arguments)
        both = before._replace(last_id=span.last_id)
        is_later = before.last_id < span.first_id
        fits = both.last_id - both.first_id < INGEST_ROWS
        if is_later and fits and waiting.filter(pk=last.pk).update(arguments=both.arguments):
            if held:
                renew_hold(batch.subject)
            return
    enqueue(SCORE_TASK, subject=batch.subject, held=held, **span.arguments)


def score_chunk(lease: Lease, *, first_id: int, last_id: int) -> dict[int, list[Reason]] | None:
    """Returns the reasons that it worked out, or None if it is to run again."""
    return score_batches(lease, Span(first_id, last_id), batch_of(first_id).objects())


def score_batches(
    lease: Lease, span: Span, batches: Sequence[Batch]
) -> dict[int, list[Reason]] | None:
    """A chunk of one batch, or single payments that were stored together, in order of id."""
    batch = batches[-1]
    span = span._replace(batch_ids=tuple(each.pk for each in batches))

    # The slow part holds no lock, so workers score side by side.
    policy, rival, rateless = active_policy(), challenger(), span.rateless()
    commits = {} if batch.is_single else span.commits()
    parts = list(commits) or [span]
    with reading_once() if batch.is_single else nullcontext():
        computed = _compute(span, parts, policy, rival, batches)
    holds = HoldsAhead([pk for ids in commits.values() for pk in ids])

    for part in parts:
        if commits and policy and not batch.is_history:
            holds.refresh()
        with checkout_transaction() if batch.is_single else scoring_transaction(), reading_once():
            # Whatever wakes waiting jobs locks both of these out, so no wake-up can slip past.
            if not is_active(policy) or (rateless and span.rateless() != rateless):
                lease.run_again()
                return None
            needs = _admin_needed(computed, batches, policy) if part == parts[0] else []
            is_last, scored = bool(needs) or part == parts[-1], set[int]()
            if policy and not needs:
                scored = _store(computed, part, batch, policy, holds, lease if is_last else None)
            if rival:
                shadow = (span if needs else part).of(computed.shadow_scores).items()
                store_scores(
                    rival, {pk: each for pk, each in shadow if batch.is_history or pk in scored}
                )
            if not is_last:
                lease.renew()
                continue
            is_unscored = not (needs or batch.is_history or computed.assessment)
            if is_unscored and span.without_decision.exists():
                needs.append(computed.needed_model)
            needs += [f"a rate for {currency}" for currency, _ in rateless]
            if needs and len(batches) > 1:
                # They may not all be waiting, or for the same thing.
                lease.run_again()
                return None
            if needs:
                lease.wait_for(needs)
            else:
                lease.finish()
            break
    return computed.reasons


def _admin_needed(
    computed: ScoredChunk, batches: Sequence[Batch], policy: Policy | None
) -> list[str]:
    """Record each batch's faults, and say what it must wait for."""
    if not policy:
        return []
    faults = ((each, computed.faults.get(each.pk) or InputFaults()) for each in batches)
    return [
        need for each, found in faults if (need := handle_input_faults(each, policy.version, found))
    ]


def _compute(
    span: Span,
    parts: list[Span],
    policy: Policy | None,
    rival: ModelVersion | None,
    batches: Sequence[Batch],
) -> ScoredChunk:
    batch = batches[-1]
    computed, active, shadow, is_live = ScoredChunk(), None, None, not batch.is_history
    if policy and policy.version.is_external:
        computed.needed_model = "a model or their own scores"
        computed.hits = rules_met_by(_own_scores(span, policy)) if is_live else {}
    elif not policy and is_live and own_scores_were_refused():
        computed.needed_model = "a model, since your own scores failed their checks"
    elif policy:
        try:
            active = load_model(policy.version)
        except UnusableModel as fault:
            computed.needed_model = f"a model, since {policy.version.name} cannot be used: {fault}"
    # Live payments that must wait are scored in shadow when they are decided, not before.
    if rival and (not is_live or active or (policy and policy.version.is_external)):
        with suppress(UnusableModel):
            shadow = load_model(rival)
    if not (models := [model for model in (active, shadow) if model]):
        return computed
    needs = set().union(*(model.needs for model in models))
    columns, reviewable = read_pending(*span, needs, keep=not batch.is_single)
    if policy and active:
        computed.assessment = assessment = assess(active, columns, with_reasons=batch.is_single)
        for each, ids in _by_batch(reviewable.ids, batches):
            computed.faults[each.pk] = find_input_faults(policy.version, assessment, ids, each)
        scores = assessment.scores_by_id
        if is_live:
            for part in parts:
                some = reviewable.between(part.first_id, part.last_id)
                computed.days[part] = count_by_day(policy.version, list(scores), some, assessment)
            computed.hits, told = rules_met_by(scores), list(scores)
            if not batch.is_single:
                told = [
                    x.payment_id for x in apply_policy(scores, policy, computed.hits).candidates
                ]
            computed.reasons = assessment.reasons(told)
    try:
        if shadow:
            computed.shadow_scores = assess(shadow, columns).scores_by_id
    except Exception:
        logger.exception("The challenger failed. It must not hold up the real work.")
    return computed


def _by_batch(ids: Ints, batches: Sequence[Batch]) -> list[tuple[Batch, Ints]]:
    if len(batches) == 1:
        return [(batches[0], ids)]
    by_id = {each.pk: each for each in batches}
    return [(by_id[batch_id], np.array([pk])) for pk, batch_id in _batch_ids(ids.tolist()).rows()]


@built_once
def _batch_ids(ids: Collection[int]) -> QuerySet[Transaction, Any]:
    return Transaction.objects.filter(among("pk", ids)).order_by("pk").values_list("pk", "batch")


def _store(
    computed: ScoredChunk,
    span: Span,
    batch: Batch,
    policy: Policy,
    holds: HoldsAhead,
    ending: Lease | None,
) -> set[int]:
    """Store the active version's scores, decide live payments, and return the ids scored."""
    assessment, days, scores = computed.assessment, computed.days.get(span, []), {}
    if assessment:
        scores = span.of(assessment.scores_by_id)
        store_scores(policy.version, scores)
    elif policy.version.is_external:
        scores = _own_scores(span, policy)
        if not batch.is_history:
            days = count_by_day(
                policy.version, list(scores), read_reviewable(span.first_id, span.last_id), None
            )
    if scores and not batch.is_history:
        hits = {rule: [x for x in ids if x in scores] for rule, ids in computed.hits.items()}
        flags = decide(scores, computed.reasons, policy, hits, holds.among(scores.keys()))
        over = flags.over_threshold
        add_to_tallies(policy.version, days, over, policy.predicted["share_flagged"])
        if allowance := earn_spot_checks(scores.keys(), len(over - flags.blocked)):
            enqueue(SPOT_CHECK_TASK, subject=batch.subject, **allowance._asdict())
    if not batch.is_history and (scores or not batch.is_single):
        queue_pattern_checks(batch, [each.day for each in days], ending)
    return set(scores)


def _own_scores(span: Span, policy: Policy) -> dict[int, float]:
    own = span.without_decision.filter(scores__version=policy.version).order_by("pk")
    return dict(own.values_list("pk", "scores__value"))


@transaction.atomic
def retry_batch(batch: Batch, *, actor: str) -> None:
    """Give the batch's dead-lettered jobs a fresh set of attempts."""
    dead_lettered = Job.objects.filter(subject=batch.subject, status=JobStatus.DEAD_LETTERED)
    if retried := requeue(dead_lettered):
        record_event("batch.retried", batch.subject, actor=actor, jobs=retried)
