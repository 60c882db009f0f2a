"""What a threshold costs, and which one costs least. All money is in one integer unit."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from scoring.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Costs:
    review: int
    false_alarm: int
    fraud_fee: int
    loss_rate: float

    def loss(self, amounts: Ints) -> Floats:
        """What each payment loses if it is fraud, in whole units so that equal costs tie."""
        losses: Floats = np.rint(self.loss_rate * amounts) + self.fraud_fee
        return losses


@dataclass(frozen=True)
class Cost:
    reviews: int
    false_alarms: int
    missed_fraud: int

    @property
    def total(self) -> int:
        return self.reviews + self.false_alarms + self.missed_fraud


class CostCurve:
    """Total cost at every threshold, from labelled rows: scores, is_fraud and amounts, each (n,).

    >>> scores, is_fraud = np.array([0.9, 0.6, 0.2]), np.array([True, True, False])
    >>> curve = CostCurve(scores, is_fraud, np.array([100, 100, 100]), Costs(3, 0, 15, 1.0))
    >>> curve.cheapest(), curve.at(0.6).total
    (0.6, 6)
    """

    def __init__(self, scores: Floats, is_fraud: Mask, amounts: Ints, costs: Costs) -> None:
        order = np.argsort(scores)
        self._scores = scores[order]
        fraud = is_fraud[order]
        # Entry i is the cost when the i lowest scores are let through.
        alerts = np.arange(len(scores), -1, -1, dtype=np.float64)
        legitimate_passed = np.concatenate([[0.0], np.cumsum(~fraud)])
        self._reviews = costs.review * alerts
        self._false_alarms = costs.false_alarm * (legitimate_passed[-1] - legitimate_passed)
        self._missed = np.concatenate([[0.0], np.cumsum(costs.loss(amounts[order]) * fraud)])

    def at(self, threshold: float) -> Cost:
        passed = np.searchsorted(self._scores, threshold)
        parts = self._reviews, self._false_alarms, self._missed
        return Cost(*(int(part[passed]) for part in parts))

    def cheapest(self, *, at_least: float = -np.inf) -> float:
        """The cheapest threshold not below `at_least`. A tie goes to the one with fewer alerts."""
        allowed = np.unique(self._scores[self._scores >= at_least])
        candidates = np.append(allowed, max(above_every_score(self._scores), at_least))[::-1]
        passed = np.searchsorted(self._scores, candidates)
        totals = (self._reviews + self._false_alarms + self._missed)[passed]
        return float(candidates[np.argmin(totals)])


def above_every_score(scores: Floats) -> float:
    """A threshold that flags nothing: 1 for probabilities."""
    return float(floor(scores.max(initial=0.0)) + 1)


def lowest_threshold_flagging(scores: Floats, most: int) -> float:
    """The lowest of the scores that flags at most `most` rows, tied scores counted in full.

    >>> lowest_threshold_flagging(np.array([0.9, 0.5, 0.5, 0.1]), most=2)
    0.9
    """
    distinct, counts = np.unique(scores, return_counts=True)
    within = distinct[np.cumsum(counts[::-1])[::-1] <= most]
    return float(within[0]) if len(within) else above_every_score(scores)


def top_share_threshold(scores: Floats, share: float) -> float:
    """The threshold for the top `share` of rows. The highest score is flagged even in a big tie."""
    return min(lowest_threshold_flagging(scores, ceil(share * len(scores))), float(scores.max()))


def row_costs(flagged: Mask, is_fraud: Mask, amounts: Ints, costs: Costs) -> Floats:
    """What each row (n,) adds to the total cost."""
    reviewed = costs.review + costs.false_alarm * ~is_fraud
    return np.where(flagged, reviewed, costs.loss(amounts) * is_fraud)


def total_with_interval(differences: Floats, seed: int = 0) -> tuple[int, int, int]:
    """The sum of per-row differences (n,), and the ends of its 95% bootstrap interval."""
    values, counts = np.unique(differences[differences != 0], return_counts=True)
    # Drawing each distinct value's count is the Poisson bootstrap, at a fraction of the work.
    draws = np.random.default_rng(seed).poisson(counts, (1000, len(counts))) @ values
    low, high = np.quantile(draws, [0.025, 0.975])
    return int(differences.sum()), int(low), int(high)
