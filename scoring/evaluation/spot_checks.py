"""Drawing unflagged rows at random, so that what a threshold misses can be estimated."""

from math import ceil
from typing import NamedTuple

import numpy as np

from scoring.arrays import Floats, Ints

# Where each band ends, as a share of the rows from the highest score down. Fraud thins out fast,
# so equal draws from ever wider bands go mostly where it is.
BAND_ENDS = (0.01, 0.04, 0.13, 0.4, 1.0)
BANDS = len(BAND_ENDS)


class Draw(NamedTuple):
    """Each row's band and its probability of being drawn, both (n,), and the positions drawn."""

    bands: Ints
    probabilities: Floats
    drawn: Ints


def draw_by_band(scores: Floats, count: int, random: np.random.Generator) -> Draw:
    """Draw exactly `count` of these rows, or all. Every row can be drawn, however few are.

    >>> draw = draw_by_band(np.arange(1000.0), 5, np.random.default_rng(0))
    >>> sorted(draw.bands[draw.drawn].tolist()), float(draw.probabilities[-1])
    ([0, 1, 2, 3, 4], 0.1)
    """
    rows = len(scores)
    shuffled = random.permutation(rows)
    from_top = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    sizes: Ints = np.diff([0, *(ceil(end * rows) for end in BAND_ENDS)])
    bands = np.empty(rows, np.int64)
    bands[from_top] = np.repeat(np.arange(BANDS), sizes)

    draws, left = np.zeros(BANDS), float(min(count, rows))
    # Smallest first, so that what a small band cannot use goes to the others.
    for done, band in enumerate(np.argsort(sizes, kind="stable")):
        draws[band] = min(sizes[band], left / (BANDS - done))
        left -= draws[band]
    probabilities = (draws / np.maximum(sizes, 1))[bands]

    # Systematic sampling: evenly spaced points hit each row with exactly its own probability.
    order = shuffled[np.argsort(bands[shuffled], kind="stable")]
    points = random.random() + np.arange(min(count, rows))
    hit = np.searchsorted(np.cumsum(probabilities[order]), points, side="right")
    return Draw(bands, probabilities, np.unique(order[np.minimum(hit, rows - 1)]))
