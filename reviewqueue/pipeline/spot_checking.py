"""The job that draws spot checks."""

from reviewqueue.alerts.raising import AlertCandidate
from reviewqueue.alerts.spot_checks import SpotCheckQuota, draw_spot_checks, store_sample
from reviewqueue.database.locks import scoring_transaction
from reviewqueue.jobs.leases import Lease
from reviewqueue.policy.models import Policy
from reviewqueue.registry.assessments import reasons_by
from scoring.models.wording import Reason

SPOT_CHECK_TASK = "reviewqueue.draw_spot_checks"


def spot_check(lease: Lease, **allowance: int) -> None:
    sample = draw_spot_checks(SpotCheckQuota(**allowance))
    reasons = reasons_for(sample.drawn_by_policy())
    with scoring_transaction():
        if store_sample(sample, reasons):
            lease.finish()
        else:
            lease.run_again()


def reasons_for(candidates: dict[Policy, list[AlertCandidate]]) -> dict[int, list[Reason]]:
    """By the model that scored each."""
    reasons: dict[int, list[Reason]] = {}
    for policy, some in candidates.items():
        reasons |= reasons_by(policy.version, [each.payment_id for each in some])
    return reasons
