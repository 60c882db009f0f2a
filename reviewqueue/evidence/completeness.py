"""The period in which a payment with no outcome may be taken as legitimate."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.utils import timezone

from reviewqueue.evidence.columns import MICROSECONDS_A_DAY, Columns
from reviewqueue.evidence.reading import microseconds
from reviewqueue.transactions.models import LabelSource
from reviewqueue.transactions.reading.times import EPOCH


class Period(NamedTuple):
    start: datetime
    end: datetime

    @property
    def is_empty(self) -> bool:
        return self.end <= self.start


def from_microseconds(time: int | np.integer) -> datetime:
    return EPOCH + timedelta(microseconds=int(time))


def to_microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def outcomes_span(span: Period | None, labels: pd.DataFrame, columns: Columns) -> Period | None:
    """From the oldest outcome to the newest, with these labels taken in."""
    outcomes = labels[(labels["source"] != LabelSource.VERDICT.value) & (labels["value"] != "")]
    rows, is_matched = columns.find(outcomes["id"].fillna(0).to_numpy(np.int64))
    paid, dated = np.full(len(outcomes), -1), microseconds(outcomes["labelled_at"])
    paid[is_matched] = columns.times[rows]
    # A date in the future, or before the payment, is a slip that must not stretch the span.
    is_dated = (
        dated.clip(
            paid - MICROSECONDS_A_DAY, microseconds(outcomes["recorded_at"]) + MICROSECONDS_A_DAY
        )
        == dated
    )
    # An undated outcome shows only that the list reaches its own payment.
    times = np.where(is_dated, dated, paid)[is_dated | is_matched]
    ends = [
        *(span or ()),
        *(map(from_microseconds, (times.min(), times.max())) if len(times) else ()),
    ]
    return Period(min(ends), max(ends)) if ends else None


def complete_period(days: int, outcomes: Period | None, columns: Columns) -> Period:
    """Given after how many days outcomes are complete."""
    if outcomes is None or not len(columns):
        return Period(EPOCH, EPOCH)
    wait, began = timedelta(days=days), from_microseconds(columns.times.min())
    # A list that begins long after the payments do has not got their earlier chargebacks.
    start = began if outcomes.start <= began + max(wait, timedelta(days=1)) else outcomes.start
    # Silence counts only up to the newest outcome: a list that stopped coming proves nothing.
    return Period(start, min(outcomes.end, timezone.now()) - wait)
