import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from reviewqueue.progress import silent
from scoring import comparison
from scoring.calibration import fit_sigmoid
from scoring.candidates import (
    BLEND,
    BOOSTING,
    EVERY_CANDIDATE,
    ISOLATION_FOREST,
    LOGISTIC,
    Candidate,
    Recipe,
    raw_scores,
)
from scoring.comparison import FitRows, Standing, compare, pick
from scoring.evaluation import ranking_quality
from scoring.focal import FocalLogistic
from scoring.inputs import Input
from scoring.trees import LeafTables, forest_votes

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
    return FitRows(INPUTS, matrix, is_fraud, random.lognormal(size=rows))


@pytest.mark.parametrize("candidate", EVERY_CANDIDATE, ids=lambda each: each.name)
def test_every_candidate_learns_from_columns_as_they_come(candidate):
    data, early, late = problem(), slice(700), slice(700, None)
    fitted = candidate.fit(INPUTS, data.matrix[early], data.is_fraud[early], data.losses[early], 0)
    precision = average_precision_score(data.is_fraud[late], raw_scores(fitted, data.matrix[late]))
    assert precision > (0.08 if candidate == ISOLATION_FOREST else 0.8)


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

    spied = Candidate("spied", lambda recipe: [*candidate.steps(recipe)[:-1], Spy()])
    compare(data, [spied], seed=0, progress=silent)

    folds = comparison.time_folds(data.is_fraud, 0)
    assert len(folds) == len(fits) == len(validations) == 3
    for (earlier, later), fitted_on, validated_on in zip(folds, fits, validations, strict=True):
        assert earlier.max() < later.min()
        assert fitted_on.mean() > 1.2 * data.is_fraud[earlier].mean()
        # Exactly the later rows, scaled by what was learned from the earlier ones alone.
        signal = data.matrix[:, 0]
        expected = (signal[later] - signal[earlier].mean()) / signal[earlier].std()
        assert validated_on[:, 0] == pytest.approx(expected)


def test_a_comparison_reports_progress_and_stops_when_told():
    stages = []

    def progress(stage, done, total):
        stages.append((done, total))
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(problem(), [LOGISTIC, LOGISTIC], seed=0, progress=progress)
    assert stages == [(done, 6) for done in range(5)]


@pytest.mark.parametrize(
    ("rival", "by_fold", "wins"),
    [
        (BOOSTING, [0.55, 0.55], True),
        (BOOSTING, [0.51, 0.51], False),
        (BOOSTING, [0.9, 0.45], False),
        (ISOLATION_FOREST, [0.9, 0.9], False),
    ],
)
def test_the_default_gives_way_only_to_a_clear_and_steady_lead(rival, by_fold, wins):
    standings = [Standing(rival, by_fold, 0), Standing(BLEND, [0.5, 0.5], 0)]
    assert pick(standings, BLEND) == (rival if wins else BLEND)


def test_focal_loss_is_log_loss_until_it_is_told_to_focus():
    data = problem()
    matrix = data.matrix[:, :1]
    plain = LogisticRegression(tol=1e-8).fit(matrix, data.is_fraud).predict_proba(matrix)
    assert FocalLogistic(0).fit(matrix, data.is_fraud).predict_proba(matrix) == pytest.approx(
        plain, abs=1e-3
    )
    focused = FocalLogistic(2).fit(matrix, data.is_fraud).predict_proba(matrix)
    assert np.median(focused[:, 1]) > 10 * np.median(plain[:, 1])


def test_calibration_undoes_inflation_and_never_turns_the_order_over():
    random = np.random.default_rng(0)
    chances = random.beta(0.1, 10, 50_000)
    is_fraud, inflated = random.random(50_000) < chances, 50 * chances / (1 + 49 * chances)
    assert fit_sigmoid(inflated, is_fraud).chances(inflated) == pytest.approx(chances, abs=0.04)
    assert fit_sigmoid(1 - inflated, is_fraud).slope > 0


def test_the_interval_for_average_precision_holds_the_truth():
    random = np.random.default_rng(0)

    def draw(rows):
        is_fraud = random.random(rows) < 0.02
        return random.normal(2.5 * is_fraud), is_fraud

    scores, is_fraud = draw(1_000_000)
    truth = average_precision_score(is_fraud, scores)
    intervals = [
        ranking_quality(*draw(2000), are_chances=False, seed=seed)["average_precision_interval"]
        for seed in range(200)
    ]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.9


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
    boosting = Recipe(is_category, 0, 0, 7).boosting().set_params(max_iter=40)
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
