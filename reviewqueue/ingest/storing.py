"""Writing checked payments: new ones are stored, repeats counted, contradictions rejected."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import compress
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database.horizons import hold_horizon
from reviewqueue.database.rows import create_rows, save_fields
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns, update_column
from reviewqueue.events.log import record_events
from reviewqueue.ingest.checked import CheckedChunk, only
from reviewqueue.ingest.duplicates import (
    Comparison,
    compare_with_stored,
    record_duplicates,
)
from reviewqueue.ingest.references import adopt_outcomes, store_references
from reviewqueue.ingest.rejects import RejectedCells, person_key
from reviewqueue.ingest.suppression import rows_of_erased_people, without_erased_people
from reviewqueue.ingest.table import Columns, Problem
from reviewqueue.ingest.totals import totals_with
from reviewqueue.transactions.entities import is_link
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.labels import NewLabel, append_labels, without_repeats
from reviewqueue.transactions.models import (
    Batch,
    LabelSource,
    OrganisationSettings,
    PaymentStatus,
    RejectedRow,
    RowError,
    Transaction,
    Truth,
)
from reviewqueue.transactions.organisation import current_organisation, note_rewrite
from reviewqueue.transactions.rates import Converter

_COLUMNS = (
    *("external_id", "content_digest", "occurred_at", "amount", "currency", "status"),
    *("card_first6", "card_last4", "attributes_json", "erased_at", "arrived_authorised"),
)
ERASED_PERSON = "The row is not kept or quoted, since it is of someone who was erased."


@dataclass
class StoredChunk:
    new_ids: list[int]
    # The sender's own scores, by payment.
    scores: dict[int, float] = field(default_factory=dict)
    # Stored payments that have now been declined, cancelled or refunded.
    stopped_ids: list[int] = field(default_factory=list)


def store_chunk(batch: Batch, chunk: CheckedChunk) -> StoredChunk:
    """Store a chunk and count it in its batch. Hold the locks on its keys."""
    organisation = current_organisation()
    types = organisation.all_entity_types
    compared = compare_with_stored(chunk, organisation, is_single=batch.is_single)
    new, repeats, ids = compared.new, compared.duplicates, dict(compared.pks)
    problems = [*chunk.problems, *compared.problems]
    record_duplicates(batch, compared)

    result = StoredChunk(_insert([batch] * len(new["row"]), new, organisation))
    ids |= zip(new["external_id"], result.new_ids, strict=True)
    for some in (new, repeats) if chunk.has_scores else ():
        for id, score in _each(some, "external_id", "score"):
            if score is not None:
                result.scores.setdefault(ids[id], score)
    _store_references(new, repeats)
    _store_labels(new, repeats, batch)
    statuses = {ids[id]: status for id, status in _each(repeats, "external_id", "status")}
    result.stopped_ids = apply_statuses(statuses, actor=batch.sent_by)
    _store_problems(batch, problems, chunk, compared, types)
    batch.accepted += len(new["row"])
    batch.duplicates += len(repeats["row"])
    batch.rejected += len({problem.row for problem in problems})
    batch.frauds += sum(some["label"].count(Truth.FRAUD) for some in (new, repeats))
    for some in (new, repeats):
        batch.totals = totals_with(batch.totals, _each(some, "amount", "currency", "status"))
    batch.progressed_at = timezone.now()
    save_fields(batch, "accepted", "duplicates", "rejected", "frauds", "totals", "progressed_at")
    return result


def store_new_singles(batches: Sequence[Batch], chunks: Sequence[CheckedChunk]) -> StoredChunk:
    """`store_chunk` for many batches of one, whose ids are new and which have no label.

    The batches are given unsaved, since their counts are known at once.
    """
    organisation = current_organisation()
    rows = [each.columns_for(organisation.all_entity_types) for each in chunks]
    for batch, row in zip(batches, rows, strict=True):
        batch.accepted, batch.totals = (
            1,
            totals_with([], _each(row, "amount", "currency", "status")),
        )
    create_rows(batches)
    columns: Columns = {name: [row[name][0] for row in rows] for name in rows[0]}
    ids = _insert(batches, columns, organisation)
    _store_references(columns, only(columns, [False] * len(rows)))
    scores = zip(ids, columns["score"], strict=True)
    return StoredChunk(ids, {pk: score for pk, score in scores if score is not None})


@built_once
def batch_of(payment_id: int) -> QuerySet[Batch]:
    return Batch.objects.filter(transactions=payment_id)


def _each(columns: Columns, *names: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(columns[name] for name in names), strict=True)


def _insert(
    batches: Sequence[Batch], columns: Columns, organisation: OrganisationSettings
) -> list[int]:
    if not batches:
        return []
    columns, types = without_erased_people(columns, organisation), organisation.all_entity_types
    convert = Converter().convert
    converted = list(map(convert, columns["amount"], columns["currency"], columns["occurred_at"]))
    names = (*_COLUMNS, *(each.column for each in types))
    batch_ids, last = [each.pk for each in batches], hold_horizon(Transaction)
    insert_columns(
        Transaction,
        {name: columns[name] for name in names if name in columns}
        | {"reporting_amount": converted, "batch_id": batch_ids},
    )
    (ids,) = _ids_after(last, set(batch_ids)).columns()
    return list(ids)


@built_once
def _ids_after(last_id: int, batch_ids: Collection[int]) -> QuerySet[Transaction, Any]:
    theirs = Transaction.objects.filter(pk__gt=last_id).of_batches(batch_ids)
    return theirs.order_by("pk").values_list("pk")


def _store_references(new: Columns, repeats: Columns) -> None:
    """For duplicates too, since an earlier release stored none."""
    names = {id: some for id, some in _each(repeats, "external_id", "references") if some}
    store_references(names := names | dict(_each(new, "external_id", "references")))
    if adopted := adopt_outcomes(names):
        note_rewrite(Transaction.objects.filter(among("external_id", adopted)))


def _store_labels(new: Columns, repeats: Columns, batch: Batch) -> None:
    def statements(payments: Columns) -> list[NewLabel]:
        source = LabelSource.IMPORT.value
        labelled = compress(
            _each(payments, "external_id", "label", "labelled_at"), payments["label"]
        )
        return [NewLabel(id, label, source, at) for id, label, at in labelled]

    # An undated label that comes with its payment is as old as the payment, so a file of history
    # saying "legitimate" does not overturn a chargeback, whichever is loaded first.
    if not (news := statements(new) + without_repeats(statements(repeats))):
        return
    paid_at = {
        id: at for some in (new, repeats) for id, at in _each(some, "external_id", "occurred_at")
    }
    append_labels(news, undated_at=[paid_at[each.external_id] for each in news], batch_id=batch.pk)


def apply_statuses(statuses: dict[int, str], *, actor: str) -> list[int]:
    """By payment id. Returns those that changed. Call `lock_decisions` if any will."""
    # Nothing returns to authorised, so sending an old file again revives no payment.
    wanted = {pk: status for pk, status in statuses.items() if status != PaymentStatus.AUTHORISED}
    if not wanted:
        return []
    present = Transaction.objects.filter(among("pk", wanted)).values_list("pk", "status")
    changes = {pk: wanted[pk] for pk, status in present if status != wanted[pk]}
    update_column(Transaction, "status", changes.items())
    if declined := [pk for pk, status in changes.items() if status == PaymentStatus.DECLINED]:
        first_told = Transaction.objects.filter(among("pk", declined), declined_at=None)
        first_told.update(declined_at=timezone.now())
    record_events(
        "transaction.status_changed",
        [(f"transaction:{pk}", {"status": status}) for pk, status in changes.items()],
        actor=actor,
    )
    return list(changes)


def _store_problems(
    batch: Batch,
    problems: list[Problem],
    chunk: CheckedChunk,
    compared: Comparison,
    types: Sequence[EntityType],
) -> None:
    if not problems:
        return
    kept = chunk.rejected({problem.row for problem in problems})
    erased = _of_erased_people(kept, compared, types)
    kept = {row: each for row, each in kept.items() if row not in erased}
    # A message quotes its row.
    problems = [
        each._replace(message=ERASED_PERSON) if each.row in erased else each for each in problems
    ]
    problems.sort(key=lambda problem: problem.row)
    insert_columns(
        RowError,
        {name: [getattr(problem, name) for problem in problems] for name in Problem._fields},
        batch_id=batch.pk,
    )
    columns: dict[str, list[Any]] = {
        "row": list(kept),
        "cells_json": [orjson.dumps(each.cells).decode() for each in kept.values()],
        "occurred_at": [each.occurred_at for each in kept.values()],
        "people": [" ".join(each.people) for each in kept.values()],
        "masked_json": [orjson.dumps(each.masked).decode() for each in kept.values()],
    }
    insert_columns(RejectedRow, columns, batch_id=batch.pk)
    batch.mapping = asdict(chunk.mapping())
    save_fields(batch, "mapping")


def _of_erased_people(
    rejected: dict[int, RejectedCells], compared: Comparison, types: Sequence[EntityType]
) -> set[int]:
    """A row that repeats an erased payment shows whose that was, though no list may say so."""
    people = {
        person_key(entity, value)
        for entity in types
        if entity.names_person
        for id, value in _each(compared.duplicates, "external_id", entity.column)
        if id in compared.erased and is_link(value)
    }
    conflicts = _each(compared.conflicts, "row", "external_id")
    return rows_of_erased_people(rejected, people, types) | {
        row for row, id in conflicts if id in compared.erased
    }
