"""Turning raw scores into chances. Weighting and resampling inflate them, and money is at stake."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from scoring.arrays import Floats, Mask

_EDGE = 1e-7
_FLATTEST = 1e-3


class Sigmoid(NamedTuple):
    """Platt's scaling. It keeps the order of scores; isotonic steps would tie most of the queue."""

    slope: float
    intercept: float

    def chances(self, raw: Floats) -> Floats:
        # Never exactly 0 or 1, so that a threshold of 1 flags nothing.
        chances: Floats = expit(self.slope * _log_odds(raw) + self.intercept).clip(1e-12, 1 - 1e-9)
        return chances


def fit_sigmoid(raw: Floats, is_fraud: Mask) -> Sigmoid:
    """Fit on rows (n,) that the model has not seen, at the real fraud rate."""
    frauds, legitimate = is_fraud.sum(), (~is_fraud).sum()
    # Platt's softened labels keep a few dozen well-separated frauds from implying certainty.
    targets = np.where(is_fraud, (frauds + 1) / (frauds + 2), 1 / (legitimate + 2))
    log_odds = _log_odds(raw)
    fitted = LogisticRegression(C=1e4, tol=1e-9, max_iter=1000).fit(
        np.tile(log_odds, 2)[:, None],
        np.repeat([1, 0], len(raw)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    slope, intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    if slope < _FLATTEST:
        # The scores say nothing, so every chance is about the base rate, in the order they came.
        return Sigmoid(_FLATTEST, float(logit(targets.mean()) - _FLATTEST * log_odds.mean()))
    return Sigmoid(slope, intercept)


def _log_odds(raw: Floats) -> Floats:
    # Squeezed rather than clipped, so that the surest scores do not tie.
    log_odds: Floats = logit(_EDGE + raw * (1 - 2 * _EDGE))
    return log_odds
