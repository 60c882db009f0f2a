"""Counting frauds while some are still to be reported, and some alerts still wait."""

from dataclasses import dataclass

from scoring.arrays import Floats, Ints, Mask
from scoring.intervals import Estimate, gamma_interval, wilson_interval


@dataclass(frozen=True)
class FraudRows:
    """Rows (n,) that account for `weights` frauds each.

    A known fraud weighs 1, or more if others like it are yet to be reported. An alert that waits
    is not known, and weighs its probability.
    """

    amounts: Ints
    weights: Floats
    is_known: Mask

    def where(self, rows: Mask) -> "FraudRows":
        return FraudRows(self.amounts[rows], self.weights[rows], self.is_known[rows])

    @property
    def known(self) -> int:
        return int(self.is_known.sum())

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    def bounds(self, most_to_come: float) -> tuple[float, float]:
        """`most_to_come` is how many more frauds a chargeback that has not come would stand for."""
        to_come = self.weights[self.is_known] - 1
        low, high = gamma_interval(float(to_come.sum()), float(to_come @ to_come), most_to_come)
        return self.known + low, len(self.weights) + high


def precision_of(caught: FraudRows, alerts: int, most_to_come: float) -> Estimate:
    if not alerts:
        return Estimate()
    fewest, most = (min(each, alerts) for each in caught.bounds(most_to_come))
    low, high = wilson_interval(fewest, alerts)[0], wilson_interval(most, alerts)[1]
    return Estimate(min(caught.total / alerts, 1), low, high, alerts)


def recall_of(caught: FraudRows, missed: FraudRows, most_to_come: float) -> Estimate:
    """
    >>> import numpy as np
    >>> seen = FraudRows(np.zeros(60, int), np.ones(60), np.ones(60, bool))
    >>> charged_back = FraudRows(np.zeros(10, int), np.full(10, 4.0), np.ones(10, bool))
    >>> recall_of(seen, charged_back, most_to_come=3).value
    0.6
    """
    if not (known := caught.known + missed.known):
        return Estimate()
    (fewest, most), (least_missed, most_missed) = (
        each.bounds(most_to_come) for each in (caught, missed)
    )
    low, _ = wilson_interval(fewest, fewest + most_missed)
    _, high = wilson_interval(most, most + least_missed)
    return Estimate(caught.total / (caught.total + missed.total), low, high, known)
