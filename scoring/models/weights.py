"""How much each payment counts in training."""

import numpy as np

from scoring.arrays import Floats, Ints, Mask

HALF_LIFE_DAYS, RECENCY_FLOOR = 45, 0.15
# With no chargebacks, silence would count for nothing, and a model would meet only alerts.
SILENCE_FLOOR = 0.05


def recency(days: Floats, is_fraud: Mask) -> Floats:
    """For payments' times (n,) in days: 1 from the newest fraud on, and less before it.

    >>> recency(np.array([0.0, 355, 400]), np.array([False, False, True])).tolist()
    [0.15, 0.5, 1.0]
    """
    ages = (days[is_fraud] if is_fraud.any() else days).max() - days
    weights: Floats = np.maximum(0.5 ** (ages.clip(0) / HALF_LIFE_DAYS), RECENCY_FLOOR)
    return weights


def balanced(weights: Floats, is_fraud: Mask) -> Floats:
    """Scaled so that the classes weigh the same in all, and a row 1 on average."""
    totals = np.where(is_fraud, weights[is_fraud].sum(), weights[~is_fraud].sum())
    scaled: Floats = weights / totals * len(weights) / 2
    return scaled


def priority_sample(sizes: Floats, is_kept: Mask, most: int, seed: int) -> tuple[Ints, Floats]:
    """The positions of the kept rows (n,) and of `most` others, drawn in proportion to `sizes`.

    Also how many rows each stands for, so that weighted sums are unbiased (Duffield et al., 2007).
    """
    if np.count_nonzero(~is_kept) <= most:
        return np.arange(len(sizes)), np.ones(len(sizes))
    priorities = sizes / (1 - np.random.default_rng(seed).random(len(sizes)))
    bar = np.partition(priorities[~is_kept], -most - 1)[-most - 1]
    rows = np.flatnonzero(is_kept | (priorities > bar))
    return rows, np.where(is_kept[rows], 1, np.maximum(bar / sizes[rows], 1))
