"""Noticing that a sender has stopped giving a model what it was trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtr

from scoring.features.inputs import FEW_CATEGORIES, Input, are_numbers, stated_values

# A run is looked for at every payment, so it must be rarer still.
BY_CHANCE, RUN_BY_CHANCE = 1e-6, 1e-9
# A few rows prove nothing, but should not pass unseen for want of proof.
UNLIKELY = 0.02
USUALLY_PRESENT = 0.8
# The share of a batch that may lack an input, on top of twice the usual share.
STRAY_GAPS = 0.2
# With so many rows and few categories, a batch with none of them has not merely met new ones.
ENOUGH_ROWS = 20


def is_absent(present: int, rows: int, usual_share: float) -> bool:
    """Whether far fewer rows have an input than usual, and that cannot be chance.

    >>> is_absent(0, 1, 1.0), is_absent(70, 100, 1.0), is_absent(70, 100, 0.8)
    (True, True, False)
    """
    least = max(usual_share / 2, 1 - STRAY_GAPS - 2 * (1 - usual_share))
    return bool(present < rows * least and bdtr(present, rows, usual_share) < BY_CHANCE)


def is_unlikely_gap(rows: int, usual_share: float) -> bool:
    """Whether so many rows, none of which has an input, seldom come together."""
    return usual_share >= USUALLY_PRESENT and (1 - usual_share) ** rows <= UNLIKELY


def has_stopped(run: int, usual_share: float) -> bool:
    """Whether too many payments in a row lack an input, for those that come a few at a time."""
    return (1 - usual_share) ** run < RUN_BY_CHANCE


def retyped_inputs(inputs: list[Input], columns: pd.DataFrame) -> list[str]:
    """Numbers that now come as words, and categories that now come in another form."""
    return [
        each.name for each, stated in _unrecognised(inputs, columns) if _is_retyped(each, stated)
    ]


def inputs_with_new_values(inputs: list[Input], columns: pd.DataFrame) -> list[str]:
    """Those with a few categories, if many rows have none of them."""
    if len(columns) < ENOUGH_ROWS:
        return []
    return [
        each.name
        for each, stated in _unrecognised(inputs, columns)
        if each.categories and len(each.categories) <= FEW_CATEGORIES and len(stated) >= ENOUGH_ROWS
    ]


def _unrecognised(inputs: list[Input], columns: pd.DataFrame) -> Iterator[tuple[Input, pd.Series]]:
    """Each input that has values, with them, unless one is a category that it knows."""
    for each in inputs:
        if each.name not in columns or not len(stated := stated_values(columns[each.name])):
            continue
        if not (each.categories and (each.encode(stated) < len(each.categories)).any()):
            yield each, stated


def _is_retyped(each: Input, stated: pd.Series) -> bool:
    if each.categories is None:
        # True and false are read as 1 and 0, which is right for a flag.
        is_flag = each.usual in (0, 1) and pd.api.types.infer_dtype(stated) == "boolean"
        return not (is_flag or are_numbers(stated))
    return bool(each.categories) and not _forms(stated) & _forms(pd.Series(each.categories))


def _forms(values: pd.Series) -> set[str]:
    texts = values.astype("str").str.casefold().drop_duplicates()
    kinds = [texts.isin(("true", "false")), pd.to_numeric(texts, errors="coerce").notna()]
    return set(np.select(kinds, ["flag", "number"], "word"))
