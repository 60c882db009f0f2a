import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from benchmarks.coverage import SCENARIOS, figures_on, posterior_on, simulate
from scoring.evaluation.estimates import NEEDS_CHARGEBACKS, NEEDS_VERDICTS, Figures, Part
from scoring.evaluation.intervals import gamma_interval
from scoring.evaluation.posterior import Total
from scoring.evaluation.ranks import daily_top
from scoring.evaluation.spot_checks import draw_by_band

HARDEST = [
    "A third stay on hold",
    "Backlog, and scores far too low",
    "Backlog, and scores that are only ranks",
    "Chargebacks slow from 25 days to 45",
]


@pytest.mark.parametrize(
    "scenario", [each for each in SCENARIOS if each.name in HARDEST], ids=HARDEST
)
def test_intervals_hold_the_truth_and_values_do_not_flatter(scenario):
    shops = [simulate(scenario, seed) for seed in range(1000, 1004)]
    runs = [figures_on(day, shop, scenario) for shop in shops for day in (56, 91, 126)]
    for name, widest, flattery in (("precision", 0.13, 0.03), ("recall", 0.33, 0.06)):
        low, value, high, truth = np.array(
            [(e.low, e.value, e.high, t) for e, t in (run[name] for run in runs)], float
        ).T
        assert ((low <= truth) & (truth <= high)).sum() >= 10, name
        assert np.median(high - low) < widest, name
        assert np.mean(value - truth) < flattery, name


def test_one_wrong_verdict_on_a_spot_check_hardly_moves_recall():
    scenario = SCENARIOS[1]
    shop = simulate(scenario, 1000)
    before, _ = figures_on(126, shop, scenario)["recall"]
    safest = shop[(shop["paid"] > 120) & ~shop["is_fraud"]]["score"].idxmin()
    shop.loc[safest, ["verdict", "stopped"]] = np.int8(1), True
    assert figures_on(126, shop, scenario)["recall"][0].value == pytest.approx(
        before.value, abs=0.01
    )


def test_analysts_mistakes_are_found_without_being_told():
    careful, careless = (mistakes_in(SCENARIOS[at]) for at in (0, 2))
    assert (
        careful.value < 0.01
        and careless.ends[0] < 0.1 < careless.ends[1] < 0.2
        and careless.value > 0.05
    )


def mistakes_in(scenario):
    posterior, _ = posterior_on(126, simulate(scenario, 1000), scenario)
    return posterior.mistakes[0]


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


def test_precision_asks_for_verdicts_even_where_a_few_alerts_have_chargebacks():
    frauds = Total(3, np.linspace(3, 90, 100))
    few = Part(payments=100, labelled=3, known=3, frauds=frauds, unseen=97, spot_checks=0)
    assert Figures(few, few).precision.missing == NEEDS_VERDICTS
    assert Figures(few, few).recall.missing == NEEDS_CHARGEBACKS
