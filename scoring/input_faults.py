"""Noticing that a sender has stopped giving a model what it was trained on."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from scoring.inputs import FEW_CATEGORIES, Input, are_numbers, stated_values

# A run is looked for at every payment, so it must be rarer still.
BY_CHANCE, RUN_BY_CHANCE = 1e-6, 1e-9
# With so many rows and few categories, a batch with none of them has not merely met new ones.
ENOUGH_ROWS = 20


def absent_inputs(inputs: list[Input], columns: pd.DataFrame) -> list[str]:
    """Inputs that under half as many rows have as usual, where that cannot be chance."""
    rows, absent = len(columns), []
    for each in inputs:
        present = len(each.given(columns))
        is_rare = present < rows * each.present_share / 2
        if is_rare and bdtr(present, rows, each.present_share) < BY_CHANCE:
            absent.append(each.name)
    return absent


def stopped_inputs(inputs: list[Input], latest: pd.DataFrame) -> list[str]:
    """Inputs that too many of the last rows in a row lack, for payments that come one by one."""
    stopped = []
    for each in inputs:
        places = np.flatnonzero(latest.index.isin(each.given(latest)))
        run = len(latest) - 1 - max(places, default=-1)
        if (1 - each.present_share) ** run < RUN_BY_CHANCE:
            stopped.append(each.name)
    return stopped


def retyped_inputs(inputs: list[Input], columns: pd.DataFrame) -> list[str]:
    """Numbers that now come as words, and categories that now come in another form."""
    return [
        each.name
        for each in inputs
        if each.name in columns and _is_retyped(each, columns[each.name])
    ]


def _is_retyped(each: Input, column: pd.Series) -> bool:
    if not len(stated := stated_values(column)):
        return False
    if each.categories is None:
        return not are_numbers(stated)
    if not each.categories or (each.encode(stated) < len(each.categories)).any():
        return False
    is_small_set = len(each.categories) <= FEW_CATEGORIES and len(stated) >= ENOUGH_ROWS
    return is_small_set or not _forms(stated) & _forms(pd.Series(each.categories))


def _forms(values: pd.Series) -> set[str]:
    texts = values.astype("str").str.casefold().drop_duplicates()
    kinds = [texts.isin(("true", "false")), pd.to_numeric(texts, errors="coerce").notna()]
    return set(np.select(kinds, ["flag", "number"], "word"))
