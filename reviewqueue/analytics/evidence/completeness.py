"""The period in which a payment with no outcome may be taken as legitimate."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.utils import timezone

from reviewqueue.analytics.evidence.columns import MICROSECONDS_A_DAY, Columns
from reviewqueue.analytics.evidence.reading import are_retracted, microseconds
from reviewqueue.ingest.fields.times import EPOCH
from reviewqueue.transactions.models import LabelSource, Truth
from scoring.arrays import Floats, Ints, Mask
from scoring.evaluation.unmatched import probability_stored

# A stray is an unmatched chargeback that seems to be for a stored payment: a fraud that silence
# would call legitimate. It takes this many later matches to make up for one. While more than one
# is outstanding, the list is relied on only up to where none was.
MATCHES_A_STRAY = 10
# A file that does not say what it lists gets the source `import`.
_SOURCES = [LabelSource.CHARGEBACK.value, LabelSource.IMPORT.value]
_UNDATED = -1


class Period(NamedTuple):
    start: datetime
    end: datetime

    @property
    def is_empty(self) -> bool:
        return self.end <= self.start


class Coverage(NamedTuple):
    """How far the chargebacks speak for the stored payments."""

    complete: Period = Period(EPOCH, EPOCH)
    # Payments up to here are old enough to judge, even if unmatched chargebacks spoil silence.
    mature_until: datetime = EPOCH
    unmatched: int = 0
    # How many of those seem to be for stored payments.
    strays: int = 0
    # The frauds that strays hide in the complete period, as pairs of a UTC day and a number.
    hidden: tuple[tuple[int, float], ...] = ()

    def hidden_among(self, times: Ints) -> Floats:
        """Shares each day's out among these payments (n,) of that day, or of the next with any."""
        days = times // MICROSECONDS_A_DAY
        payments = np.bincount(days)
        busy = np.flatnonzero(payments)
        when, frauds = zip(*self.hidden, strict=True)
        by_day = np.bincount(busy.take(busy.searchsorted(when), mode="clip"), frauds, len(payments))
        return by_day[days] / payments[days]


def from_microseconds(time: int | np.integer) -> datetime:
    return EPOCH + timedelta(microseconds=int(time))


def to_microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def _day(time: int) -> int:
    return time // MICROSECONDS_A_DAY


@dataclass(frozen=True)
class Chargebacks:
    """Those for fraud that have not been retracted, by label id."""

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)

    def with_labels(self, labels: pd.DataFrame, columns: Columns) -> "Chargebacks":
        """Give all of a payment's labels, or none."""
        labels = labels[labels["source"].isin(_SOURCES) | (labels["value"] == "")]
        frauds = labels[(labels["value"] == Truth.FRAUD.value) & ~are_retracted(labels)]
        outdated = self.rows.index.intersection(labels["label_id"].tolist())
        if frauds.empty and outdated.empty:
            return self
        rows, is_matched = columns.find(frauds["id"].fillna(0).to_numpy(np.int64))
        paid = np.full(len(frauds), _UNDATED)
        paid[is_matched] = columns.times[rows]
        dated, recorded = microseconds(frauds["labelled_at"]), microseconds(frauds["recorded_at"])
        # A date in the future, or before the payment, is an error, and must not stretch the span.
        is_dated = dated.clip(paid - MICROSECONDS_A_DAY, recorded + MICROSECONDS_A_DAY) == dated
        fresh = {
            # An undated outcome shows only that the list reaches its own payment.
            "time": np.where(is_dated, dated, paid),
            "paid": paid,
            "is_dated": is_dated,
            "is_matched": is_matched,
            "is_late": frauds["is_late"].to_numpy(bool),
        }
        added = pd.DataFrame(fresh, frauds["label_id"].to_numpy(np.int64))
        return Chargebacks(pd.concat([self.rows.drop(outdated), added]))

    def coverage(self, days: int, columns: Columns) -> Coverage:
        """`days` is how long after its payment a chargeback may come."""
        if self.rows.empty or not len(columns):
            return Coverage()
        rows, began, wait = self._in_order, columns.times.min(), days * MICROSECONDS_A_DAY
        times, is_matched = rows["time"].to_numpy(), rows["is_matched"].to_numpy()
        unmatched = int((~is_matched).sum())
        if not is_matched.any():
            could_be = (times >= began) | (times == _UNDATED)
            return Coverage(unmatched=unmatched, strays=int(could_be.sum()))

        strays, paid = self._strays(began, columns.times.max())
        # A label that came with its payment was bound to match, so it makes up for nothing.
        totals = np.cumsum(MATCHES_A_STRAY * strays - (is_matched & rows["is_late"].to_numpy()))
        # It never falls below nothing, or a good year would hide a bad month.
        debts = totals - np.minimum(np.minimum.accumulate(totals), 0)
        is_sound = debts[-1] <= MATCHES_A_STRAY

        def mature_by(chargebacks: Mask) -> int:
            # Age counts only up to the newest: a list that stopped coming proves nothing.
            newest = min(times[chargebacks].max(initial=0), to_microseconds(timezone.now()))
            return int(newest - wait)

        # A list that begins long after the payments do has not got their earlier chargebacks.
        oldest = times[is_matched][0]
        start = began if oldest <= began + max(wait, MICROSECONDS_A_DAY) else oldest
        end = mature_by(is_matched & (is_sound | (debts == 0)))
        is_hidden = (strays > 0) & (paid >= _day(start)) & (paid <= _day(end))
        return Coverage(
            Period(from_microseconds(start), from_microseconds(end)),
            from_microseconds(mature_by(is_matched)),
            unmatched,
            round(strays.sum()),
            tuple(zip(paid[is_hidden].tolist(), strays[is_hidden].tolist(), strict=True)),
        )

    def _strays(self, began: int, ended: int) -> tuple[Floats, Ints]:
        """For each in order, the probability that it is a stray, and its payment's likely day."""
        rows, first, last = self._in_order, _day(began), _day(ended)
        days, paid = (rows[name].to_numpy() // MICROSECONDS_A_DAY for name in ("time", "paid"))
        is_matched, is_dated = rows["is_matched"].to_numpy(), rows["is_dated"].to_numpy()
        strays, dated = (~is_matched).astype(float), ~is_matched & is_dated
        if dated.any():
            is_timed = is_matched & is_dated & rows["is_late"].to_numpy()
            delays = (days - paid)[is_timed].clip(0) if is_timed.any() else np.zeros(1, np.int64)
            strays[dated] = probability_stored(
                days[dated] - first, days[is_timed] - first, delays, last - first
            )
            paid[dated] = (days[dated] - np.median(delays)).clip(first, last)
        # Nothing shows an undated one to be for another payment, so they fall as the matched do.
        if count := (undated := ~is_matched & ~is_dated).sum():
            paid[undated] = np.quantile(paid[is_matched], (np.arange(count) + 0.5) / count)
        return strays, paid

    @cached_property
    def _in_order(self) -> pd.DataFrame:
        return self.rows.sort_values(["time", "is_matched"])
