"""For a payment with no entities: its unusual values, and the labelled payments most like it."""

import threading
import time
from dataclasses import dataclass

import numpy as np

from reviewqueue.registry.columns import stored_columns
from reviewqueue.reports.payment_rows import Row, rows_for
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Label, Transaction, Truth
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN
from scoring.features.columns import HOUR
from scoring.models.lookalikes import Lookalikes, Outlier

SAMPLE = {Truth.FRAUD: 500, Truth.LEGITIMATE: 2_000}
RECENT_PAYMENTS = 500
FRESH_SECONDS = 300
NEAREST_A_CLASS, MOST_OUTLIERS = 3, 8


@dataclass(frozen=True)
class Comparison:
    outliers: list[Outlier]
    nearest: list[tuple[Row, float]]


_sample: tuple[float, Lookalikes] | None = None
_lock = threading.Lock()


def compare_with_others(payment: Transaction, *, blind: bool = False) -> Comparison:
    sample = _lookalikes()
    columns = stored_columns(Transaction.objects.filter(pk=payment.pk), ())
    distances = dict(sample.nearest(columns, NEAREST_A_CLASS))
    rows = rows_for(Transaction.objects.filter(pk__in=distances), blind=blind)
    # The sample may be minutes old, but each label shown is the one that stands now.
    nearest = [(rows[pk], each) for pk, each in distances.items() if pk in rows and rows[pk].label]
    return Comparison(sample.outliers(columns)[:MOST_OUTLIERS], nearest)


def forget_sample() -> None:
    global _sample
    _sample = None


def _lookalikes() -> Lookalikes:
    global _sample
    with _lock:
        if _sample is None or time.monotonic() - _sample[0] > FRESH_SECONDS:
            _sample = time.monotonic(), _read_sample()
        return _sample[1]


def _read_sample() -> Lookalikes:
    """The latest labelled payments of each class, and of any, in case few are labelled."""
    ids = set(
        Transaction.objects.order_by("-pk").values_list("external_id", flat=True)[:RECENT_PAYMENTS]
    )
    for truth, most in SAMPLE.items():
        latest = Label.objects.filter(value=truth).order_by(
            "-recorded_at" if truth == Truth.FRAUD else "-pk"
        )
        ids |= set(latest.values_list("external_id", flat=True)[:most])
    payments = Transaction.objects.filter(external_id__in=ids, erased_at=None)
    columns = stored_columns(payments, ()).drop(columns=HOUR)
    names, effective = dict(payments.values_list("pk", "external_id")), labels_for(ids)
    codes: dict[str, int] = {Truth.FRAUD: FRAUD, Truth.LEGITIMATE: LEGITIMATE}
    labels = [
        codes[label.value] if (label := effective.get(names[pk])) else UNKNOWN
        for pk in columns.index
    ]
    return Lookalikes(columns, np.array(labels))
