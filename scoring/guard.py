"""Columns that must not become model inputs, each with the reason."""

import re

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from scoring.arrays import Floats, Mask
from scoring.inputs import Input

PERSONAL = re.compile(
    r"(.*_)?(dob|gender|sex|surname|birth_?(date|day|year)|(date|year)_of_birth)"
    r"|first|last|age|name|(customer|card_?holder)_age"
    r"|(.*_)?(first|last|full|given|family|customer|card_?holder|billing|shipping)_?name"
)
GIVEAWAY_PRECISION = 0.98
FLAWLESS = 0.9999
COUNTER_CORRELATION = 0.999


def reason_to_leave_out(candidate: Input, values: Floats, is_fraud: Mask) -> str | None:
    """Why this column is no input, judged on its encoded values (n,) in time order."""
    if PERSONAL.fullmatch(re.sub(r"[\s.-]+", "_", candidate.name.casefold())):
        return "personal: shown only"
    if candidate.categories == ():
        return "almost every value is different"
    present = ~np.isnan(values)
    distinct = len(np.unique(values[present]))
    if distinct + (not present.all()) < 2:
        return "never varies"
    if _gives_label_away(candidate, values, is_fraud):
        return "gives the label away"
    if candidate.categories is None and _counts_time(values[present]):
        return "only counts rows or time"
    return None


def _gives_label_away(candidate: Input, values: Floats, is_fraud: Mask) -> bool:
    missing = np.isnan(values)
    if (
        missing.any()
        and _precision_alone(missing.astype(np.float64), is_fraud) >= GIVEAWAY_PRECISION
    ):
        return True
    if candidate.categories is not None:
        by_category = pd.Series(is_fraud).groupby(np.nan_to_num(values, nan=-1)).transform("mean")
        return _precision_alone(by_category.to_numpy(), is_fraud) >= GIVEAWAY_PRECISION
    filled = np.where(missing, np.nanmedian(values), values)
    # A code or a refund amount is one value for nearly all good payments. A column that varies
    # among them may be an honest strong signal, so only a flawless one is suspect.
    is_flag = np.mean(filled[~is_fraud] == np.median(filled[~is_fraud])) > 0.9
    return _precision_alone(filled, is_fraud) >= (GIVEAWAY_PRECISION if is_flag else FLAWLESS)


def _precision_alone(values: Floats, is_fraud: Mask) -> float:
    direction = 1 if roc_auc_score(is_fraud, values) > 0.5 else -1
    return float(average_precision_score(is_fraud, direction * values))


def _counts_time(values: Floats) -> bool:
    steps = np.diff(values)
    if not steps.any():
        return False
    if (steps >= 0).all() or (steps <= 0).all():
        return True
    ranks = pd.Series(values).rank().to_numpy()
    return bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= COUNTER_CORRELATION)
