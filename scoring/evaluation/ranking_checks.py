"""Telling scores that find fraud from scores that do no better than chance."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from scipy.special import bdtrc

from scoring.arrays import Floats, Mask

MIN_FRAUDS_TO_JUDGE = 5
# Below the first, a ranking is of no use however many frauds prove it. The second is enough
# however few there are.
LEAST_AUC, ENOUGH_AUC = 0.55, 0.7
USEFUL_AUC = 0.6
# In standard errors. Random scores get past the first under 1 time in 100.
TO_PROVE, TO_RULE_OUT = 2.5, 2
TOP_SHARES, TOP_LIFT, TOP_BY_CHANCE = (0.01, 0.05), 2, 0.001


@dataclass(frozen=True)
class Ranking:
    """How well some scores put frauds above legitimate payments."""

    frauds: int
    legitimate: int
    auc: float
    # A model may find one kind of fraud well and miss the rest, which hardly moves the AUC.
    has_fraud_at_top: bool

    @property
    def standard_error(self) -> float:
        """Of the AUC of random scores."""
        pairs = self.frauds * self.legitimate
        return sqrt((self.frauds + self.legitimate + 1) / (12 * pairs))

    @property
    def needed_auc(self) -> float:
        return min(max(0.5 + TO_PROVE * self.standard_error, LEAST_AUC), ENOUGH_AUC)

    @property
    def beats_chance(self) -> bool:
        return self.has_fraud_at_top or self.auc >= self.needed_auc

    @property
    def is_surely_useless(self) -> bool:
        """Not only unproven: there are enough frauds to have shown a useful ranking."""
        return not self.beats_chance and self.auc + TO_RULE_OUT * self.standard_error < USEFUL_AUC


def ranking_of(scores: Floats, is_fraud: Mask) -> Ranking | None:
    """None if there are too few of either class (n,) to say anything.

    >>> ranking_of(np.arange(20.0), np.arange(20) >= 15).auc
    1.0
    """
    frauds, legitimate = scores[is_fraud], np.sort(scores[~is_fraud])
    if min(len(frauds), len(legitimate)) < MIN_FRAUDS_TO_JUDGE:
        return None
    below, not_above = legitimate.searchsorted(frauds), legitimate.searchsorted(frauds, "right")
    auc = float((below + not_above).mean() / 2 / len(legitimate))

    def stands_out(share: float) -> bool:
        places = ceil(share * len(legitimate))
        hits = int((len(legitimate) - below < places).sum())
        by_chance = places / (len(legitimate) + 1)
        is_many = hits >= TOP_LIFT * by_chance * len(frauds)
        return bool(is_many and bdtrc(hits - 1, len(frauds), by_chance) < TOP_BY_CHANCE)

    return Ranking(len(frauds), len(legitimate), auc, any(map(stands_out, TOP_SHARES)))
