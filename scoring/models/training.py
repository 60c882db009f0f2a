"""Choosing, backtesting, calibrating and fitting a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from scoring.arrays import Floats, Ints, Mask
from scoring.evaluation.delays import given_silence
from scoring.features.inputs import encode
from scoring.features.selection import choose_inputs
from scoring.models.calibration import Sigmoid, fit_sigmoid
from scoring.models.candidates import (
    ISOLATION_FOREST,
    SHORTLIST,
    Candidate,
    import_estimators,
    raw_scores,
)
from scoring.models.comparison import CandidateResult, FitRows, Progress, compare, pick
from scoring.models.model import Model
from scoring.models.splits import CALIBRATION, TEST, time_folds
from scoring.models.weights import priority_sample, recency

SEED = 7
MIN_FRAUDS = 50
MIN_TO_FIT, MIN_TO_CALIBRATE = 10, 2
# These bound time and memory: rows, and rows times columns. Frauds and verdicts come on top.
MOST_TO_FIT, MOST_VALUES_TO_FIT, FEWEST_TO_THIN_TO = 200_000, 6_400_000, 20_000


@dataclass(frozen=True)
class Labels:
    """Payments (n,) in time order, with their times in days.

    `reported` is the probability that a fraud on each would be known by now: 1 after a verdict,
    less while a chargeback may still come, and 0 for one that is to be left out. `belief` is the
    probability that its label is right.
    """

    days: Floats
    is_fraud: Mask
    reported: Floats
    is_reviewed: Mask
    belief: Floats | float = 1.0
    # How many payments each stands for, if these are a sample.
    counts: Floats | float = 1.0

    @property
    def known(self) -> Floats:
        """How much is known of each."""
        return np.where(self.is_fraud, 1, self.reported)

    @property
    def recency(self) -> Floats:
        return recency(self.days, self.is_fraud)

    @property
    def folds(self) -> Ints:
        return time_folds(self.is_fraud, self.known * self.recency * self.counts)

    def sample(self, columns: int, seed: int = SEED) -> tuple[Ints, Floats]:
        """The positions to fit on, and their weights."""
        most = np.clip(MOST_VALUES_TO_FIT // columns, FEWEST_TO_THIN_TO, MOST_TO_FIT)
        usable, recent = np.flatnonzero(self.known), self.recency * self.counts
        is_kept = (self.is_fraud | self.is_reviewed)[usable]
        drawn, stands_for = priority_sample(recent[usable], is_kept, int(most), seed)
        return usable[drawn], stands_for * (self.known * self.belief * recent)[usable[drawn]]


@dataclass(frozen=True)
class Examples:
    """A sample of `labels`: its `rows`, and then what each of those has."""

    labels: Labels
    rows: Ints
    weights: Floats
    folds: Ints
    columns: pd.DataFrame
    losses: Floats


@dataclass(frozen=True)
class TrainingResult:
    model: Model
    method: str
    left_out: dict[str, str]
    # For the calibration and the test fold, the same kind of model fitted on earlier rows alone.
    backtests: dict[int, Model]
    leaderboard: list[CandidateResult] = field(default_factory=list)
    # Fitted without the test fold, so that the fold can judge calibration too.
    sigmoid_before_test: Sigmoid | None = None


def shortfall(labels: Labels) -> str | None:
    """Why these labels cannot teach a model. None if they can."""
    is_usable = labels.known > 0
    frauds = int(labels.is_fraud.sum())
    if frauds and frauds == is_usable.sum():
        return f"all {frauds:,} labels are fraud, and one class teaches nothing"
    if frauds < MIN_FRAUDS:
        return f"{frauds} frauds are known, and {MIN_FRAUDS} are needed"
    folds = labels.folds
    for rows, where, least in (
        (folds < CALIBRATION, "the earlier payments, which a first fit learns from,", MIN_TO_FIT),
        (folds == CALIBRATION, "the later payments, which calibrate it,", MIN_TO_CALIBRATE),
    ):
        for name, count in (
            ("fraud", (rows & labels.is_fraud).sum()),
            ("legitimate", (rows & is_usable & ~labels.is_fraud).sum()),
        ):
            if count < least:
                return f"{where} have {count} labelled {name}, and need {least}"
    return None


def fit_best(
    examples: Examples,
    *,
    progress: Progress,
    candidates: Sequence[Candidate] = SHORTLIST,
    overrides: Mapping[str, bool] | None = None,
    seed: int = SEED,
) -> TrainingResult:
    """Choose a candidate and calibrate it out of time, then fit it on every row."""
    progress("Choosing inputs", 0, None)
    problem, left_out = _problem(examples, overrides or {})
    import_estimators()
    # OpenMP's threads spin while they wait for each other, which on busy cores all but stops them.
    with threadpool_limits(1):
        best, leaderboard, fits = candidates[0], [], {}
        if len(candidates) > 1:
            leaderboard = compare(problem, candidates, seed=seed, progress=progress)
            winner = pick(problem, leaderboard, best, seed)
            best, fits[CALIBRATION] = winner.candidate, winner.last_fit
        raw, sigmoids, corrected = np.empty(0), [], problem
        for fold in (CALIBRATION, TEST):
            progress(f"Backtesting: {best.name}", 0, None)
            if fold not in fits:
                fits[fold] = corrected.fit(best, seed, before=fold)
            raw = np.append(raw, raw_scores(fits[fold], problem.matrix[problem.rows_of(fold)]))
            sigmoid, weights = _calibrate(examples, raw)
            sigmoids.append(sigmoid)
            corrected = replace(problem, weights=weights)
        progress(f"Fitting: {best.name}", 0, None)
        estimator = corrected.fit(best, seed)
    backtests = {fold: Model(problem.inputs, each, sigmoid) for fold, each in fits.items()}
    model = Model(problem.inputs, estimator, sigmoid)
    return TrainingResult(model, best.name, left_out, backtests, leaderboard, sigmoids[0])


def _calibrate(examples: Examples, raw: Floats) -> tuple[Sigmoid, Floats]:
    """From the scores of the calibration fold on: a sigmoid, and weights for the next fit.

    A silent payment that looks like fraud may well be one that is not reported yet. Counted as
    legitimate like the rest, such payments would teach that recent fraud is less sure.
    """
    start = int(examples.folds.searchsorted(CALIBRATION))
    rows, labels = slice(start, start + len(raw)), examples.labels
    places = examples.rows[rows]
    is_fraud = labels.is_fraud[places]
    known = labels.known[places]
    reported = labels.reported[places]
    weights = examples.weights.copy()
    sigmoid = fit_sigmoid(raw, is_fraud, weights[rows] / known, reported, examples.folds[rows])
    probabilities = sigmoid.probabilities(raw)
    weights[rows] *= np.where(is_fraud, 1, 1 - given_silence(probabilities, reported))
    return sigmoid, weights


def fit_without_labels(
    examples: Examples, *, overrides: Mapping[str, bool] | None = None, seed: int = SEED
) -> TrainingResult:
    """An isolation forest, fitted on the earlier rows alone.

    Any known frauds serve only to spot a column that gives them away.
    """
    problem, left_out = _problem(examples, overrides or {})
    problem = replace(problem, is_fraud=np.zeros(len(problem.matrix), bool))
    model = Model(problem.inputs, problem.fit(ISOLATION_FOREST, seed, before=CALIBRATION), None)
    return TrainingResult(model, ISOLATION_FOREST.name, left_out, {CALIBRATION: model, TEST: model})


def _problem(examples: Examples, overrides: Mapping[str, bool]) -> tuple[FitRows, dict[str, str]]:
    labels, rows = examples.labels, examples.rows
    is_fraud, span = labels.is_fraud[rows], pd.Timedelta(days=np.ptp(labels.days[rows]))
    inputs, left_out = choose_inputs(
        examples.columns, is_fraud, span, overrides, is_reviewed=labels.is_reviewed[rows]
    )
    matrix, folds = encode(inputs, examples.columns), examples.folds
    return FitRows(inputs, matrix, is_fraud, examples.losses, examples.weights, folds), left_out
