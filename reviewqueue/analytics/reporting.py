"""How much of the fraud on a payment of some age would have been reported by now."""

from dataclasses import dataclass, replace

import numpy as np

from reviewqueue.analytics.chargebacks import Chargebacks
from reviewqueue.analytics.completeness import Coverage
from reviewqueue.analytics.payments import MICROSECONDS_A_DAY
from reviewqueue.analytics.rollups import Totals
from scoring.arrays import Floats, Ints
from scoring.evaluation.delays import (
    Delay,
    delay_without_dates,
    follow_recent,
    learn_delay,
    prior_delay,
)

# A list whose first chargeback comes later than this after the first payment has lost its start.
LATE_START_DAYS = 60
_POINTS_A_DAY = np.linspace(0, 1, 8)


@dataclass(frozen=True)
class Reporting:
    """The team's chargeback delay, and the times in days that its list of chargebacks covers."""

    delay: Delay
    since: float = -np.inf
    # The newest chargeback that matches a payment: a list that stopped coming proves nothing.
    until: float = -np.inf
    # Chargebacks with a wrong id report nothing.
    matched_share: float = 1.0
    complete_after: int | None = None

    def reported(self, times: Ints) -> Floats:
        paid, delay = times / MICROSECONDS_A_DAY, self.delay
        if self.complete_after is not None:
            delay = delay.complete_after(self.complete_after)
        share = delay.reported_by(self.until - paid)
        if np.isfinite(self.since):
            share -= delay.reported_by(self.since - paid)
        return self.matched_share * share

    def doubt(self, times: Ints) -> Floats:
        days, places = np.unique(times // MICROSECONDS_A_DAY, return_inverse=True)
        return self.delay.doubt_at(self.until - days.astype(np.float64))[places]

    def for_figures(self, matched: Chargebacks, coverage: Coverage) -> "Reporting":
        """It follows recent delays, and ends where wrong ids became common."""
        if not coverage.sound_until:
            return replace(self, until=-np.inf)
        until = coverage.sound_until / MICROSECONDS_A_DAY
        delay = follow_recent(self.delay, *_timing(matched, self.since, self.until))
        return replace(self, delay=delay, until=until, matched_share=1.0)


def learn_reporting(
    matched: Chargebacks, coverage: Coverage, days: Totals, complete_after: int | None, now: int
) -> Reporting:
    if not (len(matched) and len(days)):
        return Reporting(prior_delay(), complete_after=complete_after)
    first, until = (
        each / MICROSECONDS_A_DAY for each in (matched.times[0], min(matched.times[-1], now))
    )
    wait = LATE_START_DAYS if complete_after is None else max(complete_after, 1)
    since = first if first > days.first_times.min() / MICROSECONDS_A_DAY + wait else -np.inf
    prior = prior_delay()
    if 2 * np.count_nonzero(matched.times > matched.paid) < len(matched):
        listed = days.take(~days.is_labelled & (days.last_times / MICROSECONDS_A_DAY >= since))
        paid = listed.first_times + np.outer(_POINTS_A_DAY, listed.last_times - listed.first_times)
        frauds = matched.paid[np.isin(matched.periods, listed.periods)]
        fraud_ages, ages = (until - each.ravel() / MICROSECONDS_A_DAY for each in (frauds, paid))
        prior = delay_without_dates(fraud_ages, ages, np.tile(listed.payments, len(_POINTS_A_DAY)))
    delay = learn_delay(*_timing(matched, since, until), prior)
    return Reporting(
        delay, since, until, len(matched) / (len(matched) + coverage.strays), complete_after
    )


def _timing(matched: Chargebacks, since: float, until: float) -> tuple[Floats, Floats]:
    """Each one's delay, and its payment's age."""
    came, paid = matched.times / MICROSECONDS_A_DAY, matched.paid / MICROSECONDS_A_DAY
    # A date no later than the payment's is a copy of it.
    is_timed = (came > paid) & (paid >= since)
    return (came - paid)[is_timed], until - paid[is_timed]
