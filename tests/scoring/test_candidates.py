from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from reviewqueue.progress import silent
from scoring.features.inputs import Input
from scoring.models import comparison
from scoring.models.candidates import (
    BLEND,
    BOOSTING,
    EVERY_CANDIDATE,
    ISOLATION_FOREST,
    LOGISTIC,
    Candidate,
    raw_scores,
)
from scoring.models.comparison import CandidateResult, FitRows, compare, paired_difference, pick
from scoring.models.diagnostics import ranking_quality
from scoring.models.focal import FocalLogistic
from scoring.models.model import Model, dump, load
from scoring.models.pipelines import PipelineConfig
from scoring.models.splits import CALIBRATION, TEST, time_folds
from scoring.models.trees import LeafTables, forest_votes

INPUTS = [Input("signal"), Input("gappy"), Input("kind", ("a", "b")), Input("late")]


def problem(rows=1500, seed=0):
    """It has gaps, a category, and a column that is empty in its first half."""
    random = np.random.default_rng(seed)
    is_fraud = random.random(rows) < 0.04
    matrix = np.column_stack(
        [
            random.normal(4 * is_fraud),
            np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows)),
            random.choice([0, 1, 2, np.nan], rows),
            np.where(np.arange(rows) < rows / 2, np.nan, random.normal(size=rows)),
        ]
    )
    weights = np.ones(rows)
    folds = time_folds(is_fraud, weights)
    return FitRows(INPUTS, matrix, is_fraud, random.lognormal(size=rows), weights, folds)


@pytest.mark.parametrize("candidate", EVERY_CANDIDATE, ids=lambda each: each.name)
def test_every_candidate_learns_from_columns_as_they_come(candidate):
    data = replace(problem(), weights=np.linspace(0.2, 1, 1500), folds=np.arange(1500) // 700)
    fitted, late = data.fit(candidate, 0, before=1), slice(700, None)
    precision = average_precision_score(data.is_fraud[late], raw_scores(fitted, data.matrix[late]))
    assert precision > (0.08 if candidate == ISOLATION_FOREST else 0.8)
    assert load(dump(Model(INPUTS, fitted, None))).inputs[2].categories == ("a", "b")


RESAMPLING = [
    each
    for each in EVERY_CANDIDATE
    if any(word in each.name for word in ("sampled", "SMOTE", "ROSE"))
]


@pytest.mark.parametrize("candidate", RESAMPLING, ids=lambda each: each.name)
def test_no_resampled_row_reaches_a_validation_fold(candidate):
    """A spy takes the place of the final model, behind the real scaler and samplers."""
    data, fits, validations = problem(), [], []

    class Spy(LogisticRegression):
        def fit(self, matrix, is_fraud):
            fits.append(is_fraud)
            return super().fit(matrix, is_fraud)

        def predict_proba(self, matrix):
            validations.append(matrix)
            return super().predict_proba(matrix)

    spied = Candidate("spied", lambda config: [*candidate.steps(config)[:-1], Spy()])
    compare(data, [spied], seed=0, progress=silent)

    folds = comparison.compared_folds(data)
    assert len(folds) == len(fits) == len(validations) == 2 and TEST not in folds
    for fold, fitted_on, validated_on in zip(folds, fits, validations, strict=True):
        earlier, later = data.folds < fold, data.folds == fold
        assert fitted_on.mean() > 1.2 * data.is_fraud[earlier].mean()
        # Exactly the later rows, scaled by what was learned from the earlier ones alone.
        signal = data.matrix[:, 0]
        expected = (signal[later] - signal[earlier].mean()) / signal[earlier].std()
        assert validated_on[:, 0] == pytest.approx(expected)


def test_a_comparison_reports_progress_and_stops_when_told():
    stages = []

    def progress(stage, done, total):
        stages.append((done, total))
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(problem(), [LOGISTIC, LOGISTIC], seed=0, progress=progress)
    assert stages == [(done, 4) for done in range(3)]


@pytest.mark.parametrize(
    "candidate", [BLEND, BOOSTING, LOGISTIC, *RESAMPLING[:2]], ids=lambda each: each.name
)
def test_a_payment_of_which_little_is_known_counts_for_little(candidate):
    """The frauds have copies that nothing has been heard of yet."""
    data = problem()
    copies = np.repeat(np.flatnonzero(data.is_fraud), 5)
    matrix = np.vstack([data.matrix, data.matrix[copies]])
    is_fraud = np.append(data.is_fraud, np.zeros(len(copies), bool))

    def mean_score(weight):
        weights = np.append(data.weights, np.full(len(copies), weight))
        fitted = candidate.fit(INPUTS, matrix, is_fraud, weights, weights, 0)
        return raw_scores(fitted, data.matrix[data.is_fraud]).mean()

    assert mean_score(0.02) > mean_score(1) + 0.15


@pytest.mark.parametrize(
    ("rival", "by_fold", "signal", "wins"),
    [
        (BOOSTING, [0.55, 0.55], 4, True),
        (BOOSTING, [0.55, 0.55], 1.05, False),
        (BOOSTING, [0.51, 0.51], 4, False),
        (BOOSTING, [0.9, 0.45], 4, False),
        (ISOLATION_FOREST, [0.9, 0.9], 4, False),
    ],
)
def test_the_default_gives_way_only_to_a_clear_and_steady_lead(rival, by_fold, signal, wins):
    data, random = problem(), np.random.default_rng(1)
    is_fraud = data.is_fraud[np.isin(data.folds, [1, CALIBRATION])]
    leaderboard = [
        CandidateResult(rival, by_fold, 0, random.normal(signal * is_fraud), None),
        CandidateResult(BLEND, [0.5, 0.5], 0, random.normal(1.0 * is_fraud), None),
    ]
    assert pick(data, leaderboard, BLEND, 0).candidate == (rival if wins else BLEND)


def test_a_lead_is_in_scikit_learns_average_precision_and_is_seldom_luck():
    random = np.random.default_rng(0)
    is_fraud, weights = random.random(1000) < 0.08, random.uniform(0.1, 1, 1000)
    pairs = [random.normal(2 * is_fraud, size=(2, 1000)).round(1) for _ in range(40)]
    leads = [paired_difference(ours, theirs, is_fraud, weights, 0) for ours, theirs in pairs]
    expected = average_precision_score(is_fraud, pairs[0][0], sample_weight=weights)
    assert leads[0].ours == pytest.approx(expected)
    assert sum(each.low <= 0 <= each.high for each in leads) >= 35
    assert max(each.high - each.low for each in leads) < 0.4


def test_focal_loss_is_log_loss_until_it_is_told_to_focus():
    data = problem()
    matrix = data.matrix[:, :1]
    plain = LogisticRegression(tol=1e-8).fit(matrix, data.is_fraud).predict_proba(matrix)
    assert FocalLogistic(0).fit(matrix, data.is_fraud).predict_proba(matrix) == pytest.approx(
        plain, abs=1e-3
    )
    focused = FocalLogistic(2).fit(matrix, data.is_fraud).predict_proba(matrix)
    assert np.median(focused[:, 1]) > 10 * np.median(plain[:, 1])


@pytest.mark.parametrize("reported", [1, 0.4])
def test_the_interval_for_average_precision_holds_the_truth(reported):
    random = np.random.default_rng(0)

    def draw(rows):
        is_fraud = random.random(rows) < 0.02
        return random.normal(2.5 * is_fraud), is_fraud

    def interval(seed):
        scores, is_fraud = draw(4000)
        frauds = is_fraud * (random.random(4000) < reported) / reported
        return ranking_quality(scores, frauds, seed=seed)["average_precision_interval"]

    scores, is_fraud = draw(500_000)
    truth = average_precision_score(is_fraud, scores)
    assert ranking_quality(scores[:9000], is_fraud[:9000] * 1.0, seed=0)[
        "average_precision"
    ] == pytest.approx(average_precision_score(is_fraud[:9000], scores[:9000]))
    intervals = np.array([interval(seed) for seed in range(150)])
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) >= 0.9
    assert np.median(np.diff(intervals)) < 0.25 / reported


