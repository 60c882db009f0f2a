"""The columns that a model may read. Training and live scoring both come through here."""

from collections.abc import Mapping, Sequence

import pandas as pd

from scoring.arrays import Floats

# Attribute names are folded to lower case, so these cannot collide with one.
AMOUNT = "Amount"
HOUR = "Hour of day (UTC)"


def payment_columns(
    occurred_at: pd.Series, amounts: Floats, attributes: Sequence[Mapping[str, object]]
) -> pd.DataFrame:
    """One row for each payment: its amount, its hour and its attributes."""
    columns = pd.DataFrame(list(attributes), index=range(len(amounts)))
    spellings: dict[str, list[str]] = {}
    for name in columns:
        spellings.setdefault(name.casefold(), []).append(name)
    merged = {
        folded: columns[names[0]] if len(names) == 1 else columns[names].bfill(axis=1)[names[0]]
        for folded, names in sorted(spellings.items())
    }
    return pd.DataFrame({AMOUNT: amounts, HOUR: occurred_at.dt.hour.to_numpy()} | merged)
