"""Precision, recall and F1 when only some rows have a label, and not by chance."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from scoring.arrays import LEGITIMATE, UNKNOWN, Floats, Ints, Mask
from scoring.metrics import Confusion, Ranking

Z_95 = 1.959963984540054
# Far more than any team reviews, so that past alerts cannot pass for a sample.
MIN_SAMPLED_SHARE = 0.25


@dataclass(frozen=True)
class Estimate:
    """A rate, its 95% interval, and the number of labelled rows that the rate rests on."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    count: int = 0


@dataclass(frozen=True)
class Figures:
    threshold: float
    counts: Confusion
    precision: Estimate
    recall: Estimate
    f1: Estimate


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays honest at 0 and at 1.

    >>> [round(end, 3) for end in wilson_interval(10, 10)]
    [0.722, 1.0]
    """
    centre = hits + Z_95**2 / 2
    reach = Z_95 * sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    low, high = ((centre + sign * reach) / (trials + Z_95**2) for sign in (-1, 1))
    return (0.0 if hits == 0 else low), (1.0 if hits == trials else high)


def proportion(hits: int, trials: int) -> Estimate:
    return Estimate(hits / trials, *wilson_interval(hits, trials), trials) if trials else Estimate()


def fair_sample(periods: Ints, labels: Ints, *, imported: Mask, from_verdict: Mask) -> Mask:
    """Mark the labelled rows that can stand for all the rows of their period. Shapes are (n,).

    Verdicts exist because a score was high, and chargebacks because a payment was fraud, so
    neither is a sample. A period counts whole when every row in it is labelled. Otherwise its
    outcomes count only if imported labels call a good share of its rows legitimate.
    """
    _, period = np.unique(periods, return_inverse=True)

    def share_of_period(rows: Mask) -> Floats:
        return (np.bincount(period, weights=rows) / np.bincount(period))[period]

    known = labels != UNKNOWN
    sampled = share_of_period(imported & (labels == LEGITIMATE)) >= MIN_SAMPLED_SHARE
    fair: Mask = known & ((share_of_period(~known) == 0) | (sampled & ~from_verdict))
    return fair


class Estimator:
    """Figures at any threshold, from arrays of shape (n,).

    `reviewed` marks rows with a verdict, and `alerted` those that were sent for one.
    """

    def __init__(
        self, scores: Floats, labels: Ints, *, fair: Mask, reviewed: Mask, alerted: Mask
    ) -> None:
        self.all_rows = Ranking(scores, labels)
        self.fair_rows = Ranking(scores[fair], labels[fair])
        # A chargeback on an alert that nobody reviewed is there only because it was fraud.
        self._judged_rows = Ranking(scores[fair | reviewed], labels[fair | reviewed])
        out_of_reach = (labels == UNKNOWN) & (scores < scores[alerted].min(initial=np.inf))
        self._top_out_of_reach = scores[out_of_reach].max(initial=-np.inf)

    def at(self, threshold: float) -> Figures:
        counts, fair = self.all_rows.at(threshold), self.fair_rows.at(threshold)
        # Verdicts speak only for the range of scores that analysts were sent.
        basis = self._judged_rows.at(threshold) if threshold > self._top_out_of_reach else fair
        return Figures(
            threshold=threshold,
            counts=counts,
            precision=_precision(basis, counts),
            recall=proportion(fair.tp, fair.tp + fair.fn),
            f1=_f1(fair),
        )


def _precision(basis: Confusion, counts: Confusion) -> Estimate:
    """The interval spans the flagged unknowns being all legitimate and being all fraud."""
    if basis.precision is None:
        return Estimate()
    low, _ = wilson_interval(counts.tp, counts.flagged)
    _, high = wilson_interval(counts.tp + counts.unknown_flagged, counts.flagged)
    value = basis.precision
    return Estimate(value, min(low, value), max(high, value), basis.tp + basis.fp)


def _f1(counts: Confusion) -> Estimate:
    # F1 is 2J / (1 + J) of the proportion J = tp / (tp + fp + fn), so J's interval carries over.
    overlap = proportion(counts.tp, counts.tp + counts.fp + counts.fn)
    if overlap.low is None or overlap.high is None:
        return overlap
    low, high = (2 * end / (1 + end) for end in (overlap.low, overlap.high))
    return replace(overlap, value=counts.f1, low=low, high=high)
