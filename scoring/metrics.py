"""Counts and rates at a threshold. A rate with nothing to divide by is None, never zero."""

from dataclasses import asdict, dataclass
from math import sqrt

import numpy as np

from scoring.arrays import Floats, Ints, Mask


def ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


@dataclass(frozen=True)
class Confusion:
    """Rows by what the threshold did with them and what they turned out to be.

    >>> Confusion(tp=70, fp=330, fn=30, tn=9570).precision
    0.175
    """

    tp: int
    fp: int
    fn: int
    tn: int
    unknown_flagged: int = 0
    unknown_unflagged: int = 0

    @property
    def known(self) -> int:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def unknown(self) -> int:
        return self.unknown_flagged + self.unknown_unflagged

    @property
    def flagged(self) -> int:
        return self.tp + self.fp + self.unknown_flagged

    @property
    def precision(self) -> float | None:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float | None:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def summary(self) -> dict[str, float | None]:
        """The counts and every rate over the labelled rows."""
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        association = tp * tn - fp * fn
        return asdict(self) | {
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "legitimate_recall": ratio(tn, tn + fp),
            "false_positive_rate": ratio(fp, fp + tn),
            "mcc": ratio(association, sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
            "kappa": ratio(2 * association, (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "accuracy": ratio(tp + tn, self.known),
            "always_legitimate_accuracy": ratio(tn + fp, self.known),
        }


class Curve:
    """Labelled rows' values (n,), sorted once so that any threshold is two look-ups.

    >>> Curve(np.array([0.9, 0.5, 0.1]), np.array([True, False, False])).at(0.5).precision
    0.5
    """

    def __init__(self, values: Floats, is_fraud: Mask) -> None:
        rows = np.flatnonzero(is_fraud)
        # The frauds' positions, lowest value first.
        self.fraud_rows = rows[np.argsort(values[rows], kind="stable")]
        self.frauds: Floats = values[self.fraud_rows]
        self.legitimate: Floats = values[~is_fraud]
        self.legitimate.sort()

    def flagged(self, thresholds: Floats) -> tuple[Ints, Ints]:
        """The true and the false positives when `value >= threshold` is flagged."""
        tp, fp = (
            len(values) - np.searchsorted(values, thresholds)
            for values in (self.frauds, self.legitimate)
        )
        return tp, fp

    def at(self, threshold: float) -> Confusion:
        tp, fp = (int(each[0]) for each in self.flagged(np.array([threshold])))
        return Confusion(tp, fp, len(self.frauds) - tp, len(self.legitimate) - fp)


def spread_thresholds(ascending: Floats, points: int) -> Floats:
    """Up to `points` of these values, closest together at the top where decisions lie."""
    finite = ascending[: np.searchsorted(ascending, np.inf)]
    if len(finite) <= points:
        return np.unique(finite)
    return np.unique(finite[-np.geomspace(1, len(finite), points).round().astype(int)])
