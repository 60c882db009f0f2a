"""What it costs to approve, review or decline a payment."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from scoring.arrays import Amounts, Floats, Mask
from scoring.decisions.costs import Costs
from scoring.evaluation.posterior import Total

# Of the payments that would be declined, this share is reviewed, or nothing would label them.
SAMPLED_SHARE = 0.1
APPROVE, REVIEW, DECLINE = range(3)

Sum = TypeVar("Sum", Floats, Total)


class ActionCosts(NamedTuple):
    """Each (n,)."""

    approve: Floats
    review: Floats
    decline: Floats

    def given(self, flagged: Mask, declined: Mask | bool = False) -> Floats:
        """What each row adds to the total. The declined are among the flagged."""
        declining = (1 - SAMPLED_SHARE) * self.decline + SAMPLED_SHARE * self.review
        return np.where(declined, declining, np.where(flagged, self.review, self.approve))


@dataclass(frozen=True)
class Pricing:
    """`margin` is the share of the amount that a false decline loses.

    >>> costs = Pricing(Costs(4, 2, 15, 1.0), margin=0.25).of(np.array([0.5]), np.array([100]))
    >>> [float(each[0]) for each in costs]
    [57.5, 5.0, 13.5]
    """

    costs: Costs
    margin: float = 0
    # The shares of good payments that analysts reject, and of frauds that they pass.
    good_rejected: float = 0
    fraud_passed: float = 0

    def of(self, frauds: Floats | Mask, amounts: Amounts, counts: Floats | int = 1) -> ActionCosts:
        """For rows (n,) that each stand for `counts` payments, with so many frauds expected."""
        good, lost = counts - 1.0 * frauds, self.costs.loss(amounts) * frauds
        sums: list[Any] = [good, good * amounts, lost]
        return ActionCosts(*self.of_sums(counts, *sums))

    def of_sums(self, payments: Any, good: Sum, sales: Sum, lost: Sum) -> tuple[Sum, Sum, Sum]:
        """As `ActionCosts`, given how many are good, their amounts, and what the frauds lose."""
        trouble, margins = good * self.costs.false_alarm, sales * self.margin
        mistakes = lost * self.fraud_passed + margins * self.good_rejected
        return lost, trouble + mistakes + payments * self.costs.review, margins + trouble
