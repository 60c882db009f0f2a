"""The job that scores one chunk of a batch and raises its alerts."""

from django.db import transaction
from django.db.models import Count

from reviewqueue.alerts.screening import screen
from reviewqueue.database import pipeline_transaction
from reviewqueue.events.log import record_event
from reviewqueue.jobs.dispatch import requeue
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.scores import compute_scores, store_scores
from reviewqueue.transactions.models import Batch, Transaction, TransactionQuerySet
from scoring.model import UnusableModel

SCORE_TASK = "reviewqueue.score_chunk"


def score_chunk(lease: Lease, *, first_id: int, last_id: int) -> None:
    payments = Transaction.objects.filter(pk__range=(first_id, last_id))
    is_live = not payments.values_list("batch__is_history", flat=True).get(pk=first_id)
    unscreened = payments.filter(screening=None)

    # The slow part holds no lock, so workers score side by side.
    policy = active_policy()
    rateless = _currencies_without_a_rate(payments)
    scores, needed_model = {}, "a model or their own scores" if policy else "a model"
    if policy and not policy.version.is_external:
        try:
            scores = compute_scores(policy.version, unscreened)
        except UnusableModel as fault:
            needed_model = f"a model, since {policy.version.name} cannot be used: {fault}"

    with pipeline_transaction():
        # Whatever wakes waiting jobs takes this lock too, so no wake-up can slip past.
        if active_policy() != policy or _currencies_without_a_rate(payments) != rateless:
            lease.run_again()
            return
        if policy:
            store_scores(policy.version, scores)
            if is_live:
                screen(payments, policy)
        needs = [f"a rate for {currency}" for currency in rateless]
        if is_live and unscreened.converted().exists():
            needs.insert(0, needed_model)
        if needs:
            lease.wait_for(needs)
        else:
            lease.finish()


@transaction.atomic
def retry_batch(batch: Batch, *, actor: str) -> None:
    """Give the batch's parked jobs a fresh set of attempts."""
    if retried := requeue(Job.objects.filter(subject=batch.subject, status=JobStatus.PARKED)):
        record_event("batch.retried", batch.subject, actor=actor, jobs=retried)


def _currencies_without_a_rate(payments: TransactionQuerySet) -> dict[str, int]:
    counts = payments.filter(reporting_amount=None).values_list("currency").annotate(Count("pk"))
    return dict(sorted(counts))
