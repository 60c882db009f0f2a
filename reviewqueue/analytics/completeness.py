"""How far the list of chargebacks speaks for the stored payments."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from reviewqueue.analytics.chargebacks import UNDATED, Chargebacks
from reviewqueue.analytics.payments import MICROSECONDS_A_DAY, Span
from scoring.arrays import Floats, Ints
from scoring.evaluation.unmatched import probability_stored

# A stray is an unmatched chargeback that seems to be for a stored payment: a fraud that silence
# would call legitimate. It takes this many later matches to make up for one. While more than one
# is outstanding, the list is relied on only up to where none was.
MATCHES_A_STRAY = 10


class Period(NamedTuple):
    start: datetime
    end: datetime

    @property
    def is_empty(self) -> bool:
        return self.end <= self.start


class Coverage(NamedTuple):
    # The date of the newest matched chargeback that can be relied on, or 0. A list that stopped
    # coming proves nothing about later days.
    sound_until: int = 0
    unmatched: int = 0
    # For each of those, the probability that it is for a stored payment, and when that was made.
    probabilities: Floats = np.empty(0)
    paid: Ints = np.empty(0, np.int64)

    @property
    def strays(self) -> int:
        return round(float(self.probabilities.sum()))

    def strays_in(self, span: Span) -> float:
        return float(self.probabilities[span.holds(self.paid)].sum())


def coverage_of(frauds: Chargebacks, stored: Span, now: int) -> Coverage:
    is_matched, times = frauds.is_matched, frauds.times
    unmatched = int((~is_matched).sum())
    if not is_matched.any():
        could_be = (times >= stored.start) | (times == UNDATED)
        return Coverage(0, unmatched, could_be.astype(float), times)
    if not unmatched:
        return Coverage(min(int(times.max()), now))

    strays, paid = _strays(frauds, stored)
    # A label that came with its payment was bound to match, so it makes up for nothing.
    totals = np.cumsum(MATCHES_A_STRAY * strays - (is_matched & frauds.is_late))
    # It never falls below nothing, or a good year would hide a bad month.
    debts = totals - np.minimum(np.minimum.accumulate(totals), 0)
    is_sound = is_matched & ((debts[-1] <= MATCHES_A_STRAY) | (debts == 0))
    until = min(int(times[is_sound].max(initial=0)), now)
    return Coverage(until, unmatched, strays[~is_matched], paid[~is_matched])


def _strays(frauds: Chargebacks, stored: Span) -> tuple[Floats, Ints]:
    """For each, the probability that it is a stray, and its payment's likely time."""
    first, last = stored.start // MICROSECONDS_A_DAY, (stored.end - 1) // MICROSECONDS_A_DAY
    days, paid = frauds.times // MICROSECONDS_A_DAY, frauds.paid // MICROSECONDS_A_DAY
    is_matched, is_dated = frauds.is_matched, frauds.is_dated
    strays, dated = (~is_matched).astype(float), ~is_matched & is_dated
    if dated.any():
        is_timed = is_matched & is_dated & frauds.is_late
        delays = (days - paid)[is_timed].clip(0) if is_timed.any() else np.zeros(1, np.int64)
        strays[dated] = probability_stored(
            days[dated] - first, days[is_timed] - first, delays, last - first
        )
        paid[dated] = (days[dated] - np.median(delays)).clip(first, last)
    # Nothing shows an undated one to be for another payment, so they fall as the matched do.
    if count := (undated := ~is_matched & ~is_dated).sum():
        paid[undated] = np.quantile(paid[is_matched], (np.arange(count) + 0.5) / count)
    return strays, (paid * MICROSECONDS_A_DAY).clip(stored.start, stored.end - 1)
