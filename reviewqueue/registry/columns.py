"""What a model may read of a payment. Training, live scoring and trials all come through here."""

import sys
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from django.db.models import BooleanField, ExpressionWrapper, QuerySet

from reviewqueue import money
from reviewqueue.database.chunks import chunked
from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.features.arrays import CODED_COLUMNS, COLUMNS, OWN_COLUMNS, Rows, entity_codes
from reviewqueue.features.derived import derivable, derived_columns
from reviewqueue.features.history import entities_in, history_features, known_entities
from reviewqueue.progress import Progress
from reviewqueue.registry.attribute_columns import attribute_columns
from reviewqueue.transactions.entity_types import noun_for
from reviewqueue.transactions.models import REVIEWABLE, Transaction, TransactionQuerySet
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Ints, Mask
from scoring.features.columns import payment_columns
from scoring.features.frames import ArrayFrame, Arrays
from scoring.features.history import NO_ENTITY, Payments
from scoring.models.wording import title

ATTRIBUTES = "attributes_json"
_IS_REVIEWABLE = ExpressionWrapper(REVIEWABLE, BooleanField())


class ReviewablePayments(NamedTuple):
    """The ids and times of those among some payments that judge a model."""

    ids: Ints
    times: Ints

    def between(self, first_id: int, last_id: int) -> "ReviewablePayments":
        are = (first_id <= self.ids) & (self.ids <= last_id)
        return ReviewablePayments(self.ids[are], self.times[are])


class Pending(NamedTuple):
    columns: ArrayFrame
    reviewable: ReviewablePayments


def input_title(column: str) -> str:
    return title(column, noun_for)


def model_columns(rows: Rows, needs: Collection[str], *, keep: bool = True) -> ArrayFrame:
    """Columns, indexed by id, for rows that were read with their `ATTRIBUTES`.

    `needs` are a model's: the entities whose history it reads, and its derived inputs.
    """
    history = history_features(rows.payments, rows.texts, needs, keep=keep)
    own = _own_columns(rows)
    derived = derived_columns(needs, ArrayFrame(rows.ids, own), rows.texts, rows.payments.times)
    return ArrayFrame(rows.ids, own | history | derived)


def stored_columns(
    payments: TransactionQuerySet, needs: Collection[str], *, keep: bool = True
) -> pd.DataFrame:
    return model_columns(read_payments(payments), needs, keep=keep).to_pandas()


def read_pending(
    first_id: int, last_id: int, batch_ids: Collection[int], needs: Collection[str], *, keep: bool
) -> Pending:
    """All in one query, since each would read every row's attributes from the file."""
    if needs:
        is_reviewable, *stored = _pending(first_id, last_id, batch_ids).columns()
    else:
        is_reviewable, *own, attributes = _pending_without_entities(
            first_id, last_id, batch_ids
        ).columns()
        stored = [*own, *[[""] * len(attributes)] * len(CODED_COLUMNS), attributes]
    rows, counts = Rows.of(stored, ATTRIBUTES), np.array(is_reviewable, bool)
    columns = model_columns(rows, needs, keep=keep)
    # Sorted here, since PostgreSQL would write all the attributes to a file to sort them.
    if (rows.ids[1:] < rows.ids[:-1]).any():
        columns = columns.take(rows.ids.argsort())
    return Pending(columns, ReviewablePayments(rows.ids[counts], rows.payments.times[counts]))


def read_reviewable(first_id: int, last_id: int) -> ReviewablePayments:
    ids, times = _reviewable(first_id, last_id).columns()
    return ReviewablePayments(np.array(ids, np.int64), np.array(times, np.int64))


def has_entity(entity: str, first_id: int, last_id: int) -> Mask:
    """For each reviewable payment, in order, whether it has one that can link."""
    stored = Transaction.objects.reviewable().filter(pk__range=(first_id, last_id)).order_by("pk")
    keys = {each.name: each.key for each in known_entities(current_organisation())}
    if entity not in keys:
        return np.zeros(stored.count(), bool)
    values = list(stored.values_list(CODED_COLUMNS[keys[entity]], flat=True))
    given: Mask = entity_codes(values) != NO_ENTITY
    return given


def bulk_columns(ids: Ints, needs: Collection[str] | None, progress: Progress) -> pd.DataFrame:
    """The same for any number of ids, in their order. With None, it has all that it can."""
    parts, own_parts = [], []
    values: dict[str, list[str]] = {entity: [] for entity in CODED_COLUMNS}
    for chunk in chunked(np.sort(ids).tolist()):
        rows = read_payments(Transaction.objects.filter(among("pk", chunk)))
        own_parts.append(pd.DataFrame(_own_columns(rows), rows.ids))
        parts.append(rows.payments)
        for entity, texts in values.items():
            # One copy of each value, however many payments have it.
            texts += map(sys.intern, rows.texts[entity])
        progress("Reading payments", sum(map(len, own_parts)), len(ids))
    own, payments = pd.concat(own_parts), Payments.joined(parts)
    progress("Computing history features", 0, None)
    if needs is None:
        needs = {*entities_in(payments), *derivable(own, values, payments.times)}
    history = pd.DataFrame(history_features(payments, values, needs), own.index, copy=False)
    derived = pd.DataFrame(derived_columns(needs, own, values, payments.times), own.index)
    return pd.concat([own, history, derived], axis=1).loc[ids]


def read_payments(payments: TransactionQuerySet) -> Rows:
    stored = payments.converted().order_by("pk").values_list(*COLUMNS, ATTRIBUTES)
    return Rows.of(Select.of(stored).columns(), ATTRIBUTES)


@built_once
def _pending(first_id: int, last_id: int, batch_ids: Collection[int]) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.in_span(first_id, last_id, batch_ids).without_decision()
    return payments.values_list(_IS_REVIEWABLE, *COLUMNS, ATTRIBUTES)


@built_once
def _pending_without_entities(
    first_id: int, last_id: int, batch_ids: Collection[int]
) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.in_span(first_id, last_id, batch_ids).without_decision()
    return payments.values_list(_IS_REVIEWABLE, *OWN_COLUMNS, ATTRIBUTES)


@built_once
def _reviewable(first_id: int, last_id: int) -> QuerySet[Transaction, Any]:
    stored = Transaction.objects.reviewable().filter(pk__range=(first_id, last_id))
    return stored.values_list("pk", Milliseconds("occurred_at"))


def _own_columns(rows: Rows) -> Arrays:
    attributes = attribute_columns(rows.texts[ATTRIBUTES])
    return payment_columns(rows.payments.times, rows.payments.amounts / money.SCALE, attributes)
