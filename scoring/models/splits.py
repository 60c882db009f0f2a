"""Dividing rows that are in time order."""

import numpy as np

from scoring.arrays import Floats, Ints, Mask

# A fold is predicted by a model that was fitted on the folds before it.
FOLD_STARTS = (0.4, 0.6, 0.8)
COMPARISON, CALIBRATION, TEST = 1, 2, 3


def time_folds(is_fraud: Mask, weights: Floats) -> Ints:
    """Each row's fold (n,), cut by shares of the training weight, with both classes counting alike.

    Cut by rows, the last fold would often be too young to hold any known fraud.

    >>> time_folds(np.zeros(10, bool), np.ones(10)).tolist()
    [0, 0, 0, 0, 1, 1, 2, 2, 3, 3]
    """
    sums = [np.cumsum(weights * rows) for rows in (is_fraud, ~is_fraud)]
    shares = np.mean([each / each[-1] for each in sums if each[-1]], axis=0)
    folds: Ints = np.searchsorted(FOLD_STARTS, shares - 1e-9)
    return folds


def thin(is_fraud: Mask, most_legitimate: int, seed: int) -> Ints:
    """Positions, in order, of every fraud and a random `most_legitimate` of the other rows."""
    legitimate = np.random.default_rng(seed).permutation(np.flatnonzero(~is_fraud))
    return np.sort(np.concatenate([np.flatnonzero(is_fraud), legitimate[:most_legitimate]]))
