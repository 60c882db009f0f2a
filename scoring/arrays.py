"""Names for the array types used across the package."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int8]
Mask = NDArray[np.bool_]
# Whole units of money, or the means of some.
Amounts = Ints | Floats

# The values of a label array.
FRAUD = 1
LEGITIMATE = 0
UNKNOWN = -1


def count_of(counts: Floats | float, rows: Mask | Floats | bool = True) -> int:
    """How many the marked rows (n,) stand for, if each stands for its `counts`."""
    return round(float(np.sum(np.multiply(counts, rows))))
