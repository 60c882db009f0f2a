"""The columns that a model may read. Training and live scoring both come through here."""

from collections.abc import Mapping, Sequence

import pandas as pd
from numpy.typing import ArrayLike

from scoring.arrays import Floats

# Attribute names are folded to lower case, so a name with a capital is never one.
AMOUNT = "Amount"
HOUR = "Hour of day (UTC)"


def is_attribute(column: str) -> bool:
    return column == column.casefold()


def payment_columns(
    occurred_at: ArrayLike, amounts: Floats, attributes: Sequence[Mapping[str, object]]
) -> pd.DataFrame:
    """One row for each payment: its amount, its hour and its attributes. Times are in UTC."""
    own = {AMOUNT: amounts, HOUR: pd.DatetimeIndex(occurred_at).hour.to_numpy()}
    if not any(attributes):
        return pd.DataFrame(own)
    columns = pd.DataFrame(list(attributes), index=range(len(amounts)))
    names = [name.casefold() for name in columns.columns.tolist()]
    columns = columns.set_axis(names, axis=1)
    if len(set(names)) < len(names):
        columns = pd.DataFrame({name: _first_given(columns[[name]]) for name in set(names)})
    return pd.concat([pd.DataFrame(own), columns.sort_index(axis=1)], axis=1)


def _first_given(spellings: pd.DataFrame) -> pd.Series:
    merged, *others = (column for _, column in spellings.items())
    for column in others:
        merged = merged.astype(object).where(merged.notna(), column)
    return merged
