"""Telling which payments one person made."""

import numpy as np
import pandas as pd

from reviewqueue.transactions.entities import is_link
from reviewqueue.transactions.entity_types import BUILT_IN
from scoring.arrays import Ints
from scoring.features.ageing import NOBODY

# The first of these that a payment has says who paid.
PAYERS = tuple(
    column
    for _, column in sorted((each.payer_rank, each.column) for each in BUILT_IN if each.payer_rank)
)
# Asking of every value would be slow, and only one that often recurs can mislead.
_OFTEN = 7


def payer_codes(entities: pd.DataFrame) -> Ints:
    """A code for each row, or `NOBODY`."""
    payers = pd.Series(np.nan, entities.index, object)
    for entity in PAYERS:
        payers = payers.fillna(without_stand_ins(entities[entity]))
    codes = pd.factorize(payers)[0]
    return np.where(codes < 0, NOBODY, codes)


def without_stand_ins(values: pd.Series) -> pd.Series:
    """With a gap for each blank, "guest" and the like."""
    counts = values.value_counts()
    stand_ins = [each for each in counts.index[counts >= _OFTEN] if not is_link(each)]
    return values.mask(values.isin(["", *stand_ins]))
