"""Taking in a table of payments."""

from collections.abc import Iterable, Mapping

from django.db import transaction

from reviewqueue.alerts.screening import cancel_alerts
from reviewqueue.database import pipeline_transaction
from reviewqueue.events.log import record_event
from reviewqueue.jobs.dispatch import enqueue, release, wake_waiting_jobs
from reviewqueue.pipeline.activation import adopt_external_scores
from reviewqueue.pipeline.scoring import SCORE_TASK
from reviewqueue.progress import Progress, silent
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.models import Batch
from reviewqueue.transactions.reading.layouts import payment_layout
from reviewqueue.transactions.reading.payments import CheckedChunk, check_payments
from reviewqueue.transactions.reading.table import Table
from reviewqueue.transactions.storing import store_chunk
from reviewqueue.transactions.team import current_team


def ingest(
    table: Table,
    *,
    name: str,
    is_history: bool,
    actor: str,
    mapping: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Batch:
    """Check and store a table, and leave jobs that will score it."""
    chunks = check_payments(table, payment_layout(table, mapping or {}), current_team())
    return store_batch(
        chunks, table.length, name=name, is_history=is_history, actor=actor, progress=progress
    )


def store_batch(
    chunks: Iterable[CheckedChunk],
    length: int,
    *,
    name: str,
    is_history: bool,
    actor: str,
    progress: Progress = silent,
) -> Batch:
    """Commit each chunk with its scoring job. If this is cut short, sending again adds the rest."""
    with transaction.atomic():
        # A file's name need not be valid text.
        name = name.encode(errors="replace").decode()
        batch = Batch.objects.create(name=name, is_history=is_history, sent_by=actor)
        record_event("batch.received", batch.subject, actor=actor, history=is_history, rows=length)

    has_scores = held = False
    # Each chunk is checked between two commits, which is also other writers' turn on SQLite.
    for chunk in chunks:
        with pipeline_transaction():
            stored = store_chunk(batch, chunk)
            cancel_alerts(stored.stopped_ids, actor=actor)
            has_scores |= bool(stored.scores)
            if (
                stored.scores
                and store_scores(external_version(), stored.scores)
                and batch.duplicates
            ):
                wake_waiting_jobs()
            if ids := stored.new_ids:
                # Later chunks may hold an entity's earlier payments, or move a first threshold.
                held = held or has_scores or any(each.has_entities for each in chunk.payments)
                span = {"first_id": ids[0], "last_id": ids[-1]}
                enqueue(SCORE_TASK, subject=batch.subject, held=held, **span)
        progress("Storing", batch.received, length)

    # Only now, so that the first threshold is chosen on the whole batch.
    if has_scores:
        adopt_external_scores(with_new_history=is_history)
    with transaction.atomic():
        batch.is_stored = True
        batch.save(update_fields=["is_stored"])
        release(batch.subject)
        record_event(
            "batch.stored",
            batch.subject,
            actor=actor,
            accepted=batch.accepted,
            duplicates=batch.duplicates,
            rejected=batch.rejected,
        )
    return batch
