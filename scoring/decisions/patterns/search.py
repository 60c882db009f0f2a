"""A beam search for short conjunctions that recent payments meet far more often than earlier ones.

Rows are bits, so counting a conjunction takes one AND and one popcount for every 64 of them.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from heapq import nlargest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from scoring.arrays import Floats, Ints, Mask
from scoring.decisions.patterns.conditions import candidate_conditions
from scoring.decisions.patterns.sample import HOUR, WEEK, Condition, Sample
from scoring.features.ageing import NOBODY

MIN_RATIO = 1.5
# It takes a week to look at and nearly another to compare with, and so many payments in each.
MIN_DAYS, MIN_PAYMENTS = 13, 50
MIN_MEMBERS = 5
LONGEST, BEAM, ALIKE = 4, 60, 3
MOST_CONDITIONS, MOST_SEARCHES = 400, 10
# Each condition costs this times the log of its choices: under 1, since they overlap so much.
PENALTY = 0.55
# Growth among the known frauds is partly the same growth, so it counts for less.
FRAUD_WEIGHT = 0.7
# Noise reaches the first about one day in five, and the second hardly ever.
POSSIBLE, CLEAR = 3.0, 7.0
# How much any kind's share moves from week to week for no reason that matters.
WANDER = 0.07
# A pattern within another is a different one only if it is no more than this share of it.
INNER_SHARE = 0.25

Bits = NDArray[np.uint64]


class FoundPattern(NamedTuple):
    conditions: tuple[Condition, ...]
    # The evidence, less what so many choices of conditions could have found in noise.
    strength: float
    # A log-likelihood ratio.
    evidence: float
    # The latest days, 7 or 14, over which it stands out most.
    days: int


def find_patterns(sample: Sample) -> list[FoundPattern]:
    """Each is sought among the rows that those before it left, so a large one hides no other."""
    search, found = _Search(sample), list[FoundPattern]()
    left, large = np.ones(len(sample.ages), bool), []
    for _ in range(MOST_SEARCHES):
        if (best := search.best(left)) is None:
            break
        rows = sample.rows(best.conditions)
        if sound := search.sound(best, rows & left):
            found.append(sound)
            if (rows & left & sample.this_week).sum() * INNER_SHARE >= 2 * MIN_MEMBERS:
                large.append((sound, rows & left))
        left &= ~rows
    for outer, within in large:
        inner = search.best(within, INNER_SHARE)
        if inner and (sound := search.sound(inner, sample.rows(inner.conditions) & within)):
            # It may be only the outer one's core, so it is never clear until checks confirm it.
            both = outer.conditions + inner.conditions
            found.append(sound._replace(conditions=both, strength=POSSIBLE))
    return [each._replace(conditions=_merged(each.conditions)) for each in found]


class _Search:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        # This week, last week and the rest, and then their frauds, each in words of its own.
        periods = [np.minimum(sample.ages // WEEK, 2) == each for each in range(3)]
        frauds = _first_frauds(sample)
        self._parts = [*periods, *(each & frauds for each in periods)]
        self._starts = np.cumsum([0, *(each.sum() // 64 + 1 for each in self._parts[:-1])])
        # A slow start shows better over two weeks, once there are enough to compare with.
        has_more = sample.ages[0] >= 4 * WEEK - 1 and self._parts[2].sum() >= MIN_PAYMENTS
        self._windows = (1, 2) if has_more else (1,)
        totals = np.array([each.sum() for each in periods])

        def growth(candidate: tuple[Condition, Bits, float]) -> float:
            counts = self._counts(candidate[1])[:3]
            expected = counts.sum() * totals[0] / totals.sum()
            return float((counts[0] - expected) / np.sqrt(expected))

        every = ((each, self._packed(rows), n) for each, rows, n in candidate_conditions(sample))
        kept = nlargest(MOST_CONDITIONS, every, growth)
        self._conditions = [each for each, _, _ in kept]
        self._bits = np.array([bits for _, bits, _ in kept])
        self._costs = PENALTY * np.log([choices for _, _, choices in kept])

    def best(self, among: Mask, largest_share: float = 1) -> FoundPattern | None:
        """The strongest conjunction among these rows, against their own growth."""
        everyone = self._packed(among)
        totals, best = self._counts(everyone), None
        beam: list[tuple[tuple[int, ...], Bits]] = [((), everyone)] if self._conditions else []
        for _ in range(LONGEST):
            if not beam:
                break
            counts = np.array([self._counts(self._bits & bits) for _, bits in beam])
            evidence, promise, weeks = self._judged(counts, totals)
            evidence[(evidence == 0) | (counts[..., 0] > largest_share * totals[0])] = -np.inf
            costs = np.array([self._costs[list(each)].sum() + self._costs for each, _ in beam])
            top = np.unravel_index((evidence - costs).argmax(), evidence.shape)
            if (strength := float(evidence[top] - costs[top])) > (
                best.strength if best else POSSIBLE
            ):
                chosen = tuple(self._conditions[each] for each in (*beam[top[0]][0], top[1]))
                best = FoundPattern(chosen, strength, float(evidence[top]), WEEK * int(weeks[top]))
            beam = list(self._next_beam(beam, counts, promise, costs))
        return best

    def sound(self, found: FoundPattern, rows: Mask) -> FoundPattern | None:
        """Allowing for bursts and wandering. None if its share has grown but not its number."""
        sample = self.sample
        is_recent = sample.ages < found.days
        people, days = sample.people[rows & is_recent], sample.ages[rows & is_recent].astype(int)
        visits = np.unique((people * 2 * WEEK + days)[people != NOBODY])
        burst = len(people) / (len(visits) + (people == NOBODY).sum())
        expected = rows[~is_recent].mean() * is_recent.sum()
        # The variance over a Poisson count's, as in a quasi-likelihood.
        dispersion = burst + expected * WANDER**2
        strength = float(found.strength - found.evidence * (1 - 1 / dispersion))
        has_grown = sample.count_this_week(rows) >= MIN_RATIO * sample.usual_week(rows, found.days)
        return found._replace(strength=strength) if has_grown and strength >= POSSIBLE else None

    def _judged(self, counts: Ints, totals: Ints) -> tuple[Floats, Floats, Ints]:
        """For counts (..., 6): the evidence, the same with no floor on the ratio, and the weeks."""

        def compared(part: slice, weeks: int) -> tuple[Ints, Ints, float]:
            some, whole = counts[..., part], totals[part]
            odds = max(whole[:weeks].sum(), 1) / max(whole[weeks:].sum(), 1)
            return some[..., :weeks].sum(axis=-1), some.sum(axis=-1), odds

        evidence, promise, is_enough = [], [], counts[..., 0] >= MIN_MEMBERS
        for weeks in self._windows:
            recent, every, odds = compared(slice(3), weeks)
            # A kind that is new among the known frauds too needs less growth to stand out.
            among_frauds = FRAUD_WEIGHT * _excess(*compared(slice(3, 6), weeks))
            promise.append((_excess(recent, every, odds) + among_frauds) * is_enough)
            evidence.append(promise[-1] * (recent >= MIN_RATIO * odds * (every - recent)))
        return np.max(evidence, axis=0), np.max(promise, axis=0), np.argmax(evidence, axis=0) + 1

    def _next_beam(
        self, beam: list[tuple[tuple[int, ...], Bits]], counts: Ints, promise: Floats, costs: Floats
    ) -> Iterator[tuple[tuple[int, ...], Bits]]:
        """The most promising, with few on the same columns, or one kind would fill the beam."""
        seen, uses = set[bytes](), Counter[frozenset[str]]()
        for place in np.argsort(costs - promise, axis=None, kind="stable")[: 40 * BEAM].tolist():
            parent, added = divmod(place, len(self._conditions))
            if len(seen) == BEAM:
                return
            if not promise[parent, added]:
                continue
            chosen, size = (*beam[parent][0], added), counts[parent, added].tobytes()
            columns = frozenset(self._conditions[each].column for each in chosen)
            if size not in seen and uses[columns] < (ALIKE if len(chosen) > 1 else BEAM):
                seen.add(size)
                uses[columns] += 1
                yield chosen, beam[parent][1] & self._bits[added]

    def _packed(self, rows: Mask) -> Bits:
        parts = (rows[each] for each in self._parts)
        padded = [each for part in parts for each in (part, np.zeros(64 - len(part) % 64, bool))]
        return np.packbits(np.concatenate(padded)).view(np.uint64)

    def _counts(self, bits: Bits) -> Ints:
        counts: Ints = np.add.reduceat(np.bitwise_count(bits), self._starts, -1, np.int32)
        return counts


def _first_frauds(sample: Sample) -> Mask:
    """One for each person, since a verdict on one payment is often given to all of theirs."""
    rows = np.flatnonzero(sample.is_fraud)
    firsts = np.unique(sample.people[rows], return_index=True)[1]
    chosen: Mask = sample.is_fraud & (sample.people == NOBODY)
    chosen[rows[firsts]] = True
    return chosen


def _excess(recent: Ints, every: Ints, odds: float) -> Floats:
    """The binomial log-likelihood ratio for more of them being recent than these odds allow."""
    expected, earlier = np.maximum(every, 1) * odds / (1 + odds), every - recent
    ratio = xlogy(recent, recent / expected) + xlogy(earlier, earlier * odds / expected)
    return np.where(recent > expected, ratio, 0)


def _merged(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
    """With two ranges of one column as one.

    >>> _merged((Condition(HOUR, low=22, high=3), Condition(HOUR, low=2, high=4)))[0][3:]
    (2, 3)
    """
    merged: dict[object, Condition] = {}
    for each in conditions:
        is_range = (each.low, each.high) != (None, None)
        other = merged.get(key := each.column if is_range else each, each)
        lows = [end for end in (each.low, other.low) if end is not None]
        highs = [end for end in (each.high, other.high) if end is not None]
        # Hours wrap round, so they are counted from half a day before one of the ranges.
        start = lows[0] - 12 if is_range and each.column == HOUR else None
        order = partial(_since, start)
        low, high = max(lows, key=order, default=None), min(highs, key=order, default=None)
        merged[key] = each._replace(low=low, high=high)
    return tuple(merged.values())


def _since(hour: float | None, value: float) -> float:
    return value if hour is None else (value - hour) % 24
