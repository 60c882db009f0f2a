"""Which payments a policy flags, and which of those it declines."""

from dataclasses import dataclass

import numpy as np

from scoring.arrays import Amounts, Floats, Mask
from scoring.decisions.actions import Pricing
from scoring.decisions.costs import Costs

# Small tests come before large thefts, so a likely fraud is flagged whatever its amount.
ALWAYS_FLAGGED_FROM = 0.9
# By the costs alone, every payment of next to nothing would be declined.
LEAST_DECLINED = 0.1


@dataclass(frozen=True)
class ByScore:
    def values(self, scores: Floats, amounts: Amounts) -> Floats:
        return scores


@dataclass(frozen=True)
class BySaving:
    """What a review is expected to save, counted in `unit`s. Scores must be probabilities.

    >>> BySaving(Costs(3, 0, 15, 1.0)).values(np.array([0.5, 0.5, 0.9]), np.array([85, 1, 0]))
    array([47.,  5., inf])
    """

    costs: Costs
    unit: int = 1

    def values(self, scores: Floats, amounts: Amounts) -> Floats:
        # In place, and rearranged to need no second array: this runs over millions of rows.
        savings = self.costs.loss(amounts)
        savings += self.costs.false_alarm
        savings *= scores
        savings -= self.costs.false_alarm + self.costs.review
        savings /= self.unit
        savings[scores >= ALWAYS_FLAGGED_FROM] = np.inf
        return savings

    def lowest_score(self, saving: float, largest_amount: int) -> float:
        """No payment up to this amount saves so much with a lower score.

        >>> round(BySaving(Costs(3, 0, 15, 1.0)).lowest_score(0, largest_amount=85), 3)
        0.03
        """
        costs = self.costs
        at_stake = float(costs.loss(np.array([largest_amount]))[0]) + costs.false_alarm
        needed = saving * self.unit + costs.false_alarm + costs.review
        # A little lower, so that rounding rules nothing out.
        return min(needed / max(at_stake, 1), ALWAYS_FLAGGED_FROM) - 1e-9


Measure = ByScore | BySaving


@dataclass(frozen=True)
class Cutoff:
    """Flags the rows whose value, by one measure, is at least the threshold.

    With `declining`, it declines a row where that is cheapest at those prices.

    >>> costs = Costs(4, 2, 15, 1.0)
    >>> cutoff = Cutoff(BySaving(costs), 0, declining=Pricing(costs, margin=0.3))
    >>> cutoff.declines(np.array([0.3, 0.3, 0.95]), np.array([5, 200, 200])).tolist()
    [True, False, True]
    """

    measure: Measure
    threshold: float
    declining: Pricing | None = None

    @property
    def review_only(self) -> "Cutoff":
        return Cutoff(self.measure, self.threshold)

    def flags(self, scores: Floats, amounts: Amounts) -> Mask:
        """The declined are among them."""
        flagged = self.measure.values(scores, amounts) >= self.threshold
        return flagged | self.declines(scores, amounts) if self.declining else flagged

    def declines(self, scores: Floats, amounts: Amounts) -> Mask:
        declined = np.zeros(len(scores), bool)
        if not self.declining:
            return declined
        rows = np.flatnonzero(scores >= LEAST_DECLINED)
        approve, review, decline = self.declining.of(scores[rows], amounts[rows])
        if isinstance(self.measure, BySaving):
            # A review must save the threshold to earn its place, whatever it is chosen over.
            review += self.threshold * self.measure.unit
        else:
            approve[scores[rows] < self.threshold] = -np.inf
        declined[rows] = decline < np.minimum(approve, review)
        return declined
