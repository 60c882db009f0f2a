"""Turning a frame of payment columns into the matrix that a model reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoring.arrays import Floats

# Boosting refuses more than 255 categories; the rest share one code.
MAX_CATEGORIES = 200
MIN_ROWS_PER_CATEGORY = 5
# A column of numbers may have the odd "n/a" in it.
NUMERIC_SHARE = 0.95


@dataclass(frozen=True)
class Input:
    """One model input: a number, or one of `categories`."""

    name: str
    categories: tuple[str, ...] | None = None

    def encode(self, column: pd.Series) -> Floats:
        if self.categories is None:
            return _numbers(column)
        codes = pd.Index(self.categories, dtype="str").get_indexer(_texts(column))
        return np.where(column.isna(), np.nan, np.where(codes < 0, len(self.categories), codes))


def describe_input(name: str, column: pd.Series) -> Input:
    """Decide from the fitting rows whether a column holds numbers or categories."""
    present = column.dropna()
    if np.isfinite(_numbers(present)).sum() >= NUMERIC_SHARE * len(present):
        return Input(name)
    counts = _texts(present).value_counts()
    common = counts[counts >= MIN_ROWS_PER_CATEGORY].head(MAX_CATEGORIES)
    return Input(name, tuple(sorted(common.index)))


def encode(inputs: list[Input], columns: pd.DataFrame) -> Floats:
    """The matrix (rows, inputs), with NaN for what is missing."""
    present = columns.reindex(columns=[each.name for each in inputs])
    return np.column_stack([each.encode(present[each.name]) for each in inputs])


def _numbers(column: pd.Series) -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _texts(column: pd.Series) -> pd.Series:
    # A frame turns 7 into 7.0 beside a gap, and a category must not depend on its neighbours.
    return column.astype("str").str.casefold().str.removesuffix(".0")
