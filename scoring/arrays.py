"""Names for the array types used across the package."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int8]
Mask = NDArray[np.bool_]

# The values of a label array.
FRAUD = 1
LEGITIMATE = 0
UNKNOWN = -1
