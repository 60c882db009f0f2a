"""Which inputs raised a payment's score, asked of the model that gave it."""

import numpy as np
from scipy.special import logit

from scoring.arrays import Floats
from scoring.models.model import Model

# Experiments to a call of the model, which bounds memory.
_AT_ONCE = 5_000


def contributions(model: Model, matrix: Floats) -> Floats:
    """Each input's push on the log-odds of each row (n, inputs), against a usual payment.

    It is the mean of two experiments: making only that input usual, and giving a usual payment
    only that input. The first misses inputs that back each other up, and the second misses those
    that matter only together. Between them they estimate the Shapley value.
    """
    usual = np.array([each.usual for each in model.inputs])
    is_usual = (matrix == usual) | (np.isnan(matrix) & np.isnan(usual))
    rows, inputs = np.nonzero(~is_usual)

    pushes = np.zeros(matrix.shape)
    for start in range(0, len(rows), _AT_ONCE):
        row, position = rows[start : start + _AT_ONCE], inputs[start : start + _AT_ONCE]
        own = position[:, None] == np.arange(len(usual))
        distinct, places = np.unique(row, return_inverse=True)
        experiments = [np.where(own, usual, matrix[row]), np.where(own, matrix[row], usual)]
        # In one call, since for a single payment each call costs more than its rows.
        log_odds = logit(model.score_matrix(np.vstack([*experiments, matrix[distinct], usual])))
        without, alone, actual, base = np.split(log_odds, [len(row), 2 * len(row), -1])
        pushes[row, position] = (actual[places] - without + alone - base) / 2
    return pushes
