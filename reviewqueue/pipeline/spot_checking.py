"""The job that draws spot checks."""

from reviewqueue.alerts.spot_checks import Allowance, draw_spot_checks, store_drawing
from reviewqueue.database.locks import screening_transaction
from reviewqueue.jobs.leases import Lease
from reviewqueue.registry.assessments import reasons_by
from scoring.wording import Reason

SPOT_CHECK_TASK = "reviewqueue.draw_spot_checks"


def spot_check(lease: Lease, **allowance: int) -> None:
    drawing = draw_spot_checks(Allowance(**allowance))
    reasons: dict[int, list[Reason]] = {}
    for policy, suspects in drawing.drawn_by_policy().items():
        reasons |= reasons_by(policy.version, [each.payment_id for each in suspects])
    with screening_transaction():
        if store_drawing(drawing, reasons):
            lease.finish()
        else:
            lease.run_again()
