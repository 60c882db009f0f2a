"""The columns that a model may read. Training and live scoring both come through here."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoring.arrays import Floats, Ints
from scoring.features import timeline
from scoring.features.frames import Arrays

# Attribute names are folded to lower case, so a name with a capital is never one.
AMOUNT = "Amount"
HOUR = "Hour of day (UTC)"


def is_attribute(column: str) -> bool:
    return column == column.casefold()


def payment_columns(times: Ints, amounts: Floats, attributes: Mapping[str, NDArray[Any]]) -> Arrays:
    """Each payment's amount, hour and attributes (n,). Times are in Unix milliseconds."""
    folded: Arrays = {}
    for spelling, column in attributes.items():
        if (first := folded.get(name := spelling.casefold())) is not None:
            column = np.where(pd.isna(first), column.astype(object), first.astype(object))
        folded[name] = column
    own = {AMOUNT: amounts, HOUR: times // timeline.HOUR % 24}
    return own | {name: folded[name] for name in sorted(folded)}
