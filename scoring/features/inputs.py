"""Turning a frame of payment columns into the matrix that a model reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoring.arrays import Floats
from scoring.features.frames import Frame
from scoring.features.gaps import GAP_WORDS, NOT_FINITE

# Boosting refuses more than 255 categories; the rest share one code.
MAX_CATEGORIES = 200
MIN_ROWS_PER_CATEGORY = 5
# A column of numbers may have the odd word in it.
NUMERIC_SHARE = 0.95
FEW_CATEGORIES = 10
_NOT_A_NUMBER = GAP_WORDS | NOT_FINITE
# Trees work in 32-bit floats, and scaling squares a value.
LARGEST = 1e15

Column: TypeAlias = pd.Series | NDArray[Any]


@dataclass(frozen=True)
class Input:
    """One model input: a number, or one of `categories`, with what is normal for it."""

    name: str
    categories: tuple[str, ...] | None = None
    # Encoded: the median or the commonest category, or NaN if it is mostly missing.
    usual: float = np.nan
    present_share: float = 1.0
    # Of ordinary payments, by category's code. Models stored up to 0.2.0 have none.
    shares: tuple[float, ...] = ()

    def encode(self, column: Column) -> Floats:
        if self.categories is None:
            return _numbers(column)
        codes, rare = self._codes, len(self.categories)
        found = np.array([codes.get(text, rare) for text in _texts(column)], np.float64)
        found[np.asarray(pd.isna(column))] = np.nan
        return found

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.categories or ())}

    def given(self, columns: pd.DataFrame) -> pd.Index:
        """The rows that have a value for it."""
        if self.name not in columns:
            return columns.index[:0]
        column = columns[self.name]
        if self.categories is None:
            return stated_values(column).index
        # A word for a gap is a value only where the model learned it as one.
        present = column.dropna()
        return _without(present, GAP_WORDS.difference(self.categories)).index

    def with_norms(self, values: Floats) -> "Input":
        """Learn what is usual from the encoded values (n,) of ordinary payments."""
        present = values[~np.isnan(values)]
        share = len(present) / len(values)
        if self.categories is None:
            usual = float(np.median(present)) if share >= 0.5 else np.nan
            return replace(self, usual=usual, present_share=share)
        counts = np.bincount(present.astype(int), minlength=len(self.categories) + 1)
        usual = float(counts.argmax()) if share >= 0.5 else np.nan
        shares = tuple((counts / len(values)).tolist())
        return replace(self, usual=usual, present_share=share, shares=shares)


def describe_input(name: str, column: pd.Series) -> Input:
    """Decide from the fitting rows whether a column holds numbers or categories."""
    present = column.dropna()
    if present.empty or _holds_numbers(present):
        return Input(name)
    counts = pd.Series(_texts(present)).value_counts()
    common = counts[counts >= MIN_ROWS_PER_CATEGORY].head(MAX_CATEGORIES)
    return Input(name, tuple(sorted(common.index)))


def stated_values(column: pd.Series) -> pd.Series:
    """Without its gaps, however those are written."""
    return _without(column.dropna(), _NOT_A_NUMBER)


def are_numbers(stated: pd.Series) -> bool:
    if stated.empty or pd.api.types.infer_dtype(stated) == "boolean":
        return False
    return bool(np.isfinite(_numbers(stated)).mean() >= NUMERIC_SHARE)


def encode(inputs: list[Input], columns: Frame) -> Floats:
    """The matrix (rows, inputs), with NaN for what is missing."""
    matrix = np.full((len(columns), len(inputs)), np.nan)
    plain = {}
    for position, each in enumerate(inputs):
        if each.name not in columns:
            continue
        column = columns[each.name]
        if each.categories is None and column.dtype.kind in "fiu":
            plain[position] = column
        else:
            matrix[:, position] = each.encode(column)
    if plain:
        # Together, since for one payment each call costs more than its work.
        matrix[:, list(plain)] = _bounded(np.array(list(plain.values()), np.float64)).T
    return matrix


def fittable(matrix: Floats) -> Floats:
    """Zeros for any column with no value at all, as in a fold, since boosting crashes on one."""
    is_empty = np.isnan(matrix).all(axis=0)
    return np.where(is_empty, 0, matrix) if is_empty.any() else matrix


def _without(present: pd.Series, gaps: frozenset[str]) -> pd.Series:
    if pd.api.types.is_numeric_dtype(present):
        return present
    words = (each for each in present.unique().tolist() if isinstance(each, str))
    found = [each for each in words if each.casefold() in gaps]
    return present[~present.isin(found)] if found else present


def _holds_numbers(present: pd.Series) -> bool:
    if not are_numbers(stated := stated_values(present)):
        return False
    if len(stated) >= NUMERIC_SHARE * len(present):
        return True
    # Among a few codes, "none" and "unknown" are two more.
    return bool(stated.nunique() > FEW_CATEGORIES or present.drop(stated.index).nunique() == 1)


def _numbers(column: Column) -> Floats:
    return _bounded(np.asarray(pd.to_numeric(column, errors="coerce"), np.float64))


def _bounded(numbers: Floats) -> Floats:
    return np.where(np.isfinite(numbers), numbers.clip(-LARGEST, LARGEST), np.nan)


def _texts(column: Column) -> list[str]:
    # A frame turns 7 into 7.0 beside a gap, and a category must not depend on its neighbours.
    return [str(each).casefold().removesuffix(".0") for each in column.tolist()]
