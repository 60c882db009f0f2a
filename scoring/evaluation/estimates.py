"""Precision, recall and the fraud rate of any group of payments."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from scoring.arrays import Floats, Ints, Mask
from scoring.evaluation.intervals import Estimate, wilson_interval
from scoring.evaluation.observations import Route
from scoring.evaluation.posterior import Posterior, Total

# With no chargebacks, a recall takes this many spot checks, and an interval this narrow.
FEWEST_SPOT_CHECKS, WIDEST_BY_SPOT_CHECKS = 50, 0.3
# A rate that what is unknown could move further than this is given only as an interval.
WIDEST = 0.7

NO_ROWS = "There is no payment to judge. Any that the model was trained on are left out."
NO_FRAUD = "No fraud is known among these payments."
NEEDS_VERDICTS = "Too few of these have a verdict or an outcome. Review more of the alerts."
NEEDS_CHARGEBACKS = (
    "It needs chargebacks for these days, since verdicts cannot show what was missed."
)


class Part(NamedTuple):
    """Some payments, and the fraud among them."""

    payments: float
    # Those with a verdict or an outcome, or whose chargebacks have all come.
    labelled: float
    # Those with a fraud outcome, or a fraud verdict and no outcome.
    known: float
    frauds: Total
    # Those of whose kind too little has been seen to estimate their fraud.
    unseen: float
    spot_checks: float

    def __add__(self, other: "Part") -> "Part":  # type: ignore[override]
        return Part(
            self.payments + other.payments,
            self.labelled + other.labelled,
            self.known + other.known,
            self.frauds + other.frauds,
            self.unseen + other.unseen,
            self.spot_checks + other.spot_checks,
        )

    @property
    def is_seen(self) -> bool:
        # A few payments that nothing speaks for only widen the interval.
        return self.unseen <= self.payments / 10

    @property
    def fraud_share(self) -> Estimate:
        if not self.payments:
            return Estimate(missing=NO_ROWS)
        share = _rate(self.frauds.over(self.payments), self.payments, self.labelled, NEEDS_VERDICTS)
        if self.is_seen:
            return share
        return replace(
            share, value=None, missing=NEEDS_CHARGEBACKS if self.labelled else NEEDS_VERDICTS
        )


@dataclass(frozen=True)
class Figures:
    """`strays` is the fraud that chargebacks with a wrong id may stand for among the `passed`."""

    flagged: Part
    passed: Part
    strays: float = 0

    @cached_property
    def precision(self) -> Estimate:
        share = self.flagged.fraud_share
        # Verdicts would show it, unlike the fraud that was missed.
        return (
            replace(share, missing=NEEDS_VERDICTS) if share.missing == NEEDS_CHARGEBACKS else share
        )

    @cached_property
    def recall(self) -> Estimate:
        caught = self.flagged.frauds
        if not self.sees_missed_fraud:
            return Estimate(missing=NEEDS_CHARGEBACKS if self.flagged.is_seen else self._needs)
        if not self._known:
            return Estimate(missing=NO_FRAUD)
        return self._allowing_for_strays(caught, caught, self._known)

    @cached_property
    def f1(self) -> Estimate:
        if not self.sees_missed_fraud or not self.flagged.payments + self._known:
            return Estimate(missing=self.recall.missing)
        # F1 is 2J / (1 + J) of the share J = tp / (tp + fp + fn), so J's interval carries over.
        count = self.flagged.labelled + self.passed.known
        overlap = self._allowing_for_strays(self.flagged.frauds, self.flagged.payments, count)
        value, low, high = (
            each and 2 * each / (1 + each) for each in (overlap.value, overlap.low, overlap.high)
        )
        alerts, caught = self.flagged.payments, self.flagged.frauds.value
        exact = value and 2 * caught / (alerts + caught + self.passed.frauds.value)
        return replace(overlap, value=exact, low=low, high=high)

    @cached_property
    def fraud_rate(self) -> Estimate:
        whole = self.flagged + self.passed
        return whole._replace(unseen=0 if self.sees_missed_fraud else whole.payments).fraud_share

    @cached_property
    def sees_missed_fraud(self) -> bool:
        if self.flagged.is_seen and self.passed.is_seen:
            return True
        if not self.flagged.is_seen or self.passed.spot_checks < FEWEST_SPOT_CHECKS:
            return False
        low, high = self.flagged.frauds.over(self.flagged.frauds + self.passed.frauds).ends
        return bool(self.flagged.known and high - low <= WIDEST_BY_SPOT_CHECKS)

    @property
    def _known(self) -> float:
        return self.flagged.known + self.passed.known

    @property
    def _needs(self) -> str:
        return NEEDS_VERDICTS if self.passed.is_seen else NEEDS_CHARGEBACKS

    def _allowing_for_strays(self, caught: Total, beside: Total | float, count: float) -> Estimate:
        def rate(whole: Total) -> Estimate:
            return _rate(caught.over(whole), whole.value, count, NEEDS_CHARGEBACKS)

        found = rate(whole := self.passed.frauds + beside)
        return replace(found, low=rate(whole + self.strays).low) if self.strays else found


def _rate(share: Total, trials: float, count: float, needs: str) -> Estimate:
    """Its interval is never narrower than luck alone would make it, with every label known."""
    low, high = share.ends
    least, most = wilson_interval(min(share.value, 1) * trials, trials)
    rate = Estimate(min(share.value, 1), min(low, least), min(max(high, most), 1), round(count))
    return rate if high - low <= WIDEST else replace(rate, value=None, missing=needs)


def parts(posterior: Posterior, groups: Ints, count: int) -> list[Part]:
    """One for each of `count` groups, given each row's group (n,) or -1."""
    seen, rows = posterior.seen, np.flatnonzero(groups >= 0)

    def counted(which: Mask | Floats | float) -> list[float]:
        sums: list[float] = np.bincount(groups[rows], (seen.counts * which)[rows], count).tolist()
        return sums

    is_labelled = seen.has_verdict | ~seen.is_silent | (seen.reported == 1)
    return list(
        map(
            Part,
            counted(1),
            counted(is_labelled),
            counted(seen.looks_like_fraud),
            posterior.frauds(groups, count),
            counted(~is_labelled & ~seen.are_spoken_for),
            counted(seen.has_verdict & (seen.routes == Route.PASSED)),
        )
    )


def figures_from_each(ascending: list[Part]) -> list[Figures]:
    """Given parts in order of score: the figures with all but the first flagged, and so on."""
    passed = list(accumulate(ascending[:-1]))
    flagged = list(accumulate(reversed(ascending[1:])))
    return list(map(Figures, reversed(flagged), passed))


def figures_by_group(
    posterior: Posterior, groups: Ints, count: int, flagged: Mask
) -> list[Figures]:
    sides = parts(posterior, np.where(groups < 0, -1, 2 * groups + flagged), 2 * count)
    return list(map(Figures, sides[1::2], sides[::2]))
