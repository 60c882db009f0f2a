"""Made-up rows, on which two ways of scoring are compared. They hold nobody's data."""

import numpy as np

from scoring.arrays import Floats
from scoring.features.inputs import Input


def probe_rows(inputs: list[Input], count: int) -> Floats:
    """Encoded rows (count, inputs) with gaps, categories, and numbers near and far from usual."""
    random, shape = np.random.default_rng(0), (count, len(inputs))
    usual = np.nan_to_num([each.usual for each in inputs])
    spread = (1 + np.abs(usual)) * 10 ** random.uniform(-1, 2, shape)
    rows = random.normal(usual, spread)
    # Many inputs are counts or codes.
    rows = np.where(random.random(shape) < 0.5, rows, np.abs(rows).round())
    for place, each in enumerate(inputs):
        if each.categories is not None:
            # The last code is for a category that the model has not met.
            rows[:, place] = random.integers(len(each.categories) + 1, size=count)
    return np.where(random.random(shape) < 0.15, np.nan, rows)
