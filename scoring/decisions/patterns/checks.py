"""What a pattern's checks say of it, and sharing a day's checks between patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from scipy.special import expit, logit

# Analysts call about one good payment in twenty fraud, and a few in any group are.
FRAUD_VERDICTS_IF_HONEST = 0.06
# Of an attack's extra payments, the share that checks would show to be fraud.
FRAUD_VERDICTS_IF_ATTACK = 0.55
# A vague pattern would otherwise take a dozen checks to clear.
LEAST_NEW_SHARE = 0.6
# The probability of an attack before any review, for growth that is beyond chance or is not.
PRIOR_IF_CLEAR, PRIOR_IF_POSSIBLE = 0.5, 0.12
WORTH_CHECKING, CONFIRMED = 0.05, 0.9
# Once the model has learned an attack, what it still approves is honest, and checks should stop.
LATEST_CHECKS = 8
# A model that already flags an attack leaves its checks nothing to find.
MOSTLY_CAUGHT = 0.25


@dataclass(frozen=True)
class PatternStats:
    # 1 - 1/r: the share of its payments that are more than usual.
    new_share: float
    is_clear: bool
    # Whether each check was fraud, oldest first.
    answers: Sequence[bool]
    waiting: int = 0

    @property
    def is_confirmed(self) -> bool:
        return sum(self.answers) >= 2 and self._probability(self.answers) >= CONFIRMED

    def promise(self, more: int = 0) -> float:
        """What a check is worth after so many more, or 0 if it is not worth making.

        One that waits counts as legitimate, so that checks do not pile up. Each teaches less than
        the last, so that a confirmed attack does not starve the next.

        >>> [PatternStats(0.95, True, [False] * n).promise() > 0 for n in (0, 3, 4)]
        [True, True, False]
        """
        answers = [*self.answers[-LATEST_CHECKS:], *[False] * (self.waiting + more)]
        probability = self._probability(answers)
        worth = probability * self.new_share / (1 + len(answers))
        return worth if probability >= WORTH_CHECKING else 0

    def _probability(self, answers: Sequence[bool]) -> float:
        honest = FRAUD_VERDICTS_IF_HONEST
        attack = honest + FRAUD_VERDICTS_IF_ATTACK * max(self.new_share, LEAST_NEW_SHARE)
        frauds, others = sum(answers), len(answers) - sum(answers)
        evidence = frauds * log(attack / honest) + others * log((1 - attack) / (1 - honest))
        prior = PRIOR_IF_CLEAR if self.is_clear else PRIOR_IF_POSSIBLE
        return float(expit(logit(prior) + evidence))


def is_attack(stats: PatternStats, fraud_share: float) -> bool:
    """By its checks, or by the share of its payments that are known frauds, however found."""
    return stats.is_confirmed or (stats.is_clear and fraud_share >= MOSTLY_CAUGHT)


def share_checks(
    all_stats: Sequence[PatternStats], payments: Sequence[Sequence[int]], allowance: int
) -> dict[int, int]:
    """For each payment chosen, its pattern's place. Each pattern's payments come best first.

    A pattern's size plays no part, so a large promotion cannot starve a small attack.

    >>> patterns = [PatternStats(0.9, True, []), PatternStats(0.8, True, [])]
    >>> share_checks(patterns, [[1, 2, 3], [4]], 2)
    {1: 0, 4: 1}
    """
    chosen: dict[int, int] = {}
    given, left = [0] * len(all_stats), dict(enumerate(map(iter, payments)))
    while left and len(chosen) < allowance:
        promise, place = max((all_stats[each].promise(given[each]), each) for each in left)
        if not promise:
            break
        payment = next((each for each in left[place] if each not in chosen), None)
        if payment is None:
            del left[place]
        else:
            chosen[payment] = place
            given[place] += 1
    return chosen
