"""What a model may read of a payment. Training, live scoring and trials all come through here."""

from collections.abc import Collection

import numpy as np
import orjson
import pandas as pd

from reviewqueue import money
from reviewqueue.database import chunked
from reviewqueue.progress import Progress
from reviewqueue.transactions.history.arrays import read_payments
from reviewqueue.transactions.history.features import entities_in, history_features
from reviewqueue.transactions.models import Transaction, TransactionQuerySet
from scoring.arrays import Ints
from scoring.features import payment_columns


def model_columns(frame: pd.DataFrame, entities: Collection[str]) -> pd.DataFrame:
    """Columns, indexed by id, for a `read_payments` frame that also has `attributes`."""
    parts = [_own_columns(frame), history_features(frame, entities)]
    return pd.concat(parts, axis=1).set_axis(frame["id"])


def stored_columns(payments: TransactionQuerySet, entities: Collection[str]) -> pd.DataFrame:
    return model_columns(_read(payments), entities)


def bulk_columns(ids: Ints, entities: Collection[str] | None, progress: Progress) -> pd.DataFrame:
    """The same for any number of ids, in their order. With None, every entity present is used."""
    frames, own_parts = [], []
    for chunk in chunked(np.sort(ids).tolist()):
        frame = _read(Transaction.objects.filter(pk__in=chunk))
        own_parts.append(_own_columns(frame))
        frames.append(frame.drop(columns="attributes"))
        progress("Reading payments", sum(map(len, frames)), len(ids))
    frame = pd.concat(frames, ignore_index=True)
    progress("Computing history features", 0, None)
    history = history_features(frame, entities_in(frame) if entities is None else entities)
    columns = pd.concat([pd.concat(own_parts, ignore_index=True), history], axis=1)
    return columns.set_axis(frame["id"]).loc[ids]


def _read(payments: TransactionQuerySet) -> pd.DataFrame:
    return read_payments(payments.order_by("pk"), attributes="attributes_json")


def _own_columns(frame: pd.DataFrame) -> pd.DataFrame:
    return payment_columns(
        frame["occurred_at"],
        frame["amount"].to_numpy(dtype=float) / money.SCALE,
        [orjson.loads(attributes) for attributes in frame["attributes"].tolist()],
    )
