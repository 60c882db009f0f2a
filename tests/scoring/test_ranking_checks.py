import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from scoring.evaluation.ranking_checks import ranking_of


def rankings(frauds, shift):
    random, is_fraud = np.random.default_rng(0), np.arange(1000) < frauds
    return [ranking_of(random.normal(shift * is_fraud), is_fraud) for _ in range(400)]


def test_the_auc_is_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    is_fraud = random.random(500) < 0.1
    scores = random.normal(is_fraud).round()
    assert ranking_of(scores, is_fraud).auc == pytest.approx(roc_auc_score(is_fraud, scores))


@pytest.mark.parametrize("frauds", [15, 30, 300])
def test_random_scores_seldom_pass_and_honest_ones_nearly_always_do(frauds):
    assert np.mean([each.beats_chance for each in rankings(frauds, 0)]) < 0.02
    # A true AUC of 0.84.
    assert np.mean([each.beats_chance for each in rankings(frauds, 1.4)]) > 0.98


def test_a_model_that_finds_one_kind_of_fraud_passes_whatever_its_auc():
    is_fraud = np.arange(5000) < 100
    scores = np.random.default_rng(0).random(5000)
    scores[:8] = 2
    ranking = ranking_of(scores, is_fraud)
    assert ranking.beats_chance and not ranking.is_surely_useless


def test_a_few_frauds_prove_nothing_against_a_ranking():
    assert ranking_of(np.zeros(100), np.arange(100) < 4) is None
    assert not ranking_of(np.zeros(100), np.arange(100) < 10).is_surely_useless
    assert ranking_of(np.zeros(1000), np.arange(1000) < 100).is_surely_useless
