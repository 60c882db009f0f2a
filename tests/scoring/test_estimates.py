import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from benchmarks.coverage import SCENARIOS, simulate
from scoring.evaluation.intervals import gamma_interval
from scoring.evaluation.ranks import daily_top
from scoring.evaluation.spot_checks import draw_by_band
from scoring.evaluation.tallies import places_among

# For precision, precision at a tenth of the threshold, and recall: how many of six runs give a
# value, and the widest interval. With no mature day, recall's interval is little more than a floor.
EXPECTED = {
    "Queue cleared": [(6, 0.04), (6, 0.35), (0, 0.99)],
    "Queue cleared, 30% spot checks": [(6, 0.04), (6, 0.08), (0, 0.85)],
    "Small backlog": [(6, 0.13), (5, 0.35), (0, 0.99)],
    "Backlog": [(0, 0.6), (0, 0.8), (0, 0.995)],
    "Miscalibrated": [(6, 0.04), (6, 0.08), (0, 0.85)],
    "Late outcomes": [(6, 0.04), (6, 0.35), (6, 0.12)],
    "Late outcomes, never complete, 100% spot checks": [(6, 0.04), (6, 0.04), (0, 0.5)],
    "Late outcomes, backlog, miscalibrated": [(6, 0.3), (6, 0.08), (6, 0.1)],
    "Late outcomes, alerts expire": [(0, 0.4), (6, 0.35), (6, 0.35)],
}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each.name)
def test_intervals_hold_the_truth_and_values_do_not_flatter(scenario):
    runs = [simulate(scenario, seed) for seed in range(1000, 1006)]
    outcomes = [outcome for run in runs for outcome in run.values()]
    assert sum(not each.low <= truth <= each.high for each, truth in outcomes) <= 1

    for name, (values, widest) in zip(sorted(runs[0]), EXPECTED[scenario.name], strict=True):
        outcomes = [run[name] for run in runs]
        errors = [each.value - truth for each, truth in outcomes if each.value is not None]
        assert len(errors) == values, name
        assert -0.04 * values <= sum(errors) <= 0.02 * values, name
        assert max(each.high - each.low for each, _ in outcomes) < widest, name


def test_with_equal_weights_the_gamma_interval_is_the_exact_poisson_one():
    exact = chi2.ppf(0.025, 14) / 2, chi2.ppf(0.975, 16) / 2
    assert gamma_interval(70, 700, 10) == pytest.approx(np.multiply(exact, 10))


@pytest.mark.parametrize(("rows", "count"), [(3, 1), (7, 20), (40, 1), (40, 12)])
def test_each_row_is_drawn_as_often_as_its_recorded_probability(rows, count):
    random, scores = np.random.default_rng(0), np.arange(rows, dtype=float)
    draws = [draw_by_band(scores, count, random) for _ in range(3000)]

    assert {len(each.drawn) for each in draws} == {min(rows, count)}
    assert draws[0].probabilities.min() > 0
    times = np.bincount(np.concatenate([each.drawn for each in draws]), minlength=rows)
    assert times / len(draws) == pytest.approx(draws[0].probabilities, abs=0.035)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5))), st.integers(1, 4))
def test_each_days_top_is_its_highest_scores(rows, most):
    days, scores = np.array(rows, np.int64).reshape(-1, 2).T
    top, ranks = daily_top(days, scores.astype(float), most)
    for day in set(days):
        best = sorted(scores[days == day], reverse=True)[:most]
        its = days[top] == day
        assert (scores[top[its]].tolist(), ranks[its].tolist()) == (best, list(range(len(best))))


@given(st.sets(st.integers(0, 30)), st.lists(st.integers(-1, 31)))
def test_places_among_edges_are_those_of_a_search(edges, values):
    edges, values = np.array(sorted(edges), float), np.array(values, float)
    assert (places_among(edges, values) == np.searchsorted(edges, values, side="right")).all()
