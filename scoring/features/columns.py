"""The columns that a model may read. Training and live scoring both come through here."""

import pandas as pd
from numpy.typing import ArrayLike

from scoring.arrays import Floats

# Attribute names are folded to lower case, so a name with a capital is never one.
AMOUNT = "Amount"
HOUR = "Hour of day (UTC)"


def is_attribute(column: str) -> bool:
    return column == column.casefold()


def payment_columns(
    occurred_at: ArrayLike, amounts: Floats, attributes: pd.DataFrame
) -> pd.DataFrame:
    """One row for each payment: its amount, its hour and its attributes. Times are in UTC."""
    own = {AMOUNT: amounts, HOUR: pd.DatetimeIndex(occurred_at).hour.to_numpy()}
    if attributes.empty:
        return pd.DataFrame(own)
    names = [name.casefold() for name in attributes.columns.tolist()]
    columns = attributes.reset_index(drop=True).set_axis(names, axis=1)
    if len(set(names)) < len(names):
        columns = pd.DataFrame({name: _first_given(columns[[name]]) for name in set(names)})
    return pd.concat([pd.DataFrame(own), columns.sort_index(axis=1)], axis=1)


def _first_given(spellings: pd.DataFrame) -> pd.Series:
    merged, *others = (column for _, column in spellings.items())
    for column in others:
        merged = merged.astype(object).where(merged.notna(), column)
    return merged
