"""Believing fraud verdicts."""

import numpy as np
import pytest

from scoring.models.verdicts import probability_right


def reviews(error_rate, odds_ratio=1):
    """Twenty weeks of alerts and checks whose scores are true probabilities."""
    random = np.random.default_rng(0)
    scores = random.choice([0.001, 0.03, 0.1, 0.9], 3000)
    is_fraud = random.random(3000) / odds_ratio < scores / (1 + (odds_ratio - 1) * scores)
    said_fraud = is_fraud ^ (random.random(3000) < error_rate)
    return scores, is_fraud, said_fraud, np.arange(3000) // 150


@pytest.mark.parametrize("error_rate", [0, 0.02, 0.05, 0.1])
def test_the_doubt_adds_up_to_the_teams_own_mistakes(error_rate):
    scores, is_fraud, said_fraud, weeks = reviews(error_rate)
    doubted = (1 - probability_right(scores, said_fraud, weeks))[said_fraud].sum()
    assert doubted == pytest.approx((said_fraud & ~is_fraud).sum(), rel=0.3, abs=6)


def test_a_week_with_a_new_fraud_is_believed_though_its_scores_were_low():
    scores, _, said_fraud, weeks = reviews(0.05)
    is_new = (weeks == 19) & (scores == 0.001)
    right = probability_right(scores, said_fraud | is_new, weeks)
    assert right[is_new].min() > 0.8
    assert np.median(right[said_fraud & (scores == 0.001) & (weeks < 19)]) < 0.2


def test_scores_that_run_low_are_not_blamed_on_a_faultless_team():
    scores, _, said_fraud, weeks = reviews(0, odds_ratio=2)
    assert probability_right(scores, said_fraud, weeks)[said_fraud].mean() > 0.98


def test_no_reviews_give_no_answers():
    assert not len(probability_right(np.empty(0), np.empty(0, bool), np.empty(0, int)))
