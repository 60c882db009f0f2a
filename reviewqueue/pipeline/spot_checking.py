"""The job that draws spot checks."""

from reviewqueue.alerts.raising import Suspect
from reviewqueue.alerts.spot_checks import Allowance, draw_spot_checks, store_drawing
from reviewqueue.database.locks import decision_transaction
from reviewqueue.jobs.leases import Lease
from reviewqueue.policy.models import Policy
from reviewqueue.registry.assessments import reasons_by
from scoring.models.wording import Reason

SPOT_CHECK_TASK = "reviewqueue.draw_spot_checks"


def spot_check(lease: Lease, **allowance: int) -> None:
    drawing = draw_spot_checks(Allowance(**allowance))
    reasons = reasons_for(drawing.drawn_by_policy())
    with decision_transaction():
        if store_drawing(drawing, reasons):
            lease.finish()
        else:
            lease.run_again()


def reasons_for(suspects: dict[Policy, list[Suspect]]) -> dict[int, list[Reason]]:
    """By the model that scored each."""
    reasons: dict[int, list[Reason]] = {}
    for policy, some in suspects.items():
        reasons |= reasons_by(policy.version, [each.payment_id for each in some])
    return reasons
