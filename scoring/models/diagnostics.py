"""How good a model's scores are on labelled rows, as plain data for its report."""

from typing import Any

import numpy as np

from scoring.arrays import Floats, Mask
from scoring.evaluation.intervals import wilson_interval
from scoring.evaluation.metrics import Curve, spread_thresholds
from scoring.models.model import Model
from scoring.models.splits import thin

RESAMPLES = 200
CALIBRATION_EDGES = (0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 1)
IMPORTANCE_ROWS, IMPORTANCE_FRAUDS = 1_000, 300


def ranking_quality(scores: Floats, frauds: Floats, *, seed: int) -> dict[str, Any]:
    """Figures that need no threshold, or None where undefined. `frauds` is as for a `Curve`."""
    from sklearn.metrics import roc_auc_score

    is_fraud = frauds > 0
    quality: dict[str, Any] = dict.fromkeys(
        ["average_precision", "average_precision_interval", "roc_auc"]
    )
    if 0 < is_fraud.sum() < len(is_fraud):
        precision, interval = _average_precision(scores, frauds, seed)
        # A row that may be fraud is in both classes, by its probability.
        weights = np.concatenate([frauds, (1 - frauds).clip(0)])
        classes = np.repeat([True, False], len(scores))
        auc = roc_auc_score(classes, np.tile(scores, 2), sample_weight=weights)
        quality = dict(zip(quality, (precision, interval, float(auc)), strict=True))
    return quality | {"fraud_rate": float(frauds.mean()) if len(frauds) else None}


def calibration_quality(probabilities: Floats | None, frauds: Floats) -> dict[str, float | None]:
    if probabilities is None or not len(probabilities):
        return {"brier_score": None, "expected_frauds": None}
    # The squared error, written out so that a row may account for several frauds.
    brier = np.mean(probabilities**2 - 2 * probabilities * frauds + frauds)
    return {"brier_score": max(float(brier), 0.0), "expected_frauds": float(probabilities.sum())}


def curves(scores: Floats, frauds: Floats) -> list[dict[str, float | None]]:
    """Points for the precision-recall and ROC curves, from the highest threshold down."""
    if not 0 < np.count_nonzero(frauds) < len(frauds):
        return []
    curve = Curve(scores, frauds)
    thresholds = np.union1d(
        spread_thresholds(np.sort(scores), 100), spread_thresholds(curve.frauds, 100)
    )
    names = "precision", "recall", "false_positive_rate"
    summaries = ((each, curve.at(each).summary()) for each in thresholds[::-1].tolist())
    return [
        {"threshold": each} | {name: rates[name] for name in names} for each, rates in summaries
    ]


def reliability(probabilities: Floats, frauds: Floats) -> list[dict[str, float]]:
    """For each band of scores, what the model said and what happened."""
    bands = np.digitize(probabilities, CALIBRATION_EDGES)
    rows = []
    for band in np.unique(bands):
        within = bands == band
        payments, theirs = int(within.sum()), frauds[within]
        found = min(float(theirs.sum()), payments)
        # A count that was scaled up is only as sure as the few behind it.
        scale = theirs @ theirs / theirs.sum() if found else frauds.max(initial=1)
        low, high = wilson_interval(found / scale, payments / scale)
        counts = {"payments": payments, "frauds": round(found), "low": low, "high": high}
        rows.append({"predicted": float(probabilities[within].mean())} | counts)
    return rows


def importance(model: Model, matrix: Floats, is_fraud: Mask, seed: int) -> dict[str, float]:
    """The average precision lost when each input is shuffled, largest first.

    With too few frauds for that, it is how far shuffling moves a score, on average.
    """
    from sklearn.metrics import average_precision_score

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


def _average_precision(scores: Floats, frauds: Floats, seed: int) -> tuple[float, list[float]]:
    """With a 95% interval, from reweighting the rows at random."""
    curve = Curve(scores, frauds)
    tp, fp = curve.flagged(curve.frauds)
    value = float(np.average(tp / (tp + fp), weights=curve.weights))

    # Rows between two fraud scores are interchangeable, so each such group is drawn as one.
    levels, places = np.unique(-curve.frauds, return_inverse=True)
    rows, above = np.bincount(places), np.searchsorted(-curve.legitimate[::-1], levels, "right")
    random = np.random.default_rng(seed)
    drawn = random.gamma(rows, size=(RESAMPLES, len(levels)))
    hits = drawn * np.bincount(places, curve.weights) / rows
    # Half a false alarm and half a miss as a prior, so that a flawless sample is not certainty.
    false_alarms = np.diff(above, prepend=0) + np.where(np.arange(len(levels)) == 0, 0.5, 0)
    alerts = (drawn + random.gamma(false_alarms, size=hits.shape)).cumsum(axis=1)
    found, unseen = hits.cumsum(axis=1), curve.weights.max() * random.gamma(0.5, size=RESAMPLES)
    draws = (hits * np.minimum(found / alerts, 1)).sum(axis=1) / (found[:, -1] + unseen)
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return value, [min(low, value), max(high, value)]
