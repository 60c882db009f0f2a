"""How long frauds take to be reported. All times are in days."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, softmax

from scoring.arrays import Floats, Ints

# One processor's published shares by day 14, 30 and 60. Card networks allow about 120 days.
PRIOR_DAYS, PRIOR_SHARES = (0, 14, 30, 60, 120), (0, 0.41, 0.66, 0.86, 1)
# The prior counts for this many of the team's own chargebacks.
PRIOR_WEIGHT = 10
LONGEST_DELAY = 540
_AGES = np.arange(24 * LONGEST_DELAY + 1) / 24
# Multiples of the prior's delays. The first stands for labels that are complete at once.
_STRETCHES = np.append(1e-9, 2 ** np.arange(-4, 1.5, 0.5))
# In log-likelihood: what another multiple must gain over the prior as published.
_CLEAR_GAIN = 2
# As standard deviations of a logarithm: how far recent delays may be from the long run's, and how
# far they may have moved too lately to show.
_DRIFT, _UNSEEN_DRIFT = 0.4, 0.1
_RECENT_HALF_LIFE, _RECENT_DAYS = 15, 120
_BINS = np.array([0, 4, 7, 10, 14, 20, 28, 40, 56, 80, 120, LONGEST_DELAY])


@dataclass(frozen=True)
class Delay:
    """The share of frauds that are reported by each hour of a payment's age."""

    shares: Floats
    # The dated chargebacks that it was learned from.
    chargebacks: int = 0
    # How far the logarithm of its delays may be off for recent payments, as a standard deviation.
    doubt: float = _DRIFT

    def reported_by(self, ages: Floats) -> Floats:
        return np.interp(ages, _AGES, self.shares, left=0)

    def doubt_at(self, ages: Floats) -> Floats:
        """How far the log-odds of having been reported may be off, as a standard deviation."""
        earlier, later = (
            logit(self.reported_by(ages * factor).clip(1e-3, 1 - 1e-3)) for factor in (0.7, 1 / 0.7)
        )
        doubts: Floats = self.doubt * (later - earlier) / (-2 * np.log(0.7))
        return doubts

    def days_until(self, share: float) -> float:
        return float(_AGES[np.searchsorted(self.shares, share - 1e-9)])

    def complete_after(self, days: int) -> "Delay":
        """As if nothing came later."""
        (by_then,) = self.reported_by(np.array([float(days)]))
        shares = np.where(days <= _AGES, 1, self.shares / max(by_then, 1e-12))
        return replace(self, shares=shares)


def follow_recent(delay: Delay, delays: Floats, ages: Floats) -> Delay:
    """The curve, stretched to fit recent payments' chargebacks. Arguments are as it learned."""
    is_recent = (ages < _RECENT_DAYS) & (delays < ages)
    delays, ages = delays[is_recent], np.ceil(ages[is_recent])
    keys, counts = np.unique(
        ages * len(_BINS) + _BINS.searchsorted(delays, "right"), return_counts=True
    )
    ages, bins = np.divmod(keys, len(_BINS))
    starts, ends = _BINS[bins.astype(int) - 1], np.minimum(_BINS[bins.astype(int)], ages)
    # The newest fortnight counts in full.
    weights = counts * np.minimum(2 * 0.5 ** (ages / _RECENT_HALF_LIFE), 1)
    logs = np.linspace(-1, 1, 41)
    before, after, by_now = (
        delay.reported_by(each / np.exp(logs[:, None])) for each in (starts, ends, ages)
    )
    fits = np.log((after - before + 1e-4) / (by_now + 1e-3)) @ weights
    beliefs = softmax(fits - (logs / _DRIFT) ** 2 / 2)
    mean = beliefs @ logs
    doubt = float(np.hypot(np.sqrt(beliefs @ (logs - mean) ** 2), _UNSEEN_DRIFT))
    return replace(delay, shares=delay.reported_by(_AGES / np.exp(mean)), doubt=doubt)


def prior_delay(stretch: float = 1) -> Delay:
    """
    >>> prior_delay().reported_by(np.array([14.0, 30.0])).round(2).tolist()
    [0.41, 0.66]
    """
    return Delay(np.interp((_AGES + 1e-6) / stretch, PRIOR_DAYS, PRIOR_SHARES))


def learn_delay(delays: Floats, ages: Floats, prior: Delay) -> Delay:
    """Reverse-time Kaplan-Meier, from each chargeback's delay and its payment's age now (n,).

    A young payment can show only a short delay, so plain shares would make chargebacks look
    quick. Past the oldest payment's age, the prior supplies the tail.
    """
    arrived, unseen_from = (
        np.bincount(_AGES.searchsorted(each).clip(max=len(_AGES) - 1), minlength=len(_AGES))
        for each in (delays, np.maximum(ages, delays))
    )
    # Those that had come by each hour, on payments that have reached it.
    at_risk = arrived.cumsum() - (unseen_from.cumsum() - unseen_from)
    pseudo_counts = np.diff(prior.shares, prepend=0)
    # If the last third of what can be seen has fewer than the prior expects, so has the tail.
    later = ages.max(initial=0) * 2 / 3 < _AGES
    expected = (at_risk * pseudo_counts / prior.shares)[later].sum()
    pseudo_counts[later] *= min((arrived[later].sum() + 1) / (expected + 1), 1)
    hazards = (arrived + PRIOR_WEIGHT * pseudo_counts) / (at_risk + PRIOR_WEIGHT * prior.shares)
    shares = np.append(np.cumprod(1 - hazards[:0:-1])[::-1], 1)
    return Delay(shares.clip(0, 1), len(delays))


def given_silence(risks: Floats, reported: Floats) -> Floats:
    """The probability of fraud where no chargeback has come, though `reported` of them would have.

    >>> given_silence(np.array([0.8, 0.8]), np.array([0, 0.75])).round(2).tolist()
    [0.8, 0.5]
    """
    return risks * (1 - reported) / (1 - risks * reported)


def delay_without_dates(fraud_ages: Floats, ages: Floats, counts: Ints | None = None) -> Delay:
    """The prior, stretched to fit how known frauds thin out among the youngest of all payments.

    `counts` is how many payments have each of the `ages`.
    """
    hours = _AGES.searchsorted(ages).clip(max=len(_AGES) - 1)
    by_hour = np.bincount(hours, (ages > 0) * (1 if counts is None else counts))
    if not (len(fraud_ages := fraud_ages[fraud_ages > 0]) and by_hour.any()):
        return prior_delay()

    def likelihood(delay: Delay) -> float:
        exposure = by_hour @ delay.shares[: len(by_hour)]
        return float(np.log(delay.reported_by(fraud_ages) / exposure).sum())

    delays = [prior_delay(each) for each in _STRETCHES]
    fits = np.array([likelihood(each) for each in delays]) + _CLEAR_GAIN * (_STRETCHES == 1)
    return delays[int(fits.argmax())]
