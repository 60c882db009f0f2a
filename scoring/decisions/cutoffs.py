"""Which payments a policy flags."""

from dataclasses import dataclass

import numpy as np

from scoring.arrays import Amounts, Floats, Mask
from scoring.decisions.costs import Costs

# Small tests come before large thefts, so a likely fraud is flagged whatever its amount.
ALWAYS_FLAGGED_FROM = 0.9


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
    """Flags the rows whose value, by one measure, is at least the threshold."""

    measure: Measure
    threshold: float

    def flags(self, scores: Floats, amounts: Amounts) -> Mask:
        return self.measure.values(scores, amounts) >= self.threshold
