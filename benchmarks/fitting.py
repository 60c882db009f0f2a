"""The product's training, on fully labelled rows that are not stored."""

import numpy as np
import pandas as pd

from reviewqueue.progress import silent
from scoring.arrays import Floats, Mask
from scoring.features.columns import AMOUNT
from scoring.models.training import Examples, Labels, TrainingResult, fit_best

FRAUD_FEE = 15


def all_known(days: Floats, is_fraud: Mask) -> Labels:
    return Labels(days, is_fraud, np.ones(len(days)), np.zeros(len(days), bool))


def fit_as_the_product_does(columns: pd.DataFrame, labels: Labels) -> TrainingResult:
    rows, weights = labels.sample(columns.shape[1])
    kept = columns.iloc[rows]
    losses = kept[AMOUNT].to_numpy() + FRAUD_FEE
    examples = Examples(labels, rows, weights, labels.folds[rows], kept, losses)
    return fit_best(examples, progress=silent)
