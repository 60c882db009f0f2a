"""Counts and rates at a threshold. A rate with nothing to divide by is None, never zero."""

from dataclasses import asdict, dataclass
from math import sqrt

import numpy as np

from scoring.arrays import FRAUD, LEGITIMATE, Floats, Ints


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


class Ranking:
    """Scores (n,) and labels (n,), sorted once so that any threshold is three look-ups.

    >>> Ranking(np.array([0.9, 0.5, 0.1]), np.array([1, -1, 0])).at(0.5)
    Confusion(tp=1, fp=0, fn=0, tn=1, unknown_flagged=1, unknown_unflagged=0)
    """

    def __init__(self, scores: Floats, labels: Ints) -> None:
        fraud, legitimate = labels == FRAUD, labels == LEGITIMATE
        self._sorted = [np.sort(scores[rows]) for rows in (fraud, legitimate, ~fraud & ~legitimate)]

    def at(self, threshold: float) -> Confusion:
        """The counts when `score >= threshold` is flagged."""
        fn, tn, unknown_below = (int(np.searchsorted(scores, threshold)) for scores in self._sorted)
        frauds, legitimate, unknown = map(len, self._sorted)
        return Confusion(
            frauds - fn, legitimate - tn, fn, tn, unknown - unknown_below, unknown_below
        )


def spread_thresholds(scores: Floats, points: int = 120) -> Floats:
    """Up to `points` of the scores, ascending, closest together at the top where decisions lie."""
    distinct = np.unique(scores)
    if len(distinct) <= points:
        return distinct
    from_top = np.geomspace(1, len(distinct), points).round().astype(int)
    return np.unique(distinct[-from_top])
