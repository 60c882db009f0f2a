"""Telling the team that a batch did not have the model's inputs as it should."""

from django.utils import timezone

from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.events.messages import INPUTS_CHANGED, publish
from reviewqueue.transactions.models import Batch


def report_input_faults(batch: Batch, missing: list[str], changed: list[str]) -> None:
    """Call inside `screening_transaction`."""
    if not (missing or changed):
        return
    batch.refresh_from_db()
    faults = {
        "missing_inputs": sorted({*batch.missing_inputs, *missing}),
        "changed_inputs": sorted({*batch.changed_inputs, *changed}),
    }
    # A stream of small batches with one fault is told of once an hour, not once each.
    this_hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    is_told = Batch.objects.filter(
        has_input_faults=True, is_history=False, received_at__gte=this_hour, **faults
    ).exists()
    Batch.objects.filter(pk=batch.pk).update(has_input_faults=True, **faults)
    if not (is_told or batch.is_history):
        record_event(INPUTS_CHANGED, batch.subject, actor=SYSTEM, **faults)
        publish(INPUTS_CHANGED, batch=batch.pk, **faults)
