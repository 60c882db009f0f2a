"""How good a model's scores are on labelled rows, as plain data for its report."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from scoring.arrays import Floats, Mask
from scoring.intervals import wilson_interval
from scoring.metrics import Curve, spread_thresholds
from scoring.model import Model
from scoring.splits import thin

RESAMPLES = 200
CALIBRATION_EDGES = (0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 1)
IMPORTANCE_ROWS, IMPORTANCE_FRAUDS = 1_000, 300


def ranking_quality(
    scores: Floats, is_fraud: Mask, *, are_chances: bool, seed: int
) -> dict[str, Any]:
    """Figures that need no threshold. Each is None where it is undefined."""
    both = 0 < is_fraud.sum() < len(is_fraud)
    return {
        "average_precision": float(average_precision_score(is_fraud, scores)) if both else None,
        "average_precision_interval": _bootstrap(scores, is_fraud, seed) if both else None,
        "roc_auc": float(roc_auc_score(is_fraud, scores)) if both else None,
        "brier_score": float(brier_score_loss(is_fraud, scores, pos_label=True))
        if are_chances
        else None,
        "expected_frauds": float(scores.sum()) if are_chances else None,
        "fraud_rate": float(is_fraud.mean()) if len(is_fraud) else None,
    }


def curves(scores: Floats, is_fraud: Mask) -> list[dict[str, float | None]]:
    """Points for the precision-recall and ROC curves, from the highest threshold down."""
    if not 0 < is_fraud.sum() < len(is_fraud):
        return []
    curve = Curve(scores, is_fraud)
    thresholds = np.union1d(
        spread_thresholds(np.sort(scores), 100), spread_thresholds(curve.frauds, 100)
    )
    names = "precision", "recall", "false_positive_rate"
    summaries = ((each, curve.at(each).summary()) for each in thresholds[::-1].tolist())
    return [
        {"threshold": each} | {name: rates[name] for name in names} for each, rates in summaries
    ]


def reliability(chances: Floats, is_fraud: Mask) -> list[dict[str, float]]:
    """For each band of scores, what the model said and what happened."""
    bands = np.digitize(chances, CALIBRATION_EDGES)
    rows = []
    for band in np.unique(bands):
        within = bands == band
        payments, frauds = int(within.sum()), int(is_fraud[within].sum())
        low, high = wilson_interval(frauds, payments)
        counts = {"payments": payments, "frauds": frauds, "low": low, "high": high}
        rows.append({"predicted": float(chances[within].mean())} | counts)
    return rows


def importance(model: Model, matrix: Floats, is_fraud: Mask, seed: int) -> dict[str, float]:
    """The average precision lost when each input is shuffled, largest first.

    With too few frauds for that, it is how far shuffling moves a score, on average.
    """
    rows = thin(is_fraud, IMPORTANCE_ROWS, seed)
    rows = rows[thin(~is_fraud[rows], IMPORTANCE_FRAUDS, seed)]
    is_judged = can_judge_importance(is_fraud)
    classes, kept = (np.bincount(labels, minlength=2) for labels in (is_fraud, is_fraud[rows]))
    weights = (classes / np.maximum(kept, 1))[is_fraud[rows].astype(int)]
    sample, scores = matrix[rows], model.score_matrix(matrix[rows])
    # Drawn from all rows, so that the sample's surplus of frauds does not leak into the shuffle.
    donors = matrix[np.random.default_rng(seed).integers(len(matrix), size=len(rows))]

    def quality(values: Floats) -> float:
        return float(average_precision_score(is_fraud[rows], values, sample_weight=weights))

    effects, unshuffled = {}, quality(scores) if is_judged else 0.0
    for position, each in enumerate(model.inputs):
        shuffled = sample.copy()
        shuffled[:, position] = donors[:, position]
        changed = model.score_matrix(shuffled)
        moved = float(np.abs(changed - scores).mean())
        effects[each.name] = unshuffled - quality(changed) if is_judged else moved
    return dict(sorted(effects.items(), key=lambda effect: -effect[1]))


def can_judge_importance(is_fraud: Mask) -> bool:
    return bool(5 <= is_fraud.sum() < len(is_fraud))


def _bootstrap(scores: Floats, is_fraud: Mask, seed: int) -> list[float]:
    """A 95% interval for average precision, from reweighting the rows at random."""
    # Rows between two fraud scores are interchangeable, so each such group is drawn as one.
    levels, frauds = np.unique(-scores[is_fraud], return_counts=True)
    above = np.searchsorted(np.sort(-scores[~is_fraud]), levels, side="right")
    random = np.random.default_rng(seed)
    hits = random.gamma(frauds, size=(RESAMPLES, len(levels)))
    # Half a false alarm and half a miss as a prior, so that a flawless sample is not certainty.
    false_alarms = np.diff(above, prepend=0) + np.where(np.arange(len(levels)) == 0, 0.5, 0)
    misses = random.gamma(false_alarms, size=hits.shape).cumsum(axis=1)
    found = hits.cumsum(axis=1)
    draws = (hits * found / (found + misses)).sum(axis=1) / (
        found[:, -1] + random.gamma(0.5, size=RESAMPLES)
    )
    value = float(average_precision_score(is_fraud, scores))
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return [min(low, value), max(high, value)]
