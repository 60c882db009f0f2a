"""Turning raw scores into probabilities, since weighting and resampling inflate them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from scoring.arrays import Floats, Ints, Mask

_EDGE = 1e-7
# Scores that say nothing still keep their order.
_FLATTEST = 1e-3
# In log-likelihood.
_CLEAR_GAIN = 4


class Sigmoid(NamedTuple):
    """Platt's scaling. It keeps the order of scores; isotonic steps would tie most of the queue."""

    slope: float
    intercept: float

    def probabilities(self, raw: Floats) -> Floats:
        # Never exactly 0 or 1, so that a threshold of 1 flags nothing.
        log_odds = self.slope * _log_odds(raw) + self.intercept
        probabilities: Floats = expit(log_odds).clip(1e-12, 1 - 1e-9)
        return probabilities


def fit_sigmoid(
    raw: Floats, is_fraud: Mask, weights: Floats, reported: Floats, folds: Ints
) -> Sigmoid:
    """Fit on rows (n,) that the model had not seen, weighted to the real fraud rate.

    `reported` is the probability that a fraud on each would be known by now.
    """
    is_late = reported < 1
    if is_late.any():
        # Or verdicts, which are mostly on frauds, would outweigh the payments that nobody saw.
        weights = weights / np.where(is_late, np.average(reported, weights=weights * is_late), 1)
    weights = weights / weights[is_fraud].mean()
    frauds, legitimate = is_fraud.sum(), weights[~is_fraud].sum()
    # Platt's softened labels keep a few dozen well-separated frauds from implying certainty.
    targets = np.where(is_fraud, 1 - reported / (frauds + 2), 1 / (legitimate + 2))
    log_odds = _log_odds(raw)
    centre, rate = log_odds.mean(), np.average(targets, weights=weights)

    def fit(surprised: Mask) -> Any:
        def loss(parameters: Floats) -> float:
            slope, level, extra = parameters
            probabilities = expit(slope * (log_odds - centre) + level)
            probabilities += (1 - probabilities) * expit(extra) * surprised
            known = (reported * probabilities).clip(1e-15, 1 - 1e-15)
            return float(-weights @ (targets * np.log(known) + (1 - targets) * np.log1p(-known)))

        bounds = [(_FLATTEST, None), (None, None), (None, 0)]
        return minimize(loss, [0.5, logit(rate), logit(rate) - 1], method="L-BFGS-B", bounds=bounds)

    # A new fraud surprises the fit that came before it, but not the version, which has learned it.
    # Left in, it would flatten the curve and raise every good payment's score. So one fold may
    # have extra fraud that its scores do not explain.
    best = fit(np.zeros(len(raw), bool))
    if len(each_fold := np.unique(folds)) > 1:
        with_extra = min((fit(folds == each) for each in each_fold), key=lambda found: found.fun)
        best = with_extra if with_extra.fun < best.fun - _CLEAR_GAIN else best
    slope, level, _ = best.x.tolist()
    return Sigmoid(slope, float(level - slope * centre))


def _log_odds(raw: Floats) -> Floats:
    # Squeezed rather than clipped, so that the surest scores do not tie.
    log_odds: Floats = logit(_EDGE + raw * (1 - 2 * _EDGE))
    return log_odds
