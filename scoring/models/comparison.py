"""Ranking candidates on folds that follow time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoring.arrays import Floats, Ints, Mask
from scoring.features.inputs import Input
from scoring.models.candidates import ISOLATION_FOREST, Candidate, raw_scores
from scoring.models.splits import CALIBRATION, COMPARISON

# SMOTE needs a fraud and its five neighbours.
MIN_TO_FIT_A_FOLD = 6
# Average precision on a few dozen frauds is noisy, so a smaller lead is no reason to switch.
CLEAR_LEAD = 0.02
RESAMPLES = 200
# Two fits of one model can differ by this much, and a bootstrap over payments cannot see that.
REFIT_NOISE = 0.03

# Told what is being done, how many steps are finished, and how many there are. It may raise.
Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class FitRows:
    """Encoded rows (n,) in time order, and their `time_folds`."""

    inputs: list[Input]
    matrix: Floats
    is_fraud: Mask
    losses: Floats
    weights: Floats
    folds: Ints

    def rows_of(self, fold: int) -> slice:
        return slice(*self.folds.searchsorted([fold, fold + 1]))

    def fit(self, candidate: Candidate, seed: int, *, before: int | None = None) -> Any:
        """On the rows before a fold, or on all."""
        rows = slice(None if before is None else self.rows_of(before).start)
        is_fraud, weights = self.is_fraud[rows], self.weights[rows]
        # The newest frauds weigh 1 wherever the rows end, so every fit is penalised alike.
        weights = weights / weights[is_fraud if is_fraud.any() else slice(None)].max()
        return candidate.fit(
            self.inputs, self.matrix[rows], is_fraud, self.losses[rows], weights, seed
        )


@dataclass(frozen=True)
class CandidateResult:
    candidate: Candidate
    by_fold: list[float]
    seconds: float
    # Its raw scores in those folds, and the fit that scored the last of them.
    scores: Floats
    last_fit: Any

    @property
    def average_precision(self) -> float:
        return float(np.mean(self.by_fold))


class PairedDifference(NamedTuple):
    """Two rankings' average precision on the same rows, and the 95% interval of the difference."""

    ours: float
    theirs: float
    low: float
    high: float

    @property
    def gap(self) -> str:
        """Only the gap is shown: where verdicts outweigh silence, both figures run high."""
        size = f"{abs(self.ours - self.theirs):.2f}"
        way = "higher" if self.ours > self.theirs else "lower"
        return "the same" if size == "0.00" else f"{size} {way}"

    @property
    def is_better(self) -> bool:
        return self.low > 0 and self.ours > self.theirs + REFIT_NOISE

    @property
    def is_worse(self) -> bool:
        return self.high < 0 and self.ours < self.theirs - REFIT_NOISE


def compared_folds(problem: FitRows) -> list[int]:
    """Never the test fold, whose figures must not have helped to choose."""
    earlier, own = (problem.is_fraud[problem.rows_of(each)] for each in (0, COMPARISON))
    has_enough = np.bincount(earlier, minlength=2).min() >= MIN_TO_FIT_A_FOLD
    return [COMPARISON, CALIBRATION] if has_enough and 0 < own.sum() < len(own) else [CALIBRATION]


def compare(
    problem: FitRows, candidates: Sequence[Candidate], *, seed: int, progress: Progress
) -> list[CandidateResult]:
    """The candidates, best first."""
    from sklearn.metrics import average_precision_score

    folds, leaderboard = compared_folds(problem), []
    for number, candidate in enumerate(candidates):
        started = time.monotonic()
        by_fold: list[float] = []
        scores = []
        for fold in folds:
            done = number * len(folds) + len(by_fold)
            progress(f"Trying: {candidate.name}", done, len(candidates) * len(folds))
            fitted, rows = problem.fit(candidate, seed, before=fold), problem.rows_of(fold)
            scores.append(raw_scores(fitted, problem.matrix[rows]))
            quality = average_precision_score(
                problem.is_fraud[rows], scores[-1], sample_weight=problem.weights[rows]
            )
            by_fold.append(float(quality))
        seconds = time.monotonic() - started
        leaderboard.append(
            CandidateResult(candidate, by_fold, seconds, np.concatenate(scores), fitted)
        )
    return sorted(leaderboard, key=lambda result: -result.average_precision)


def pick(
    problem: FitRows, leaderboard: list[CandidateResult], favourite: Candidate, seed: int
) -> CandidateResult:
    """The favourite, unless one that learns from labels leads it in each fold and beyond chance."""
    to_beat = next(each for each in leaderboard if each.candidate == favourite)
    rows = np.isin(problem.folds, compared_folds(problem))
    for each in leaderboard:
        leads = np.subtract(each.by_fold, to_beat.by_fold)
        if each.candidate != ISOLATION_FOREST and leads.mean() > CLEAR_LEAD and leads.min() > 0:
            truth = problem.is_fraud[rows], problem.weights[rows]
            if paired_difference(each.scores, to_beat.scores, *truth, seed).low > 0:
                return each
    return to_beat


def paired_difference(
    ours: Floats, theirs: Floats, is_fraud: Mask, weights: Floats, seed: int
) -> PairedDifference:
    """A paired bootstrap over rows (n,), which must hold some fraud."""
    first, second = (_average_precision_of(each, is_fraud) for each in (ours, theirs))
    random = np.random.default_rng(seed)
    draws = (weights * random.exponential(size=len(weights)) for _ in range(RESAMPLES))
    low, high = np.quantile([first(each) - second(each) for each in draws], [0.025, 0.975])
    return PairedDifference(first(weights), second(weights), float(low), float(high))


def _average_precision_of(scores: Floats, is_fraud: Mask) -> Callable[[Floats], float]:
    """A function of the rows' weights. scikit-learn's would sort again for every draw."""
    levels = np.unique(-scores[is_fraud])
    places = levels.searchsorted(-scores)

    def measure(weights: Floats) -> float:
        found = np.bincount(places[is_fraud], weights[is_fraud])
        flagged = np.bincount(places, weights)[: len(levels)].cumsum()
        return float(found @ (found.cumsum() / flagged) / found.sum())

    return measure
