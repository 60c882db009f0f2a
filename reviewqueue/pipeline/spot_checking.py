"""The job that draws spot checks."""

from contextlib import suppress

from reviewqueue.alerts.spot_checks import Allowance, draw_spot_checks, store_drawing
from reviewqueue.database import pipeline_transaction
from reviewqueue.jobs.leases import Lease
from reviewqueue.registry.assessments import assess
from reviewqueue.registry.columns import stored_columns
from reviewqueue.registry.versions import load_model
from reviewqueue.transactions.models import Transaction
from scoring.model import UnusableModel
from scoring.wording import Reason

SPOT_CHECK_TASK = "reviewqueue.draw_spot_checks"


def spot_check(lease: Lease, **allowance: int) -> None:
    drawing = draw_spot_checks(Allowance(**allowance))
    reasons: dict[int, list[Reason]] = {}
    for policy, suspects in drawing.drawn_by_policy().items():
        if policy.version.is_external:
            continue
        ids = [each.payment_id for each in suspects]
        with suppress(UnusableModel):
            model = load_model(policy.version)
            columns = stored_columns(Transaction.objects.filter(pk__in=ids), model.entities)
            reasons |= assess(model, columns).reasons(ids)
    with pipeline_transaction():
        if store_drawing(drawing, reasons):
            lease.finish()
        else:
            lease.run_again()
