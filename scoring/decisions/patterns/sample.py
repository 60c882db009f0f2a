"""Six weeks of payments, as the search for patterns reads them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.arrays import Floats, Ints, Mask
from scoring.features.inputs import are_numbers, stated_values

WEEK, WEEKS = 7, 6
HOUR = "Hour of day"
# The days since an entity's last payment, where it has had none.
NEVER = 1e6


class Condition(NamedTuple):
    """A column has, or has not, a value; or lies in a range, ends included; or else is missing."""

    column: str
    value: str | None = None
    is_negated: bool = False
    # With `low` above `high`, the range wraps round, as hours do.
    low: float | None = None
    high: float | None = None


class Column:
    """As codes for its distinct texts, with -1 for a gap, and as numbers if it holds them."""

    def __init__(self, values: pd.Series) -> None:
        codes, distinct = pd.factorize(values.mask(values == ""))
        self._distinct, self._raw_codes = pd.Series(distinct), codes
        self.numbers: Floats | None = None
        if are_numbers(stated_values(values.take(np.flatnonzero(codes >= 0)[-2_000:]))):
            numbers = pd.to_numeric(self._distinct, errors="coerce").to_numpy(float)
            self.numbers = np.append(np.where(np.isfinite(numbers), numbers, np.nan), np.nan)[codes]
        self.is_missing: Mask = codes < 0 if self.numbers is None else np.isnan(self.numbers)

    @cached_property
    def coded(self) -> tuple[Ints, pd.Index]:
        # A frame turns 7 into 7.0 beside a gap.
        texts = self._distinct.astype("str").str.casefold().str.removesuffix(".0")
        codes, distinct = pd.factorize(texts)
        return np.append(codes, -1)[self._raw_codes], distinct

    def meets(self, condition: Condition) -> Mask:
        _, value, is_negated, low, high = condition
        if value is not None:
            codes, texts = self.coded
            is_equal: Mask = codes == (texts.get_loc(value) if value in texts else len(texts))
            return ~is_equal & ~self.is_missing if is_negated else is_equal
        if low is None and high is None:
            return self.is_missing
        if self.numbers is None:
            return np.zeros(len(self.is_missing), bool)
        above = self.numbers >= (-np.inf if low is None else low)
        below = self.numbers <= (np.inf if high is None else high)
        wraps = low is not None and high is not None and low > high
        return above | below if wraps else above & below


@dataclass(frozen=True)
class Sample:
    """Rows (n,) in time order."""

    columns: dict[str, Column]
    # Days before the end of the six weeks.
    ages: Floats
    # A code for who paid, or `NOBODY`.
    people: Ints
    # How many payments each row stands for.
    weights: Floats
    # By any label so far.
    is_fraud: Mask

    def rows(self, conditions: tuple[Condition, ...]) -> Mask:
        meets = np.ones(len(self.ages), bool)
        for each in conditions:
            meets &= each.column in self.columns and self.columns[each.column].meets(each)
        return meets

    @cached_property
    def this_week(self) -> Mask:
        return self.ages < WEEK

    @property
    def is_partial(self) -> bool:
        return bool(self.weights.max() > 1)

    def count_this_week(self, rows: Mask) -> float:
        return float(self.weights[rows & self.this_week].sum())

    def usual_week(self, rows: Mask, before: int) -> float:
        """How many of these rows a week brought, up to so many days ago."""
        earlier = self.ages >= before
        weeks = np.unique(self.ages[earlier] // WEEK)
        # A week with no payments is a gap in the data, and the oldest may be cut short.
        days = WEEK * (len(weeks) - 1) + np.ceil(self.ages[0] - weeks[-1] * WEEK + 1e-9)
        return float(self.weights[rows & earlier].sum() * WEEK / days)
