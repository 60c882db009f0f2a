"""Logistic regression with focal loss."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.base import BaseEstimator, ClassifierMixin

from scoring.arrays import Floats, Mask


class FocalLogistic(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Weights each row's log loss by (1 - p) ** gamma, so that easy rows count for little.

    With `gamma=0` it is scikit-learn's `LogisticRegression`.
    """

    def __init__(self, gamma: float = 2.0) -> None:
        self.gamma = gamma

    def fit(self, matrix: Floats, is_fraud: Mask) -> Self:
        sign = np.where(is_fraud, 1.0, -1.0)

        def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
            weights = parameters[:-1]
            margins = sign * (matrix @ weights + parameters[-1])
            log_right, wrong = log_expit(margins), expit(-margins)
            focus = wrong**self.gamma
            slopes = sign * focus * (self.gamma * (1 - wrong) * log_right - wrong)
            loss = weights @ weights / 2 - focus @ log_right
            return loss, np.append(matrix.T @ slopes + weights, slopes.sum())

        start = np.zeros(matrix.shape[1] + 1)
        best = minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}
        )
        self.coef_, self.intercept_ = best.x[:-1], best.x[-1]
        self.classes_ = np.array([False, True])
        return self

    def predict_proba(self, matrix: Floats) -> Floats:
        fraud = expit(matrix @ self.coef_ + self.intercept_)
        return np.column_stack([1 - fraud, fraud])
