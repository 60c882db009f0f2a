"""Which inputs raised a payment's score, asked of the model that gave it."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from scoring.arrays import Floats
from scoring.models.model import Model

# Inputs to explain in a call of the model, which bounds memory.
_AT_ONCE = 5_000


class Explained(NamedTuple):
    # (n,)
    scores: Floats
    # Each input's push on the log-odds (n, inputs), against a usual payment.
    pushes: Floats


def explain(model: Model, matrix: Floats) -> Explained:
    """A push is the mean of two experiments: making only that input usual, and giving a usual
    payment only that input.

    The first misses inputs that back each other up, and the second misses those that matter only
    together. Between them they estimate the Shapley value.
    """
    usual = np.array([each.usual for each in model.inputs])
    explained = Explained(np.empty(len(matrix)), np.zeros(matrix.shape))
    step = max(_AT_ONCE // len(usual), 1)
    for start in range(0, len(matrix), step):
        some = matrix[start : start + step]
        rows, inputs = np.nonzero((some != usual) & ~(np.isnan(some) & np.isnan(usual)))
        own = inputs[:, None] == np.arange(len(usual))
        experiments = [np.where(own, usual, some[rows]), np.where(own, some[rows], usual)]
        # In one call, since for a single payment each call costs more than its rows.
        scores = model.score_matrix(np.vstack([some, *experiments, usual]))
        ends = np.cumsum([len(some), len(rows), len(rows)])
        actual, without, alone, base = np.split(logit(scores), ends)
        explained.scores[start : start + step] = scores[: len(some)]
        explained.pushes[start + rows, inputs] = (actual[rows] - without + alone - base) / 2
    return explained
