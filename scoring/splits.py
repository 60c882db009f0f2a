"""Dividing rows that are in time order."""

from typing import NamedTuple

import numpy as np

from scoring.arrays import Ints, Mask

FIT_SHARE, CALIBRATION_SHARE = 0.70, 0.15


class Split(NamedTuple):
    fit: slice
    calibration: slice
    test: slice


def split_by_time(rows: int) -> Split:
    """Cut rows into the first 70% to fit, 15% to calibrate and the last 15% to test.

    >>> split_by_time(200).calibration
    slice(140, 170, None)
    """
    fit_end, calibration_end = (
        round(rows * FIT_SHARE),
        round(rows * (FIT_SHARE + CALIBRATION_SHARE)),
    )
    return Split(slice(0, fit_end), slice(fit_end, calibration_end), slice(calibration_end, rows))


def thin(is_fraud: Mask, most_legitimate: int, seed: int) -> Ints:
    """Positions, in order, of every fraud and a random `most_legitimate` of the other rows."""
    legitimate = np.random.default_rng(seed).permutation(np.flatnonzero(~is_fraud))
    return np.sort(np.concatenate([np.flatnonzero(is_fraud), legitimate[:most_legitimate]]))