@pytest.mark.parametrize("is_category", [[False] * 4, [False, True, False, True]])
def test_the_quick_trees_give_scikit_learns_own_scores(is_category):
    random = np.random.default_rng(0)

    def rows(count, codes):
        matrix = random.normal(size=(count, 4)).round(1)
        matrix[:, 1::2] = random.choice(codes, (count, 2))
        matrix[:, :2][random.random((count, 2)) < 0.2] = np.nan
        return matrix

    matrix = rows(3000, np.arange(0, 80, 2))
    signal = (
        np.nan_to_num(matrix[:, 0], nan=2)
        + matrix[:, 2]
        + (matrix[:, 1] % 6 == 0)
        + (matrix[:, 3] % 10 == 4)
    )
    is_fraud = signal + random.normal(size=3000) > 2
    boosting = PipelineConfig(is_category, 0, 0, 7).boosting().set_params(max_iter=40)
    # The second has met fewer categories.
    few = matrix[:, 3] < 50
    models = clone(boosting).fit(matrix, is_fraud), clone(boosting).fit(matrix[few], is_fraud[few])
    forest = ExtraTreesClassifier(5, min_samples_leaf=3).fit(np.nan_to_num(matrix), is_fraud)

    unseen = rows(1000, [*range(-1, 90), np.nan])
    unseen[:40, 0] = [
        tree.nodes[0]["num_threshold"].clip(max=1e15) for (tree,) in models[0]._predictors
    ]
    tables = LeafTables(*models)
    for some in (unseen[:50], unseen, np.tile(unseen, (17, 1))):
        expected = sum(each.decision_function(some) for each in models)
        np.testing.assert_allclose(tables.log_odds(some), expected, rtol=0, atol=1e-12)
    filled = np.nan_to_num(unseen)
    np.testing.assert_allclose(forest_votes(forest, filled), forest.predict_proba(filled)[:, 1])
