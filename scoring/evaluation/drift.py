"""Whether live values are still spread as they were when a model was trained."""

from collections.abc import Sequence
from operator import sub
from typing import Any

import numpy as np
import scipy

from scoring.arrays import Floats
from scoring.features.inputs import Input

# The population stability index that credit scoring treats as a real shift.
MOVED = 0.2
MIN_PAYMENTS = 200
FALLEN = JUMPED = 0.1
# Time does not take an age or a total to so many times its highest values. A change of unit does.
CEILING = 10
# Nearly all scores are tiny, and the ones that matter are in the top hundredth.
SCORE_QUANTILES = (0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99)
INPUT_QUANTILES = tuple(np.linspace(0.1, 0.9, 9))


def reference(values: Floats, edges: Sequence[float]) -> dict[str, Any]:
    return {"edges": list(edges), "counts": tally(values, edges)}


def input_edges(each: Input, values: Floats) -> list[float]:
    """Where to cut an input's encoded values: at deciles, or between its categories."""
    if each.categories is not None:
        return [float(code) for code in range(len(each.categories))]
    return quantile_edges(values, INPUT_QUANTILES)


def quantile_edges(values: Floats, quantiles: Sequence[float]) -> list[float]:
    present = values[~np.isnan(values)]
    edges: list[float] = np.unique(np.quantile(present, quantiles)).tolist() if len(present) else []
    return edges


def tally(values: Floats, edges: Sequence[float]) -> list[int]:
    """Counts up to and including each edge, then above the last, then missing.

    >>> tally(np.array([1, 2, 3, np.nan]), [1, 2])
    [1, 1, 1, 1]
    """
    return tallies(values[None], [bin_ends(edges)])[0]


def bin_ends(edges: Sequence[float]) -> Floats:
    return np.array([*edges, np.inf, np.nan])


def tallies(values: Floats, ends: Sequence[Floats]) -> list[list[int]]:
    """`tally` for several inputs' values (inputs, n), given the `bin_ends` of each."""
    pairs = zip(np.sort(values), ends, strict=True)
    totals = (line.searchsorted(its, "right").tolist() for line, its in pairs)
    return [list(map(sub, each, [0, *each])) for each in totals]


def stability_index(before: Sequence[int], now: Sequence[int]) -> float:
    """0 for the same spread, less what chance alone would give at these sample sizes."""
    counts = _occupied(before, now) + 0.5
    then, present = counts / counts.sum(axis=1, keepdims=True)
    by_chance = (len(then) - 1) * (1 / sum(before) + 1 / sum(now))
    return max(float(((present - then) * np.log(present / then)).sum() - by_chance), 0.0)


def has_moved(before: Sequence[int], now: Sequence[int]) -> bool:
    """A shift that is both large and beyond chance."""
    if sum(now) < MIN_PAYMENTS or stability_index(before, now) < MOVED:
        return False
    return bool(scipy.stats.chi2_contingency(_occupied(before, now)).pvalue < 0.001)


def has_fallen(before: Sequence[int], now: Sequence[int]) -> bool:
    """Whether many more values are low or missing, which time cannot do to an age or a total.

    >>> has_fallen([50, 50, 0], [10, 90, 0]), has_fallen([50, 50, 0], [30, 30, 40])
    (False, True)
    """
    then, present = (np.roll(each, 1).cumsum() / sum(each) for each in (before, now))
    return bool((present - then).max() >= FALLEN)


def ceiling_of(values: Floats) -> float | None:
    """A last edge for an age or a total, since deciles cannot tell a small rise from a huge one."""
    top = max(quantile_edges(values, [0.99]), default=0)
    return CEILING * top if top > 0 else None


def has_jumped(before: Sequence[int], now: Sequence[int]) -> bool:
    """Whether many more values are above the last edge, which must be a ceiling.

    >>> has_jumped([90, 10, 0, 0], [0, 100, 0, 0]), has_jumped([90, 10, 0, 0], [0, 50, 50, 0])
    (False, True)
    """
    return now[-2] / sum(now) - before[-2] / sum(before) >= JUMPED


def still_fit(edges: Sequence[float], fresh: Sequence[float], values: Floats) -> bool:
    """Whether earlier edges still cut these values about as finely as fresh ones."""
    return max(tally(values, edges)[:-1]) <= max(tally(values, fresh)[:-1]) + 0.1 * len(values)


def _occupied(before: Sequence[int], now: Sequence[int]) -> Floats:
    counts = np.array([before, now], dtype=np.float64)
    return counts[:, counts.any(axis=0)]
