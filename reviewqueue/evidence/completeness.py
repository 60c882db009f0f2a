"""The period in which a payment with no outcome may be taken as legitimate."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.utils import timezone

from reviewqueue.evidence.columns import MICROSECONDS_A_DAY, Columns
from reviewqueue.evidence.reading import are_retracted, microseconds
from reviewqueue.transactions.models import LabelSource, Truth
from reviewqueue.transactions.reading.times import EPOCH
from scoring.arrays import Ints, Mask

# Chargebacks that match no payment are frauds that silence would call legitimate. One is allowed
# for every ten that match, or five where their payments may be older or newer than all that are
# stored. So a chargeback adds one of these to a debt, and if that ends above a single stray's,
# the list is relied on only up to where it was last clear.
MATCHED, MAY_BE_OUTSIDE, STRAY = -1, 2, 10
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
    # How many match no payment, if they are too many to pass over.
    unmatched: int = 0


def from_microseconds(time: int | np.integer) -> datetime:
    return EPOCH + timedelta(microseconds=int(time))


def to_microseconds(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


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
        # A date in the future, or before the payment, is a slip that must not stretch the span.
        is_dated = dated.clip(paid - MICROSECONDS_A_DAY, recorded + MICROSECONDS_A_DAY) == dated
        fresh = {
            # An undated outcome shows only that the list reaches its own payment.
            "time": np.where(is_dated, dated, paid),
            "dated": dated,
            "recorded": recorded,
            "is_matched": is_matched,
            "is_late": frauds["is_late"].to_numpy(bool),
        }
        added = pd.DataFrame(fresh, frauds["label_id"].to_numpy(np.int64))
        return Chargebacks(pd.concat([self.rows.drop(outdated), added]))

    def coverage(self, days: int, columns: Columns) -> Coverage:
        """`days` is how long after its payment a chargeback may come."""
        if self.rows.empty or not len(columns):
            return Coverage()
        times, is_matched, is_late = self._in_order
        began, ended, wait = columns.times.min(), columns.times.max(), days * MICROSECONDS_A_DAY
        is_missing = ~is_matched & ((times >= began) | (times == _UNDATED))
        may_be_outside = (times < began + wait) | (times > ended)
        # A label that came with its payment was bound to match, so it makes up for nothing.
        steps = np.where(is_missing, np.where(may_be_outside, MAY_BE_OUTSIDE, STRAY), 0)
        totals = np.cumsum(steps + MATCHED * (is_matched & is_late))
        # It never falls below nothing, or a good year would hide a bad month.
        debts = totals - np.minimum(np.minimum.accumulate(totals), 0)
        is_sound = debts[-1] <= STRAY
        unmatched = 0 if is_sound else int(is_missing.sum())
        if not is_matched.any():
            return Coverage(unmatched=unmatched)

        def mature_by(chargebacks: Mask) -> datetime:
            # Age counts only up to the newest: a list that stopped coming proves nothing.
            newest = min(times[chargebacks].max(initial=0), to_microseconds(timezone.now()))
            return from_microseconds(newest - wait)

        # A list that begins long after the payments do has not got their earlier chargebacks.
        oldest = times[is_matched][0]
        start = began if oldest <= began + max(wait, MICROSECONDS_A_DAY) else oldest
        end = mature_by(is_matched & (is_sound | (debts == 0)))
        return Coverage(Period(from_microseconds(start), end), mature_by(is_matched), unmatched)

    @cached_property
    def _in_order(self) -> tuple[Ints, Mask, Mask]:
        """Without the unmatched that were sent again with the right ids, as their dates show."""
        matched, unmatched = (self.rows[self.rows["is_matched"] == each] for each in (True, False))
        last_sent = unmatched.groupby("dated")["recorded"].max()
        is_later = matched["is_late"] & (matched["recorded"] > matched["dated"].map(last_sent))
        sent_again = unmatched["dated"].map(matched["dated"][is_later].value_counts())
        replaced = unmatched.index[unmatched.groupby("dated").cumcount() < sent_again]
        rows = self.rows.drop(replaced).sort_values(["time", "is_matched"])
        return rows["time"].to_numpy(), rows["is_matched"].to_numpy(), rows["is_late"].to_numpy()
