import numpy as np
import pytest

from scoring.evaluation.delays import delay_without_dates, follow_recent, learn_delay, prior_delay
from scoring.models.weights import priority_sample

DAYS = np.array([7.0, 14, 30, 60, 90])


def reported(frauds, span, median, seed=0):
    """The delays and the ages of those frauds that have been charged back so far."""
    random = np.random.default_rng(seed)
    ages, delays = random.uniform(0, span, frauds), random.lognormal(np.log(median), 0.6, frauds)
    return delays[delays <= ages], ages[delays <= ages], np.mean(delays[:, None] <= DAYS, axis=0)


@pytest.mark.parametrize("median", [10, 45])
def test_the_delay_allows_for_chargebacks_that_cannot_have_come_yet(median):
    delays, ages, truth = reported(6000, 200, median)
    assert learn_delay(delays, ages, prior_delay()).reported_by(DAYS) == pytest.approx(
        truth, abs=0.03
    )
    if median == 45:
        assert np.mean(delays <= 60) > truth[3] + 0.08


def test_with_few_chargebacks_the_published_figures_stand():
    nothing = learn_delay(np.empty(0), np.empty(0), prior_delay())
    assert nothing.reported_by(DAYS[1:4]) == pytest.approx([0.41, 0.66, 0.86], abs=1e-3)
    one = learn_delay(np.array([1.0]), np.array([100.0]), prior_delay())
    assert one.reported_by(DAYS) == pytest.approx(nothing.reported_by(DAYS), abs=0.08)


def test_a_month_of_payments_does_not_make_every_chargeback_look_quick():
    delays, ages, _ = reported(6000, 30, 25)
    assert learn_delay(delays, ages, prior_delay()).reported_by(DAYS)[2] < 0.75


def test_chargebacks_that_visibly_stop_get_no_tail_from_the_prior():
    delays, ages, _ = reported(1000, 30, 3)
    assert learn_delay(delays, ages, prior_delay()).reported_by(DAYS)[1] > 0.95


def test_labels_with_no_dates_are_complete_only_if_the_newest_payments_have_their_share():
    ages = np.random.default_rng(0).uniform(0, 180, 50_000)
    assert delay_without_dates(ages[:500], ages).reported_by(DAYS)[0] == 1
    _, thinning, truth = reported(800, 180, 25)
    assert delay_without_dates(thinning, ages).reported_by(DAYS)[2] == pytest.approx(
        truth[2], abs=0.25
    )


def test_a_sample_keeps_what_it_must_and_its_weights_add_up_to_the_whole():
    sizes, is_kept = np.linspace(0.15, 1, 20_000), np.arange(20_000) % 100 == 0
    rows, stands_for = priority_sample(sizes, is_kept, 4000, seed=0)
    assert (is_kept[rows].sum(), len(rows), set(stands_for[is_kept[rows]])) == (200, 4200, {1})
    halves = [stands_for[(rows < 10_000) == is_early].sum() for is_early in (True, False)]
    assert halves == pytest.approx([10_000, 10_000], rel=0.06)


def test_the_curve_follows_chargebacks_that_have_slowed():
    random = np.random.default_rng(0)
    ages = random.uniform(0, 300, 6000)
    delays = random.lognormal(np.log(np.where(ages < 70, 40, 20)), 0.6)
    timing = delays[delays < ages], ages[delays < ages]
    long_run = learn_delay(*timing, prior_delay())
    assert long_run.days_until(0.5) < 25
    assert 28 < follow_recent(long_run, *timing).days_until(0.5) < 45
