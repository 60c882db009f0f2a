"""Putting the fraud that is expected on the frauds that are known."""

import numpy as np

from scoring.arrays import Floats, Mask

FRAUDS_A_BAND = 8


def onto_known_frauds(scores: Floats, expected: Floats, is_known: Mask) -> Floats:
    """The same total (n,), moved within each band of scores on to the band's known frauds.

    A model's own probabilities would make its ranking look perfect, and would take the frauds that
    are still to come to be of the usual size. With no known fraud, nothing moves.

    >>> onto_known_frauds(np.arange(3.0), np.array([0.25, 0.25, 1]), np.arange(3) == 2).tolist()
    [0.0, 0.0, 1.5]
    """
    is_known = is_known & (expected > 0)
    if not is_known.any():
        return expected
    # Each band starts at a known fraud, so each has one.
    starts = np.unique(np.sort(scores[is_known])[::FRAUDS_A_BAND])
    bands = starts[1:].searchsorted(scores, side="right")
    whole, known = (np.bincount(bands, each) for each in (expected, expected * is_known))
    weights: Floats = expected * is_known * (whole / known)[bands]
    return weights
