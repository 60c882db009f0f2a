"""The job that scores one chunk of a batch and raises its alerts."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Count

from reviewqueue.alerts.screening import screen, sift
from reviewqueue.alerts.spot_checks import earn_spot_checks
from reviewqueue.database import pipeline_transaction
from reviewqueue.events.log import record_event
from reviewqueue.jobs.dispatch import enqueue, requeue
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.pipeline.input_faults import report_input_faults
from reviewqueue.pipeline.spot_checking import SPOT_CHECK_TASK
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy, is_active
from reviewqueue.registry.assessments import Assessment, assess
from reviewqueue.registry.columns import stored_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.tallies import add_to_tallies
from reviewqueue.registry.versions import challenger, load_model
from reviewqueue.transactions.models import Batch, Transaction, TransactionQuerySet
from scoring.model import UnusableModel
from scoring.wording import Reason

logger = logging.getLogger(__name__)

SCORE_TASK = "reviewqueue.score_chunk"


@dataclass
class Computed:
    """All that is slow to work out for a chunk, by payment id."""

    # Set if the active version scored.
    assessment: Assessment | None = None
    reasons: dict[int, list[Reason]] = field(default_factory=dict)
    shadow_scores: dict[int, float] = field(default_factory=dict)
    # The inputs that are missing, and those of another type.
    faults: tuple[list[str], list[str]] = ([], [])
    needed_model: str = "a model"


def score_chunk(lease: Lease, *, first_id: int, last_id: int) -> dict[int, list[Reason]] | None:
    """Returns the reasons that it worked out, or None if it is to run again."""
    payments = Transaction.objects.filter(pk__range=(first_id, last_id))
    batch = Batch.objects.get(transactions=first_id)
    unscreened = payments.filter(screening=None, erased_at=None).converted()

    # The slow part holds no lock, so workers score side by side.
    policy, rival, rateless = active_policy(), challenger(), _currencies_without_a_rate(payments)
    computed = _compute(unscreened, policy, rival, batch)

    with pipeline_transaction():
        # Whatever wakes waiting jobs takes this lock too, so no wake-up can slip past.
        if not is_active(policy) or (rateless and _currencies_without_a_rate(payments) != rateless):
            lease.run_again()
            return None
        scored = _store(computed, unscreened, batch, policy) if policy else set()
        if rival:
            shadow = computed.shadow_scores.items()
            store_scores(
                rival, {pk: each for pk, each in shadow if batch.is_history or pk in scored}
            )
        needs = [f"a rate for {currency}" for currency in rateless]
        if not (batch.is_history or computed.assessment) and unscreened.exists():
            needs.insert(0, computed.needed_model)
        if needs:
            lease.wait_for(needs)
        else:
            lease.finish()
    return computed.reasons


def _compute(
    payments: TransactionQuerySet,
    policy: Policy | None,
    rival: ModelVersion | None,
    batch: Batch,
) -> Computed:
    computed, active, shadow, is_live = Computed(), None, None, not batch.is_history
    if policy and policy.version.is_external:
        computed.needed_model = "a model or their own scores"
    elif policy:
        try:
            active = load_model(policy.version)
        except UnusableModel as fault:
            computed.needed_model = f"a model, since {policy.version.name} cannot be used: {fault}"
    # Live payments that must wait are scored in shadow when they are screened, not before.
    if rival and (not is_live or active or (policy and policy.version.is_external)):
        with suppress(UnusableModel):
            shadow = load_model(rival)
    if not (models := [model for model in (active, shadow) if model]):
        return computed
    columns = stored_columns(payments, set().union(*(model.entities for model in models)))
    if policy and active:
        computed.assessment = assess(active, columns)
        computed.faults = computed.assessment.faulty_attributes()
        if batch.is_single:
            computed.reasons = computed.assessment.reasons(columns.index.tolist())
        elif is_live:
            suspects = sift(computed.assessment.scores_by_id, policy).suspects
            computed.reasons = computed.assessment.reasons([each.payment_id for each in suspects])
    try:
        if shadow:
            computed.shadow_scores = assess(shadow, columns).scores_by_id
    except Exception:
        logger.exception("The challenger failed. It must not hold up the real work.")
    return computed


def _store(
    computed: Computed, unscreened: TransactionQuerySet, batch: Batch, policy: Policy
) -> set[int]:
    """Store the active version's scores, screen live payments, and return the ids scored."""
    assessment, scores = computed.assessment, {}
    if assessment:
        scores = assessment.scores_by_id
        store_scores(policy.version, scores)
        report_input_faults(batch, *computed.faults)
    elif policy.version.is_external:
        own = unscreened.filter(scores__version=policy.version).order_by("pk")
        scores = dict(own.values_list("pk", "scores__value"))
    if scores and not batch.is_history:
        flagged = screen(scores, computed.reasons, policy).over_threshold
        share = policy.predicted["share_flagged"]
        add_to_tallies(policy.version, list(scores), flagged, share, assessment)
        if allowance := earn_spot_checks(scores.keys(), len(flagged)):
            enqueue(SPOT_CHECK_TASK, subject=batch.subject, **allowance._asdict())
    return set(scores)


@transaction.atomic
def retry_batch(batch: Batch, *, actor: str) -> None:
    """Give the batch's parked jobs a fresh set of attempts."""
    if retried := requeue(Job.objects.filter(subject=batch.subject, status=JobStatus.PARKED)):
        record_event("batch.retried", batch.subject, actor=actor, jobs=retried)


def _currencies_without_a_rate(payments: TransactionQuerySet) -> dict[str, int]:
    counts = payments.filter(reporting_amount=None).values_list("currency").annotate(Count("pk"))
    return dict(sorted(counts))
