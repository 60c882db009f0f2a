"""Applying the refunds, cancellations and disputes that a file of payments tells of."""

from reviewqueue.alerts.cancelling import stop_payments
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.ingest.layouts.payments import Layout
from reviewqueue.ingest.storing import apply_statuses
from reviewqueue.ingest.updates import disputes_in, statuses_in
from reviewqueue.pipeline.outcomes import record_outcomes
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.models import Batch, LabelSource
from reviewqueue.transactions.organisation import current_organisation


def apply_updates(layout: Layout, batch: Batch) -> None:
    """Safe to do again."""
    actor, currency = batch.sent_by, current_organisation().reporting_currency
    for some in in_commits(statuses_in(layout, currency).items()):
        with pipeline_transaction():
            stop_payments(apply_statuses(dict(some), actor=actor), actor=actor)
    for disputes in disputes_in(layout):
        if disputes.table.length:
            record_outcomes(
                disputes,
                actor=actor,
                name=f"Disputes in batch {batch.pk}",
                source=LabelSource.CHARGEBACK.value,
                keeps_unknown=True,
            )
