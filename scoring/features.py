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
    merged: dict[str, pd.Series] = {}
    for name in columns:
        earlier = merged.get(name.casefold())
        column = columns[name]
        merged[name.casefold()] = (
            column if earlier is None else earlier.astype(object).where(earlier.notna(), column)
        )
    return pd.DataFrame(own | dict(sorted(merged.items())))
