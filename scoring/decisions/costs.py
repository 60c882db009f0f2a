"""What a threshold costs. All money is in one integer unit."""

from dataclasses import dataclass

import numpy as np

from scoring.arrays import Amounts, Floats
from scoring.evaluation.intervals import Z_95, gamma_interval
from scoring.evaluation.metrics import Curve

# A small difference: this share of the lowest cost, or this of the cost with no review.
NEAR_BEST, NEAR_NOTHING = 0.1, 0.01
MOST_BOOTSTRAPPED = 200


@dataclass(frozen=True)
class Costs:
    review: int
    false_alarm: int
    fraud_fee: int
    loss_rate: float

    def loss(self, amounts: Amounts) -> Floats:
        """What each payment loses if it is fraud, in whole units so that equal costs tie."""
        losses: Floats = np.multiply(amounts, self.loss_rate, dtype=np.float64)
        np.rint(losses, out=losses)
        losses += self.fraud_fee
        return losses


@dataclass(frozen=True)
class Cost:
    """A total in its parts, its 95% interval, and the loss that the flagged frauds were spared."""

    reviews: int
    false_alarms: int
    missed_fraud: int
    caught_fraud: int
    low: int
    high: int
    false_declines: int = 0

    @property
    def total(self) -> int:
        return self.reviews + self.false_alarms + self.false_declines + self.missed_fraud

    @property
    def with_no_review(self) -> int:
        return self.missed_fraud + self.caught_fraud

    @property
    def saving(self) -> int:
        return self.with_no_review - self.total


def cost_of(
    costs: Costs,
    *,
    alerts: float,
    false_alarms: float,
    caught: Floats,
    missed: Floats,
    false_declines: int = 0,
) -> Cost:
    """The cost of so many alerts, given the loss that each fraud accounts for."""
    reviews, trouble = round(costs.review * alerts), round(costs.false_alarm * false_alarms)
    lost = float(missed.sum())
    heaviest = max(caught.max(initial=0), missed.max(initial=0))
    ends = gamma_interval(lost, float(missed @ missed), float(heaviest))
    low, high = (reviews + trouble + false_declines + round(end) for end in ends)
    return Cost(reviews, trouble, int(lost), int(caught.sum()), low, high, false_declines)


class CostCurve:
    """Total cost at every threshold of a curve. `amounts` (n,) are those of the curve's rows.

    >>> curve = Curve(np.array([0.9, 0.6, 0.2]), np.array([True, True, False]))
    >>> CostCurve(curve, np.array([100, 100, 100]), Costs(3, 0, 15, 1.0)).at(0.6).total
    6
    """

    def __init__(self, curve: Curve, amounts: Amounts, costs: Costs) -> None:
        self.curve, self._costs = curve, costs
        self._losses = costs.loss(amounts[curve.fraud_rows]) * curve.weights

    def at(self, threshold: float) -> Cost:
        (tp,), (fp,) = self.curve.flagged(np.array([threshold]))
        missed, caught = np.split(self._losses, [self.curve.frauds.searchsorted(threshold)])
        alerts = round(tp + fp)
        return cost_of(self._costs, alerts=alerts, false_alarms=fp, caught=caught, missed=missed)

    def totals(self, thresholds: Floats) -> Floats:
        tp, fp = self.curve.flagged(thresholds)
        passed = self.curve.frauds.searchsorted(thresholds)
        missed: Floats = np.concatenate([[0.0], np.cumsum(self._losses)])[passed]
        spent: Floats = float(self._costs.review) * (tp + fp) + float(self._costs.false_alarm) * fp
        return spent + missed

    def about_as_good(self, best: float, thresholds: Floats) -> tuple[float, float]:
        """The unbroken run of these, around `best`, that costs little more than it does."""
        thresholds, cost = np.union1d(thresholds, [best]), self.at(best)
        slack = max(NEAR_BEST * cost.total, NEAR_NOTHING * cost.with_no_review)
        dearer = thresholds[self.totals(thresholds) > cost.total + slack]
        low = dearer[dearer < best].max(initial=-np.inf)
        high = dearer[dearer > best].min(initial=np.inf)
        run = thresholds[(low < thresholds) & (thresholds < high)]
        return float(run[0]), float(run[-1])


def total_with_interval(differences: Floats, seed: int = 0) -> tuple[int, int, int]:
    """The sum of per-row differences (n,), and the ends of its 95% bootstrap interval."""
    values, counts = np.unique(differences[differences != 0], return_counts=True)
    if len(values) > MOST_BOOTSTRAPPED:
        # So many sum to a normal distribution.
        total, reach = differences.sum(), Z_95 * np.sqrt(counts @ values**2)
        return int(total), int(total - reach), int(total + reach)
    # Drawing each distinct value's count is the Poisson bootstrap, at a fraction of the work.
    draws = np.random.default_rng(seed).poisson(counts, (1000, len(counts))) @ values
    low, high = np.quantile(draws, [0.025, 0.975])
    return int(differences.sum()), int(low), int(high)
