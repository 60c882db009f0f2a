"""Choosing a threshold. Each search is exact, and a tie goes to fewer alerts."""

from math import ceil, floor

import numpy as np

from scoring.arrays import Floats
from scoring.decisions.costs import CostCurve
from scoring.evaluation.metrics import Curve, Ranked


def cheapest(costs: CostCurve, *, at_least: float = -np.inf) -> float:
    """The threshold with the lowest total cost.

    >>> from scoring.decisions.costs import Costs
    >>> curve = Curve(np.array([0.9, 0.6, 0.2]), np.array([True, True, False]))
    >>> cheapest(CostCurve(curve, np.array([100, 100, 100]), Costs(3, 0, 15, 1.0)))
    0.6
    """
    thresholds, _, _ = _candidates(costs.curve, at_least)
    return float(thresholds[np.argmin(costs.totals(thresholds))])


def best_f1(curve: Curve, *, at_least: float = -np.inf) -> float:
    thresholds, tp, fp = _candidates(curve, at_least)
    return float(thresholds[np.argmax(2 * tp / (tp + fp + curve.total))])


def best_precision(curve: Curve, recall: float, *, at_least: float = -np.inf) -> float | None:
    """The most precise threshold with this recall, or None. Here a tie goes to more recall."""
    thresholds, tp, fp = (each[::-1] for each in _candidates(curve, at_least))
    enough = tp / curve.total >= recall
    if not enough.any():
        return None
    return float(thresholds[enough][np.argmax(tp[enough] / (tp + fp)[enough])])


def best_recall(curve: Curve, precision: float, *, at_least: float = -np.inf) -> float | None:
    """The threshold that flags most fraud with this precision, or None."""
    thresholds, tp, fp = _candidates(curve, at_least)
    enough = tp / np.maximum(tp + fp, 1) >= precision
    return float(thresholds[enough][np.argmax(tp[enough])]) if enough.any() else None


def lowest_flagging(ranked: Ranked, most: float) -> float:
    """The lowest of these values that flags at most `most` of them, ties counted in full.

    >>> lowest_flagging(Ranked(np.array([0.1, 0.5, 0.5, 0.9])), most=2)
    0.9
    """
    ascending, left_out = ranked.values, np.count_nonzero(ranked.from_here_up > most)
    place = ascending.searchsorted(ascending[left_out - 1], side="right") if left_out else 0
    if place < len(ascending) and ascending[place] < np.inf:
        return float(ascending[place])
    return above_all(ascending)


def top_share(ranked: Ranked, share: float) -> float:
    """The threshold for the top `share` of rows. The highest is flagged even in a big tie."""
    return min(lowest_flagging(ranked, ceil(share * ranked.total)), float(ranked.values[-1]))


def above_all(*ascending: Floats) -> float:
    """A threshold that only an infinite value reaches: 1 for probabilities."""
    finite = (each[: np.searchsorted(each, np.inf)] for each in ascending)
    return float(floor(max([0.0, *(each[-1] for each in finite if len(each))])) + 1)


def _candidates(curve: Curve, at_least: float) -> tuple[Floats, Floats, Floats]:
    """Thresholds from the top down, with their true and false positives.

    Lowering a threshold pays only where it reaches a fraud, so no other value need be tried.
    """
    frauds = np.unique(curve.frauds[(curve.frauds >= at_least) & (curve.frauds < np.inf)])
    nothing = max(above_all(curve.frauds, curve.legitimate), at_least)
    thresholds = np.append(frauds, nothing)[::-1]
    return thresholds, *curve.flagged(thresholds)
