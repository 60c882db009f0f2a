"""Fitting calibrated gradient boosting on rows split by time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from scoring.arrays import Floats, Mask
from scoring.features import AMOUNT, HOUR
from scoring.guard import reason_to_leave_out
from scoring.inputs import Input, describe_input, encode
from scoring.model import Model

FIT_SHARE, CALIBRATION_SHARE = 0.70, 0.15
MIN_TO_FIT, MIN_TO_CALIBRATE = 10, 2
# Over fewer days, the hour says which day's frauds a row sits among, not how days go.
MIN_SPAN_FOR_HOUR = pd.Timedelta(days=7)


class CannotTrain(Exception):
    """The labels cannot support a model. The message says what is missing."""


@dataclass(frozen=True)
class Split:
    fit: slice
    calibration: slice
    test: slice


@dataclass(frozen=True)
class Trained:
    model: Model
    split: Split
    left_out: dict[str, str]


def split_by_time(rows: int) -> Split:
    """Cut rows that are in time order into 70% to fit, 15% to calibrate and 15% to test.

    >>> split_by_time(200).calibration
    slice(140, 170, None)
    """
    fit_end, calibration_end = (
        round(rows * FIT_SHARE),
        round(rows * (FIT_SHARE + CALIBRATION_SHARE)),
    )
    return Split(slice(0, fit_end), slice(fit_end, calibration_end), slice(calibration_end, rows))


def train(columns: pd.DataFrame, is_fraud: Mask, occurred_at: pd.Series, *, seed: int) -> Trained:
    """Train on labelled rows in time order. The test rows are not looked at."""
    split = split_by_time(len(is_fraud))
    _require_both_classes(is_fraud, split)
    fitting, fitting_fraud = columns.iloc[split.fit], is_fraud[split.fit]
    inputs, left_out = _choose_inputs(fitting, fitting_fraud, occurred_at.iloc[split.fit])

    # scikit-learn's defaults overfit the few frauds; slow learning and an L2 penalty do not.
    boosting = HistGradientBoostingClassifier(
        max_iter=300,
        learning_rate=0.05,
        l2_regularization=10,
        max_leaf_nodes=15,
        max_features=0.3,
        early_stopping=False,
        categorical_features=[each.categories is not None for each in inputs],
        random_state=seed,
    ).fit(encode(inputs, fitting), fitting_fraud)

    # A sigmoid keeps the order of scores; isotonic steps would tie most of the queue.
    calibrating = encode(inputs, columns.iloc[split.calibration])
    everything = np.arange(len(calibrating))
    calibrated = CalibratedClassifierCV(
        FrozenEstimator(boosting), method="sigmoid", cv=[(everything, everything)]
    ).fit(calibrating, is_fraud[split.calibration])
    return Trained(Model(inputs, calibrated), split, left_out)


def ranking_quality(scores: Floats, is_fraud: Mask) -> dict[str, Any]:
    """Figures that need no threshold. Those that need both classes are None without them."""
    both = 0 < is_fraud.sum() < len(is_fraud)
    return {
        "average_precision": float(average_precision_score(is_fraud, scores)) if both else None,
        "roc_auc": float(roc_auc_score(is_fraud, scores)) if both else None,
        "brier_score": float(brier_score_loss(is_fraud, scores, pos_label=True)),
        "fraud_rate": float(is_fraud.mean()),
        "expected_frauds": float(scores.sum()),
    }


def _require_both_classes(is_fraud: Mask, split: Split) -> None:
    if is_fraud.all() or not is_fraud.any():
        only = "fraud" if is_fraud.any() else "legitimate"
        raise CannotTrain(
            f"all {len(is_fraud):,} labelled payments are {only}. "
            "A model needs examples of both classes, fraud and legitimate."
        )
    for part, where, least in (
        (split.fit, "the earliest 70% by time, which the model is fitted on,", MIN_TO_FIT),
        (split.calibration, "the 15% by time that the model is calibrated on", MIN_TO_CALIBRATE),
    ):
        for name, count in (
            ("fraud", is_fraud[part].sum()),
            ("legitimate", (~is_fraud[part]).sum()),
        ):
            if count < least:
                raise CannotTrain(
                    f"{where} has {count} labelled {name}, and needs at least {least}. "
                    "Import more labelled history."
                )


def _choose_inputs(
    columns: pd.DataFrame, is_fraud: Mask, occurred_at: pd.Series
) -> tuple[list[Input], dict[str, str]]:
    inputs, left_out = [], {}
    for name in columns:
        candidate = describe_input(name, columns[name])
        if name == HOUR and occurred_at.max() - occurred_at.min() < MIN_SPAN_FOR_HOUR:
            left_out[name] = "needs a week of history"
        elif name not in (AMOUNT, HOUR) and (
            reason := reason_to_leave_out(candidate, candidate.encode(columns[name]), is_fraud)
        ):
            left_out[name] = reason
        else:
            inputs.append(candidate)
    return inputs, left_out
