"""The default model."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier

from scoring.arrays import Floats, Mask
from scoring.features.inputs import fittable
from scoring.models.trees import boosting_scorer, forest_scorer
from scoring.models.weights import balanced

HARD_ROWS, EASY_ROWS = 5_000, 15_000
# A hundred trees cannot vouch for a probability below this.
TREE_FLOOR = 0.001
BOOSTING_BINS = 255


class Blend(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Plain boosting, class-weighted boosting and extra trees, averaged in log-odds.

    The last two are slow to fit, so they see every fraud but only some legitimate rows: those
    that plain boosting found hardest, and a random draw of the rest. A random draw alone loses
    the near misses that they learn most from.
    """

    def __init__(self, boosting: Any, random_state: int) -> None:
        self.boosting = boosting
        self.random_state = random_state

    def fit(self, matrix: Floats, is_fraud: Mask, sample_weight: Floats) -> Self:
        self.plain_ = clone(self.boosting).fit(coarse(matrix), is_fraud, sample_weight)

        legitimate = np.flatnonzero(~is_fraud)
        log_odds = boosting_scorer(self.plain_)(matrix)
        by_hardness = legitimate[np.argsort(-log_odds[legitimate])]
        easy = np.random.default_rng(self.random_state).permutation(by_hardness[HARD_ROWS:])
        rows = np.concatenate([np.flatnonzero(is_fraud), by_hardness[:HARD_ROWS], easy[:EASY_ROWS]])
        matrix, is_fraud, weights = fittable(matrix[rows]), is_fraud[rows], sample_weight[rows]

        even = balanced(weights, is_fraud)
        self.weighted_ = clone(self.boosting).fit(coarse(matrix, even), is_fraud, even)
        self.trees_ = ExtraTreesClassifier(
            100, min_samples_leaf=2, max_features=0.3, random_state=self.random_state
        ).fit(_filled(matrix), is_fraud, weights)
        self.classes_ = self.plain_.classes_
        return self

    def predict_proba(self, matrix: Floats) -> Floats:
        votes = forest_scorer(self.trees_)(_filled(matrix))
        trees = logit(TREE_FLOOR + votes * (1 - 2 * TREE_FLOOR))
        boosted = boosting_scorer(self.plain_, self.weighted_)(matrix)
        fraud = expit(trees / 2 + boosted / 4)
        return np.column_stack([1 - fraud, fraud])


def _filled(matrix: Floats) -> Floats:
    """Gaps as a value below every count and category, which a tree can split off."""
    return np.where(np.isnan(matrix), -1, matrix)


def coarse(matrix: Floats, weights: Floats | None = None) -> Floats:
    """Each value moved to the nearest of its column's quantiles.

    Boosting bins its inputs this way anyway, but with weights it takes seconds to find the bins.
    """
    moved = matrix.copy(order="F")
    quantiles = np.linspace(0, 1, BOOSTING_BINS)
    for column in moved.T:
        present = ~np.isnan(column)
        values, theirs = column[present], None if weights is None else weights[present]
        if len(np.unique(values)) > BOOSTING_BINS:
            levels = np.quantile(values, quantiles, weights=theirs, method="inverted_cdf")
            column[present] = levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]
    return moved
