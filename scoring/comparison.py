"""Ranking candidates on folds that follow time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.model_selection import TimeSeriesSplit

from scoring.arrays import Floats, Ints, Mask
from scoring.candidates import ISOLATION_FOREST, Candidate, raw_scores
from scoring.inputs import Input
from scoring.splits import thin

FOLDS = 3
# SMOTE needs a fraud and its five neighbours.
MIN_TO_FIT_A_FOLD = 6
FOLD_LEGITIMATE_ROWS = 40_000
# Average precision on a few dozen frauds is noisy, so a smaller lead is no reason to switch.
CLEAR_LEAD = 0.02

# Told what is being done, how many steps are finished, and how many there are. It may raise.
Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class FitRows:
    """Fitting rows in time order. Each legitimate one stands for `legitimate_weight` payments."""

    inputs: list[Input]
    matrix: Floats
    is_fraud: Mask
    losses: Floats
    legitimate_weight: float = 1.0


@dataclass(frozen=True)
class Standing:
    candidate: Candidate
    by_fold: list[float]
    seconds: float

    @property
    def average_precision(self) -> float:
        return float(np.mean(self.by_fold))


def time_folds(is_fraud: Mask, seed: int) -> list[tuple[Ints, Ints]]:
    """Positions to fit on, and the later ones to validate on, for each fold with enough of both."""
    folds = []
    for earlier, later in TimeSeriesSplit(FOLDS).split(is_fraud):
        rarest = np.bincount(is_fraud[earlier], minlength=2).min()
        if rarest >= MIN_TO_FIT_A_FOLD and 0 < is_fraud[later].sum() < len(later):
            folds.append((earlier[thin(is_fraud[earlier], FOLD_LEGITIMATE_ROWS, seed)], later))
    return folds


def compare(
    problem: FitRows, candidates: Sequence[Candidate], *, seed: int, progress: Progress
) -> list[Standing]:
    """The candidates, best first. Empty if no fold has enough frauds."""
    folds = time_folds(problem.is_fraud, seed)
    weights = np.where(problem.is_fraud, 1, problem.legitimate_weight)
    standings = []
    for number, candidate in enumerate(candidates if folds else ()):
        started = time.monotonic()
        by_fold: list[float] = []
        for earlier, later in folds:
            done = number * len(folds) + len(by_fold)
            progress(f"Trying: {candidate.name}", done, len(candidates) * len(folds))
            rows = problem.matrix[earlier], problem.is_fraud[earlier], problem.losses[earlier]
            scores = raw_scores(candidate.fit(problem.inputs, *rows, seed), problem.matrix[later])
            quality = average_precision_score(
                problem.is_fraud[later], scores, sample_weight=weights[later]
            )
            by_fold.append(float(quality))
        standings.append(Standing(candidate, by_fold, time.monotonic() - started))
    return sorted(standings, key=lambda standing: -standing.average_precision)


def pick(standings: list[Standing], favourite: Candidate) -> Candidate:
    """The favourite, unless one that learns from labels leads it clearly, and in every fold."""
    to_beat = [each.by_fold for each in standings if each.candidate == favourite]
    for each in standings:
        leads = np.subtract(each.by_fold, to_beat[0])
        if each.candidate != ISOLATION_FOREST and leads.mean() > CLEAR_LEAD and leads.min() > 0:
            return each.candidate
    return favourite
