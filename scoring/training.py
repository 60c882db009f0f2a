"""Choosing, fitting and calibrating a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from scoring.arrays import Floats, Mask
from scoring.calibration import fit_sigmoid
from scoring.candidates import ISOLATION_FOREST, SHORTLIST, Candidate
from scoring.comparison import FitRows, Progress, Standing, compare, pick
from scoring.guard import choose_inputs
from scoring.inputs import encode
from scoring.model import Model
from scoring.splits import split_by_time

SEED = 7
MIN_FRAUDS = 50
MIN_TO_FIT, MIN_TO_CALIBRATE = 10, 2
# Bounds time and memory. Every fraud is kept, and calibration restores the real rate.
MOST_LEGITIMATE_TO_FIT = 200_000


@dataclass(frozen=True)
class Examples:
    """Rows (n,) in time order. Each legitimate one stands for `legitimate_weight` payments."""

    columns: pd.DataFrame
    is_fraud: Mask
    losses: Floats
    span: pd.Timedelta
    legitimate_weight: float = 1.0


@dataclass(frozen=True)
class Trained:
    model: Model
    method: str
    left_out: dict[str, str]
    standings: list[Standing] = field(default_factory=list)

    def calibrated(self, columns: pd.DataFrame, is_fraud: Mask) -> "Trained":
        sigmoid = fit_sigmoid(self.model.score(columns), is_fraud)
        return replace(self, model=replace(self.model, sigmoid=sigmoid))


def shortfall(is_fraud: Mask) -> str | None:
    """Why these labels (n,), in time order, cannot teach a model. None if they can."""
    frauds = int(is_fraud.sum())
    if len(is_fraud) and frauds in (0, len(is_fraud)):
        only = "fraud" if frauds else "legitimate"
        return f"all {len(is_fraud):,} usable labels are {only}, and one class teaches nothing"
    if frauds < MIN_FRAUDS:
        return f"there are {frauds} usable fraud labels, and {MIN_FRAUDS} are needed"
    split = split_by_time(len(is_fraud))
    for part, where, least in (
        (split.fit, "the earliest 70% by time, which a model is fitted on,", MIN_TO_FIT),
        (split.calibration, "the 15% by time that a model is calibrated on", MIN_TO_CALIBRATE),
    ):
        for name, count in (
            ("fraud", is_fraud[part].sum()),
            ("legitimate", (~is_fraud[part]).sum()),
        ):
            if count < least:
                return f"{where} has {count} labelled {name}, and needs {least}"
    return None


def fit_best(
    examples: Examples,
    *,
    progress: Progress,
    candidates: Sequence[Candidate] = SHORTLIST,
    overrides: Mapping[str, bool] | None = None,
    seed: int = SEED,
) -> Trained:
    """Compare the candidates within these rows, and fit the best on all of them, uncalibrated."""
    progress("Choosing inputs", 0, None)
    problem, left_out = _problem(examples, overrides or {})
    standings = compare(problem, candidates, seed=seed, progress=progress)
    best = pick(standings, favourite=candidates[0])
    progress(f"Fitting: {best.name}", 0, None)
    estimator = best.fit(problem.inputs, problem.matrix, problem.is_fraud, problem.losses, seed)
    return Trained(Model(problem.inputs, estimator, None), best.name, left_out, standings)


def fit_without_labels(
    examples: Examples, *, overrides: Mapping[str, bool] | None = None, seed: int = SEED
) -> Trained:
    """An isolation forest. Any known frauds serve only to spot a column that gives them away."""
    problem, left_out = _problem(examples, overrides or {})
    unlabelled = np.zeros(len(problem.matrix), bool)
    estimator = ISOLATION_FOREST.fit(
        problem.inputs, problem.matrix, unlabelled, problem.losses, seed
    )
    return Trained(Model(problem.inputs, estimator, None), ISOLATION_FOREST.name, left_out)


def _problem(examples: Examples, overrides: Mapping[str, bool]) -> tuple[FitRows, dict[str, str]]:
    inputs, left_out = choose_inputs(examples.columns, examples.is_fraud, examples.span, overrides)
    matrix = encode(inputs, examples.columns)
    problem = FitRows(
        inputs, matrix, examples.is_fraud, examples.losses, examples.legitimate_weight
    )
    return problem, left_out
