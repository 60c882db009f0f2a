"""Taking in a table of payments."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

from django.db import transaction

from reviewqueue.alerts.cancelling import stop_payments
from reviewqueue.database.chunks import INGEST_ROWS, between_commits
from reviewqueue.database.locks import lock_decisions, storing_transaction
from reviewqueue.database.selects import among
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_events
from reviewqueue.ingest.checked import CheckedChunk
from reviewqueue.ingest.corrections import corrected_batch, mapping_of
from reviewqueue.ingest.duplicates import stored_payments
from reviewqueue.ingest.formats.files import read_table
from reviewqueue.ingest.layouts.columns import require_columns
from reviewqueue.ingest.layouts.payments import Layout, payment_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.payments import check_payments
from reviewqueue.ingest.rejects import kept_columns
from reviewqueue.ingest.saved_mappings import (
    fitted,
    known_header_names,
    mapping_named,
    mapping_unasked,
)
from reviewqueue.ingest.storing import store_chunk
from reviewqueue.ingest.table import Source, quote
from reviewqueue.ingest.updates import may_have_updates
from reviewqueue.jobs.dispatch import release, wake_waiting_jobs
from reviewqueue.pipeline.own_scores import adopt_external_scores
from reviewqueue.pipeline.scoring import queue_scoring
from reviewqueue.pipeline.spans import Span
from reviewqueue.pipeline.updates import apply_updates
from reviewqueue.pipeline.withdrawal import hasten_withdrawal
from reviewqueue.progress import Progress, silent
from reviewqueue.registry.models import EXTERNAL, Score
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.cards import keyed_hash, mask_card_numbers
from reviewqueue.transactions.commits import rows_to_store
from reviewqueue.transactions.models import Batch, PaymentStatus, Transaction
from reviewqueue.transactions.organisation import current_organisation


@dataclass(frozen=True)
class BatchMetadata:
    """Who sent what. One with the fingerprint of a batch that was cut short carries that on."""

    name: str
    is_history: bool
    sent_by: str
    fingerprint: str = ""
    idempotency_key: str = ""


def read_layout(source: Source, mapping: Mapping, *, saved: str = "") -> Layout:
    """Read by a saved mapping if one is named, and by `mapping` wherever that says anything."""
    chosen = mapping_named(saved) if saved else None
    sheet = mapping.sheet or (chosen.settings.get("sheet", "") if chosen else "")
    names = known_header_names(mapping)
    table = read_table(source, json_key="transactions", known_names=names, sheet=sheet)
    require_columns(table, [*mapping.dropped, *mapping.keep])
    if (corrected := corrected_batch(table)) and corrected.mapping and not saved:
        mapping = mapping_of(corrected, table).overlaid(mapping)
    elif chosen := chosen if saved else mapping_unasked(table, mapping):
        mapping = fitted(chosen, table).overlaid(mapping)
    return replace(payment_layout(table, mapping), corrects=corrected)


def fingerprint(source: Source, *reading: object) -> str:
    """Keyed, since a plain digest of a small file would give away its card numbers."""
    with source.reading() as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return keyed_hash(f"{digest} {reading!r}")


def layout_fingerprint(source: Source, layout: Layout, is_history: bool) -> str:
    """The same on the page and in the command, so that either can carry on what the other began."""
    reading = replace(layout.mapping, fields={}, dropped=[])
    return fingerprint(
        source, sorted(layout.fields.items()), layout.attributes, reading, is_history
    )


def ingest(layout: Layout, metadata: BatchMetadata, progress: Progress = silent) -> Batch:
    """Check and store a table, and leave jobs that will score it."""
    if layout.corrects and layout.corrects.is_history:
        metadata = replace(metadata, is_history=True)
    if may_have_updates(layout) or not 0 < layout.table.length <= INGEST_ROWS:
        return store_rest(open_batch(metadata, layout), layout, progress)
    (chunk,) = check_payments(layout, current_organisation())
    if batch := _store_in_one_commit(metadata, layout, chunk):
        progress("Storing", batch.received, batch.expected)
        return batch
    batch = open_batch(metadata, layout)
    return store_chunks(batch, [chunk] if batch.received < chunk.rows else [], progress)


def _store_in_one_commit(
    metadata: BatchMetadata, layout: Layout, chunk: CheckedChunk
) -> Batch | None:
    """Not if it was begun before, or brings scores, which may set a threshold between commits."""
    if chunk.has_scores or chunk.rows > rows_to_store(entities=chunk.entities_given):
        return None
    with storing_transaction(chunk.lock_keys()):
        if earlier_batch(metadata):
            return None
        batch = _new_batch(metadata, layout, chunk.rows, is_stored=True)
        if ids := store_checked(batch, chunk):
            queue_scoring(batch, Span(ids[0], ids[-1]), held=False)
        record_stored(batch)
    return batch


def store_rest(batch: Batch, layout: Layout, progress: Progress = silent) -> Batch:
    chunks = check_payments(layout, current_organisation(), skip_rows=batch.received)
    return store_chunks(batch, chunks, progress, layout if may_have_updates(layout) else None)


def earlier_batch(metadata: BatchMetadata) -> Batch | None:
    """The batch that this repeats, by its key, or that it would carry on."""
    if key := metadata.idempotency_key:
        batch = Batch.objects.filter(sent_by=metadata.sent_by, idempotency_key=key).first()
        if batch and batch.fingerprint != metadata.fingerprint:
            raise Refusal(
                f"The Idempotency-Key {quote(key)} was used for other content, batch {batch.pk}."
            )
        return batch
    cut_short = Batch.objects.filter(
        is_stored=False, withdrawn_at=None, fingerprint=metadata.fingerprint
    )
    return cut_short.first() if metadata.fingerprint else None


def open_batch(metadata: BatchMetadata, layout: Layout, rows: int | None = None) -> Batch:
    """`rows` is for a batch that is only a part of the table."""
    # Under the lock only where two at once must come to one batch.
    with storing_transaction() if metadata.fingerprint else transaction.atomic():
        expected = layout.table.length if rows is None else rows
        batch = earlier_batch(metadata) or _new_batch(metadata, layout, expected)
    if not batch.is_stored and batch.expected != expected:
        # It goes on by counting rows, and would skip or repeat some.
        raise Conflict(
            f"Batch {batch.pk} holds part of this file, which now reads differently. "
            "Withdraw that batch, and send the file again."
        )
    return batch


def _new_batch(
    metadata: BatchMetadata, layout: Layout, rows: int, *, is_stored: bool = False
) -> Batch:
    # A file's name need not be valid text.
    name = mask_card_numbers(metadata.name.encode(errors="replace").decode())[:255]
    batch = Batch.objects.create(
        **vars(metadata) | {"name": name},
        expected=rows,
        corrects=layout.corrects,
        is_stored=is_stored,
        columns=kept_columns(layout),
        has_semicolons=layout.table.has_semicolons,
        left_out=layout.table.left_out,
    )
    record_received(batch)
    return batch


def store_chunks(
    batch: Batch,
    chunks: Iterable[CheckedChunk],
    progress: Progress = silent,
    with_updates: Layout | None = None,
) -> Batch:
    """Commit rows with their scoring job. The first chunk is the one that the batch has reached."""
    has_scores = batch.received > 0
    held = has_scores or with_updates is not None
    # Only a reader's chunks are taken up again, and all of those but the last are full.
    done = batch.received - batch.received % INGEST_ROWS
    for chunk in between_commits(chunks):
        has_scores |= chunk.has_scores
        # Later chunks may hold an entity's earlier payments, or move a first threshold.
        held = held or has_scores or chunk.has_entities
        while batch.received < done + chunk.rows:
            reached, most = batch.received, rows_to_store(entities=chunk.entities_given)
            part = chunk.part(reached - done, most)
            with storing_transaction(part.lock_keys()):
                batch.refresh_from_db()
                if batch.withdrawn_at:
                    raise Conflict(f"Batch {batch.pk} has been withdrawn.")
                # A second sending of the same thing may have stored some of it.
                if batch.received == reached and (ids := store_checked(batch, part)):
                    queue_scoring(batch, Span(ids[0], ids[-1]), held=held)
        done += chunk.rows
        progress("Storing", done, batch.expected)

    # Before any is scored, so that none that has been refunded raises an alert.
    if with_updates:
        apply_updates(with_updates, batch)
    # Only now, so that the first threshold is chosen on the whole batch.
    if has_scores:
        adopt_external_scores(with_new_history=batch.is_history)
    with transaction.atomic():
        if Batch.objects.filter(pk=batch.pk, is_stored=False).update(is_stored=True):
            record_stored(batch)
        release(batch.subject)
    batch.is_stored = True
    return batch


def store_checked(batch: Batch, chunk: CheckedChunk) -> list[int]:
    """The ids of the new payments, which need a job. Hold the locks on its keys."""
    if changes_some := _changes_stored_payments(chunk):
        lock_decisions()
    hasten_withdrawal(chunk.columns["external_id"])
    stored = store_chunk(batch, chunk)
    stop_payments(stored.stopped_ids, actor=batch.sent_by)
    if stored.scores and store_scores(external_version(), stored.scores) and changes_some:
        wake_waiting_jobs()
    return stored.new_ids


def _changes_stored_payments(chunk: CheckedChunk) -> bool:
    """By a new status, or by a score that they lack. A plain retry does neither."""
    authorised = PaymentStatus.AUTHORISED.value
    rows = zip(*(chunk.columns[x] for x in ("external_id", "status", "score")), strict=True)
    said = [
        (id, status, x is not None)
        for id, status, x in rows
        if status != authorised or x is not None
    ]
    if not (said and (pks := [x[1] for x in stored_payments([x[0] for x in said]).rows()])):
        return False
    stored = Transaction.objects.filter(among("pk", pks))
    statuses = dict(stored.values_list("external_id", "status"))
    own = Score.objects.filter(among("transaction", pks), version__name=EXTERNAL)
    scored = set(own.values_list("transaction__external_id", flat=True))
    return any(
        status not in (authorised, statuses[id]) or (has_score and id not in scored)
        for id, status, has_score in said
        if id in statuses
    )


def record_received(*batches: Batch) -> None:
    _record("batch.received", batches, lambda x: {"history": x.is_history, "rows": x.expected})


def record_stored(*batches: Batch) -> None:
    counts = "accepted", "duplicates", "rejected"
    _record("batch.stored", batches, lambda x: {name: getattr(x, name) for name in counts})


def _record(
    action: str, batches: Iterable[Batch], snapshot: Callable[[Batch], dict[str, object]]
) -> None:
    for actor, theirs in groupby(batches, attrgetter("sent_by")):
        record_events(action, [(each.subject, snapshot(each)) for each in theirs], actor=actor)
