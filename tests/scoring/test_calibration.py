import numpy as np
import pytest

from scoring.models.calibration import fit_sigmoid

ROWS = 40_000
ONES, FOLDS = np.ones(ROWS), np.arange(ROWS) * 2 // ROWS


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def truth(random):
    """Probabilities, the frauds, and scores that are fifty times too high in odds."""
    probabilities = random.beta(0.03, 2, ROWS).clip(1e-6)
    return (
        probabilities,
        random.random(ROWS) < probabilities,
        50 * probabilities / (1 + 49 * probabilities),
    )


def test_it_undoes_inflation_on_a_weighted_sample_and_never_turns_the_order_over(truth, random):
    probabilities, is_fraud, raw = truth
    kept, weights = is_fraud | (random.random(ROWS) < 0.2), np.where(is_fraud, 1, 5)
    sigmoid = fit_sigmoid(*(each[kept] for each in (raw, is_fraud, weights, ONES, FOLDS)))
    assert sigmoid.probabilities(raw) == pytest.approx(probabilities, abs=0.05)
    useless = fit_sigmoid(1 - raw, is_fraud, ONES, ONES, FOLDS)
    assert useless.slope > 0
    assert useless.probabilities(1 - raw).mean() == pytest.approx(is_fraud.mean(), rel=0.1)


def test_frauds_that_are_not_reported_yet_do_not_pull_scores_down(truth, random):
    probabilities, is_fraud, raw = truth
    reported = np.linspace(0.7, 0.1, ROWS)
    sigmoid = fit_sigmoid(raw, is_fraud & (random.random(ROWS) < reported), ONES, reported, FOLDS)
    assert sigmoid.probabilities(raw).sum() == pytest.approx(probabilities.sum(), rel=0.12)


def test_verdicts_that_went_where_the_fraud_was_do_not_push_scores_up(truth, random):
    probabilities, is_fraud, raw = truth
    is_reviewed = random.random(ROWS) < np.where(is_fraud, 0.6, 0.01)
    reported = np.where(is_reviewed, 1, 0.2)
    sigmoid = fit_sigmoid(raw, is_fraud & (random.random(ROWS) < reported), ONES, reported, FOLDS)
    assert sigmoid.probabilities(raw).sum() == pytest.approx(probabilities.sum(), rel=0.2)


def test_a_new_fraud_in_one_fold_does_not_raise_every_score(truth, random):
    probabilities, is_fraud, raw = truth
    attack = (FOLDS == 1) & (random.random(ROWS) < 0.02)
    sigmoid = fit_sigmoid(raw, is_fraud | attack, ONES, ONES, FOLDS)
    assert sigmoid.probabilities(raw).sum() == pytest.approx(probabilities.sum(), rel=0.12)
