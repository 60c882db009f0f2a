"""How far to believe a verdict of fraud that no chargeback bears out.

Most payments with a low score are good, so even a careful team's mistakes can outnumber the frauds
among them. Taken at face value, those would keep an honest kind of payment in the queue for ever.
"""

from itertools import product

import numpy as np
from scipy.special import logsumexp, softmax

from scoring.arrays import Floats, Ints, Mask

# The shares of good payments that a team might call fraud, all equally likely beforehand.
ERROR_RATES = (0.0005, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.07, 0.1)
# Higher scores say little of mistakes, and their own errors would be taken for those of low ones.
TELLING_BELOW = 0.5
# How far the true odds might be above the scores'. Analysts must not be blamed for that.
ODDS_RATIOS = (1, 1.5, 2, 3)
# The shares of a group that might be fraud which its scores missed. Usually there is none.
MISSED_SHARES = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95])
MISSED_PRIOR = np.array([0.79, *[0.03] * 7])
# The first few verdicts on a new fraud look just like mistakes.
LEAST_BELIEF = 0.15


def probability_right(scores: Floats, said_fraud: Mask, groups: Ints) -> Floats:
    """For reviewed payments (n,), the probability that a verdict of fraud on each is right.

    `scores` are the probabilities that they had before review. A new fraud would fall in one of the
    `groups`, so a group with more fraud verdicts than its scores and mistakes explain is believed.

    >>> scores, groups = np.full(210, 0.01), np.repeat([0, 1], [200, 10])
    >>> said_fraud = np.r_[np.arange(200) < 12, np.arange(10) < 8]
    >>> right = probability_right(scores, said_fraud, groups)
    >>> bool(right[0] < 0.5), bool(right[200] > 0.95)
    (True, True)
    """
    names, groups = np.unique(groups, return_inverse=True)
    is_telling, evidence, right = scores < TELLING_BELOW, [], []
    for error_rate, ratio in product(ERROR_RATES, ODDS_RATIOS):
        risks = (ratio * scores / (1 + (ratio - 1) * scores))[:, None]
        # By payment and missed share.
        is_fraud = risks + (1 - risks) * MISSED_SHARES
        is_called = is_fraud + (1 - is_fraud) * error_rate
        seen = np.where(said_fraud[:, None], is_called, 1 - is_called)[is_telling]
        by_group = np.tile(np.log(MISSED_PRIOR), (len(names), 1))
        np.add.at(by_group, groups[is_telling], np.log(seen))
        evidence.append(logsumexp(by_group, axis=1).sum())
        right.append((softmax(by_group, axis=1)[groups] * is_fraud / is_called).sum(axis=1))
    averaged: Floats = np.maximum(softmax(evidence) @ np.array(right), LEAST_BELIEF)
    return averaged
