"""What a model may read of a payment. Training, live scoring and trials all come through here."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np
import orjson
import pandas as pd
from django.db.models import QuerySet

from reviewqueue import money
from reviewqueue.database.chunks import chunked
from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.progress import Progress
from reviewqueue.transactions.history.arrays import COLUMNS, ENTITY_COLUMNS, Rows
from reviewqueue.transactions.history.features import entities_in, history_features
from reviewqueue.transactions.models import Transaction, TransactionQuerySet
from scoring.arrays import Ints
from scoring.features import payment_columns
from scoring.history import Payments

ATTRIBUTES = "attributes_json"


def model_columns(rows: Rows, entities: Collection[str]) -> pd.DataFrame:
    """Columns, indexed by id, for rows that were read with their `ATTRIBUTES`."""
    history = history_features(rows.payments, rows.texts, entities)
    columns = pd.concat([_own_columns(rows), history], axis=1)
    columns.index = rows.ids
    return columns


def stored_columns(payments: TransactionQuerySet, entities: Collection[str]) -> pd.DataFrame:
    return model_columns(_read(payments), entities)


def unscreened_columns(first_id: int, last_id: int, entities: Collection[str]) -> pd.DataFrame:
    return model_columns(Rows.of(_unscreened(first_id, last_id).columns(), ATTRIBUTES), entities)


def bulk_columns(ids: Ints, entities: Collection[str] | None, progress: Progress) -> pd.DataFrame:
    """The same for any number of ids, in their order. With None, every entity present is used."""
    parts, own_parts = [], []
    values: dict[str, list[str]] = {entity: [] for entity in ENTITY_COLUMNS}
    for chunk in chunked(np.sort(ids).tolist()):
        rows = _read(Transaction.objects.filter(among("pk", chunk)))
        own_parts.append(_own_columns(rows).set_axis(rows.ids))
        parts.append(rows.payments)
        for entity, texts in values.items():
            # One copy of each value, however many payments have it.
            texts += map(sys.intern, rows.texts[entity])
        progress("Reading payments", sum(map(len, own_parts)), len(ids))
    own, payments = pd.concat(own_parts), Payments.joined(parts)
    progress("Computing history features", 0, None)
    wanted = entities_in(payments) if entities is None else entities
    history = history_features(payments, values, wanted).set_axis(own.index)
    return pd.concat([own, history], axis=1).loc[ids]


def _read(payments: TransactionQuerySet) -> Rows:
    return Rows.of(Select.of(_for_models(payments)).columns(), ATTRIBUTES)


@built_once
def _unscreened(first_id: int, last_id: int) -> QuerySet[Transaction, Any]:
    return _for_models(Transaction.objects.filter(pk__range=(first_id, last_id)).unscreened())


def _for_models(payments: TransactionQuerySet) -> QuerySet[Transaction, Any]:
    return payments.converted().order_by("pk").values_list(*COLUMNS, ATTRIBUTES)


def _own_columns(rows: Rows) -> pd.DataFrame:
    return payment_columns(
        rows.payments.times.astype("datetime64[ms]"),
        rows.payments.amounts / money.SCALE,
        list(map(orjson.loads, rows.texts[ATTRIBUTES])),
    )
