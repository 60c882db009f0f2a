"""Counting frauds while some are still to be reported, and some alerts still wait."""

from dataclasses import dataclass

import numpy as np

from scoring.arrays import Floats, Ints, Mask
from scoring.evaluation.intervals import Estimate, gamma_interval, wilson_interval

# As shares of the rows. They are closest together at the top, where thresholds lie.
_BAND_STARTS = 1 - np.geomspace(0.4, 0.003, 14)
_SAMPLED_SCORES = 100_000


@dataclass(frozen=True)
class FraudRows:
    """Rows (n,) that account for `weights` frauds each.

    A known fraud weighs 1, or more if others like it are yet to be reported. An alert that waits,
    or an approved payment in a confirmed attack, is not known, and weighs its probability.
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


def reported_by_band(scores: Floats, reported: Floats, is_awaited: Mask) -> Floats:
    """For each row (n,), the mean of `reported` over the awaited rows that score about as high.

    One mean for all would be wrong. Recent high scores have had verdicts, so the awaited ones among
    them are old, and would be scaled up for fraud that hides among recent low scores.
    """
    sample = scores[:: len(scores) // _SAMPLED_SCORES + 1]
    bands = np.quantile(sample, _BAND_STARTS).searchsorted(scores, side="right")
    sums, rows = (
        np.bincount(bands, each, len(_BAND_STARTS) + 1)
        for each in (reported * is_awaited, is_awaited)
    )
    means: Floats = (sums / np.maximum(rows, 1)).take(bands)
    return means


def given_silence(risks: Floats, reported: Floats) -> Floats:
    """The probability of fraud where no chargeback has come, though `reported` of them would have.

    >>> given_silence(np.array([0.8, 0.8]), np.array([0, 0.75])).round(2).tolist()
    [0.8, 0.5]
    """
    return risks * (1 - reported) / (1 - risks * reported)


def precision_of(caught: FraudRows, alerts: int, most_to_come: float) -> Estimate:
    if not alerts:
        return Estimate()
    fewest, most = (min(each, alerts) for each in caught.bounds(most_to_come))
    low, high = wilson_interval(fewest, alerts)[0], wilson_interval(most, alerts)[1]
    return Estimate(min(caught.total / alerts, 1), low, high, alerts)


def recall_of(
    caught: FraudRows, missed: FraudRows, most_to_come: float, most_missed_to_come: float
) -> Estimate:
    """
    >>> seen = FraudRows(np.zeros(60, int), np.ones(60), np.ones(60, bool))
    >>> charged_back = FraudRows(np.zeros(10, int), np.full(10, 4.0), np.ones(10, bool))
    >>> recall_of(seen, charged_back, 3, 3).value
    0.6
    """
    if not (known := caught.known + missed.known):
        return Estimate()
    fewest, most = caught.bounds(most_to_come)
    least_missed, most_missed = missed.bounds(most_missed_to_come)
    low, _ = wilson_interval(fewest, fewest + most_missed)
    _, high = wilson_interval(most, most + least_missed)
    return Estimate(caught.total / (caught.total + missed.total), low, high, known)
