"""When each fraud became known, and until when that label stood."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from reviewqueue.database.reading import read_frame
from reviewqueue.features.arrays import milliseconds
from reviewqueue.ingest.fields.times import END_OF_TIME
from reviewqueue.transactions.labels import EffectiveLabel, effective_label
from reviewqueue.transactions.models import Label, Truth
from scoring.arrays import Ints
from scoring.features.timeline import DAY

STILL_STANDS = int(END_OF_TIME.timestamp() * 1000)
# A live payment that came later than this is a replay, whose labels' dates are taken as given.
REPLAYED_AFTER = pd.Timedelta(days=7)


def read_fraud_intervals(labels: QuerySet[Label], delay_days: int | None) -> pd.DataFrame:
    """Each interval's `payment`, `known_from` and `known_until`. Give all of a payment's labels."""
    frame = read_frame(
        labels.order_by("external_id", "ranked_at", "pk"),
        payment="payment__pk",
        occurred_at="payment__occurred_at",
        received_at="payment__batch__received_at",
        is_history="payment__batch__is_history",
        label_id="pk",
        value="value",
        source="source",
        labelled_at="labelled_at",
        recorded_at="recorded_at",
    )
    frame["known_from"] = _known_from(frame, delay_days)
    intervals = list(_intervals(frame[frame["known_from"] < STILL_STANDS]))
    return pd.DataFrame(intervals, columns=["payment", "known_from", "known_until"], dtype=np.int64)


def _known_from(frame: pd.DataFrame, delay_days: int | None) -> Ints:
    paid, recorded = milliseconds(frame["occurred_at"]), milliseconds(frame["recorded_at"])
    dated = milliseconds(frame["labelled_at"].fillna(frame["occurred_at"]))
    usual = STILL_STANDS if delay_days is None else paid + delay_days * DAY
    # Nobody learns of a fraud before it happens: such a date is a copy of the payment's own.
    known = np.where(dated > paid, dated, np.where(frame["value"] == "", recorded, usual))
    # Live scoring did not have a label before it arrived, whatever its date, so nor may training.
    is_prompt = frame["received_at"] - frame["occurred_at"] < REPLAYED_AFTER
    return np.where(
        is_prompt & ~frame["is_history"].astype(bool), np.maximum(known, recorded), known
    )


def _intervals(labels: pd.DataFrame) -> Iterator[tuple[int, int, int]]:
    names = "payment", "known_from", "label_id", "value", "source"
    rows = zip(*(labels[name].tolist() for name in names), strict=True)
    for payment, group in groupby(rows, key=lambda row: row[0]):
        known = [(known_from, EffectiveLabel._make(label)) for _, known_from, *label in group]
        # Only a fraud label starts an interval, since windows find them by those labels.
        reports = {known_from for known_from, label in known if label.value == Truth.FRAUD}
        since = None
        for moment in sorted({known_from for known_from, _ in known}):
            effective = effective_label(
                label for known_from, label in known if known_from <= moment
            )
            is_fraud = effective is not None and effective.value == Truth.FRAUD
            if since is None and is_fraud and moment in reports:
                since = moment
            elif since is not None and not is_fraud:
                yield payment, since, moment
                since = None
        if since is not None:
            yield payment, since, STILL_STANDS
