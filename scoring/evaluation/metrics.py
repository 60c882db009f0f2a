"""Counts and rates at a threshold. A rate with nothing to divide by is None, never zero."""

from dataclasses import asdict, dataclass
from math import sqrt

import numpy as np

from scoring.arrays import Floats, Mask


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


class Ranked:
    """Values (n,) in ascending order. In a sample, `counts` is how many each stands for."""

    def __init__(self, values: Floats, counts: Floats | None = None) -> None:
        if counts is None or (counts == 1).all():
            self.values, counts = np.sort(values), np.ones(len(values))
        else:
            order = np.argsort(values)
            self.values, counts = values[order], counts[order]
        self.from_here_up: Floats = np.append(counts[::-1].cumsum()[::-1], 0)
        self.total = float(self.from_here_up[0])

    def reaching(self, thresholds: Floats) -> Floats:
        """How many have `value >= threshold`."""
        return self.from_here_up[self.values.searchsorted(thresholds)]


class Curve:
    """Rows' values (n,), sorted once so that any threshold is two look-ups.

    `frauds` is how many frauds each row accounts for: 1 or 0, or an estimate while labels are late.
    In a sample, `counts` is how many rows each stands for.

    >>> Curve(np.array([0.9, 0.5, 0.1]), np.array([True, False, False])).at(0.5).precision
    0.5
    """

    def __init__(self, values: Floats, frauds: Mask | Floats, counts: Floats | None = None) -> None:
        rows = np.flatnonzero(frauds)
        # The frauds' positions, lowest value first.
        self.fraud_rows = rows[np.argsort(values[rows], kind="stable")]
        self.frauds: Floats = values[self.fraud_rows]
        self.weights: Floats = frauds[self.fraud_rows].astype(np.float64)
        self._from_here_up = np.append(self.weights[::-1].cumsum()[::-1], 0)
        self.total = float(self._from_here_up[0])
        self.legitimate: Floats = np.sort(values[frauds == 0])
        self.ranking = Ranked(values, counts)

    def alerts(self, thresholds: Floats) -> Floats:
        return self.ranking.reaching(thresholds)

    def flagged(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The true and the false positives among them."""
        alerts = self.alerts(thresholds)
        tp = np.minimum(self._from_here_up[np.searchsorted(self.frauds, thresholds)], alerts)
        return tp, alerts - tp

    def at(self, threshold: float) -> Confusion:
        (tp,), (fp,) = self.flagged(np.array([threshold]))
        alerts = round(tp + fp)
        passed = round(self.ranking.total) - alerts
        fn = min(round(self.total - tp), passed)
        return Confusion(round(tp), alerts - round(tp), fn, passed - fn)


def spread_thresholds(ascending: Floats, points: int) -> Floats:
    """Up to `points` of these values, closest together at the top where decisions lie."""
    finite = ascending[: np.searchsorted(ascending, np.inf)]
    if len(finite) <= points:
        return np.unique(finite)
    return np.unique(finite[-np.geomspace(1, len(finite), points).round().astype(int)])
