"""How much fraud there is in any group of payments, allowing for all that is not known yet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from scoring.arrays import FRAUD, Floats, Ints, Mask, count_of
from scoring.evaluation.fraud_rates import UNSTEADINESS, FraudRates
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.observations import Observations, Route

DRAWS = 400
# With fewer, or with nothing against any of them, verdicts are taken at face value. Intervals
# allow for mistakes all the same.
FEWEST_VERDICTS_TO_DOUBT = 30
# The usual size of a payment counts for this many reported frauds, in judging the size of the rest.
_SIZE_PRIOR = 2
# Likewise the usual rate of fraud, in judging a category's.
_CATEGORY_PRIOR = 3


@dataclass(frozen=True)
class Total:
    """A number that is not known for sure: its most probable value, and what else it may be."""

    value: float
    draws: Floats

    def __add__(self, other: "Total | float") -> "Total":
        if isinstance(other, Total):
            return Total(self.value + other.value, self.draws + other.draws)
        return Total(self.value + other, self.draws + other)

    def __mul__(self, factor: float) -> "Total":
        return Total(self.value * factor, self.draws * factor)

    def __sub__(self, other: "Total | float") -> "Total":
        return self + other * -1

    def at_least(self, floor: float) -> "Total":
        return Total(max(self.value, floor), np.maximum(self.draws, floor))

    def over(self, whole: "Total | float", *, if_none: float = 0) -> "Total":
        whole = self * 0 + whole
        shares = np.full(len(self.draws), float(if_none))
        np.divide(self.draws, whole.draws, shares, where=whole.draws > 0)
        return Total(self.value / whole.value if whole.value else if_none, shares)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """Of its 95% interval."""
        ascending, tail = np.sort(self.draws), len(self.draws) // 40 - 1
        return min(float(ascending[tail]), self.value), max(float(ascending[~tail]), self.value)

    def estimate(self, count: int = 0) -> Estimate:
        return Estimate(self.value, *self.ends, count)


class _Fit(NamedTuple):
    rates: FraudRates
    belief: float
    draws: Floats


class Posterior:
    """For rows (n,). The same rows always give the same figures.

    If it `is_sampled`, a row's count is how many it stands for, and is itself a matter of luck.
    `categories` (n,) numbers rows from 0, or is -1. The fraud that is still to be reported on them
    is shared out by how much each category has had reported, and its total stays the same.
    """

    def __init__(
        self, seen: Observations, *, is_sampled: bool = False, categories: Ints | None = None
    ) -> None:
        self.seen, self._is_sampled, self._categories = seen, is_sampled, categories
        self._merged, self._places = seen.merged()
        self.verdicts = count_of(seen.counts, seen.has_verdict)
        self.doubts_verdicts = self.verdicts >= FEWEST_VERDICTS_TO_DOUBT and seen.hints_at_mistakes

    @cached_property
    def probabilities(self) -> Floats:
        """That a payment of each row is fraud."""
        merged = self._merged
        is_taken = ~merged.is_silent | (merged.has_verdict & (not self.doubts_verdicts))
        found = merged.looks_like_fraud.astype(np.float64)
        if len(rows := np.flatnonzero(~is_taken)):
            found[rows] = self._likely(lambda fit, at: fit.probabilities(at, rows))
        # At the likeliest parameters, a few alerts that were all fraud would vouch for the rest.
        is_unseen = merged.is_alert & (merged.routes != Route.PATTERN) & ~merged.has_verdict
        if len(rows := np.flatnonzero(~is_taken & is_unseen)):
            columns = (merged.is_silent.cumsum() - 1)[rows]
            found[rows] = self._drawn_probabilities[0][:, columns].mean(axis=0, dtype=np.float64)
        return found[self._places]

    @property
    def mistakes(self) -> tuple[Total, Total]:
        """The share of good payments that analysts call fraud, and of frauds that they pass."""
        likely, drawn = self._likely(FraudRates.mistakes), self._drawn(FraudRates.mistakes)
        one, other = (Total(likely[at] * self.doubts_verdicts, drawn[:, at]) for at in (0, 1))
        return one, other

    def frauds(self, groups: Ints, count: int, values: Floats | None = None) -> list[Total]:
        """For each of `count` groups its frauds, or the sum of their `values` (n,) a payment.

        `groups` has each row's number, or -1.
        """
        seen, rows = self.seen, np.flatnonzero(groups >= 0)
        each = np.ones(len(groups)) if values is None else values
        random = np.random.default_rng(1)
        luck = self._sampling_error(groups, count, each, random)
        if not seen.is_silent[rows].any():
            known = np.bincount(groups[rows], (seen.counts * each * seen.outcomes)[rows], count)
            return list(map(Total, known.tolist(), np.maximum(known + luck, 0).T))
        sizes = Total(1, np.ones(DRAWS)) if values is None else self._size_of_unreported(values)
        lifts, doubts = self._by_category(each)
        scaled = np.where(self._is_unreviewed, sizes.value * lifts, 1)
        likely, known = (
            np.bincount(groups[rows], (seen.counts * each * weights)[rows], count)
            for weights in (self.probabilities * scaled, seen.outcomes == FRAUD)
        )

        rows = rows[seen.is_silent[rows]]
        drawn, spreads = self._drawn_probabilities
        # Each group twice, since only unreviewed frauds are of a size that is in doubt.
        cells = (self._silent_places[rows] * 2 + self._is_unreviewed[rows]) * count + groups[rows]

        def summed(by_draw: NDArray[np.float32], part: Floats, power: int = 1) -> Floats:
            sums = np.bincount(cells, (seen.counts * part)[rows], by_draw.shape[1] * 2 * count)
            both = by_draw @ sums.reshape(-1, 2 * count).astype(np.float32)
            total: Floats = both[:, :count] + both[:, count:] * sizes.draws[:, None] ** power
            return total

        # Payments that share a row differ in value, by about as much as their mean.
        squares = each**2 * np.where((seen.counts > 1) & (values is not None), 2, 1)
        means = np.maximum(summed(drawn, each * lifts), 1e-9)
        variances = np.maximum(summed(spreads, squares * lifts, 2), 1e-12 * means)
        if doubts.any():
            variances += summed(drawn, each * lifts * doubts) ** 2
        unknown = random.gamma(means**2 / variances, variances / means)
        if values is None:
            unknown = np.minimum(
                np.rint(unknown), np.bincount(groups[rows], seen.counts[rows], count)
            )
        return list(map(Total, likely.tolist(), np.maximum(known + unknown.round(3) + luck, 0).T))

    @cached_property
    def _fits(self) -> list[_Fit]:
        has_passed = (self.seen.routes == Route.PASSED).any()
        priors = UNSTEADINESS if has_passed else {1: 1.0}
        fits: list[FraudRates] = []
        for each in priors:
            fits.append(FraudRates(self._merged, each, *fits[:1]))
        beliefs = softmax([fit.evidence for fit in fits] + np.log(list(priors.values())))
        counts = np.diff(np.rint(beliefs.cumsum() * DRAWS), prepend=0).astype(int)
        return [
            _Fit(fit, belief, fit.draws(count, np.random.default_rng(0)))
            for fit, belief, count in zip(fits, beliefs, counts.tolist(), strict=True)
        ]

    @cached_property
    def _drawn_probabilities(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each draw and merged row with no outcome, and their variances."""
        rows = np.flatnonzero(self._merged.is_silent)
        # Single precision halves a request's largest arrays, and only intervals rest on them.
        drawn = self._drawn(lambda fit, at: fit.probabilities(at, rows, np.float32))
        return (single := drawn.astype(np.float32, copy=False)), single * (1 - single)

    @cached_property
    def _silent_places(self) -> Ints:
        """Each row's column in those, if it has no outcome."""
        places: Ints = (self._merged.is_silent.cumsum() - 1)[self._places]
        return places

    def _sampling_error(
        self, groups: Ints, count: int, values: Floats, random: np.random.Generator
    ) -> Floats:
        counts = self.seen.counts
        if not (self._is_sampled and (rows := (groups >= 0) & (counts > 1)).any()):
            return np.zeros((DRAWS, count))
        variances = counts * (counts - 1) * (self.probabilities * values) ** 2
        return random.normal(
            0, np.bincount(groups[rows], variances[rows], count) ** 0.5, (DRAWS, count)
        )

    def _likely(self, figure: Callable[[FraudRates, Floats], Floats]) -> Floats:
        each = [belief * figure(fit, fit.mode[None])[0] for fit, belief, _ in self._fits]
        likely: Floats = np.sum(each, axis=0)
        return likely

    def _drawn(self, figure: Callable[[FraudRates, Floats], Floats]) -> Floats:
        return np.concatenate([figure(fit, draws) for fit, _, draws in self._fits])

    @cached_property
    def _is_unreviewed(self) -> Mask:
        """Those of which only a chargeback will ever tell."""
        seen = self.seen
        unreviewed: Mask = ~seen.is_alert & seen.is_silent & ~seen.has_verdict
        return unreviewed

    @cached_property
    def _reports(self) -> tuple[Floats, Floats]:
        """The frauds (n,) that should have shown among payments that were passed, and that have."""
        seen = self.seen
        is_passed = ~seen.is_alert
        expected = seen.exposure * is_passed * self._likely(FraudRates.risks)[self._places]
        return expected, seen.counts * (is_passed & (seen.outcomes == FRAUD))

    def _by_category(self, values: Floats) -> tuple[Floats, Floats]:
        """What multiplies each row's fraud (n,), and the relative error of that."""
        lifts, doubts = np.ones(len(values)), np.zeros(len(values))
        if (categories := self._categories) is None:
            return lifts, doubts
        rows = (categories >= 0) & self._is_unreviewed
        expected, found = (
            np.bincount(categories + 1, each) + _CATEGORY_PRIOR for each in self._reports
        )
        to_come, places = (
            (self.seen.counts * self.probabilities * values)[rows],
            categories[rows] + 1,
        )
        if to_come.any():
            ratios = (found / expected)[places]
            lifts[rows], doubts[rows] = (
                ratios / np.average(ratios, weights=to_come),
                found[places] ** -0.5,
            )
        return lifts, doubts

    def _size_of_unreported(self, values: Floats) -> Total:
        """How much larger the reported frauds have been than the payments that they hid among."""
        expected, found = self._reports
        usual, frauds = expected @ values / max(expected.sum(), 1e-12), found.sum() + _SIZE_PRIOR
        ratio = (found @ values / usual + _SIZE_PRIOR) / frauds if usual > 0 else 1.0
        doubt = np.sqrt(1 / frauds + 0.2**2)
        return Total(ratio, ratio * np.random.default_rng(2).lognormal(0, doubt, DRAWS))
