"""Chargebacks that match no payment neither flatter recall nor withhold it without cause."""

from datetime import timedelta

import numpy as np
import pytest

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.transactions.organisation import change_organisation
from scoring.evaluation.unmatched import probability_stored
from tests.support.api import run_jobs
from tests.support.payments import START, payment

CAUGHT, MISSED = 0.9, 0.1


def day(number):
    return (START + timedelta(days=float(number) - 200)).isoformat()


def open_shop(api, wait, **kinds):
    """Each kind is a score and its payments' days. Every day has a good payment as well."""
    last = max(max(days) for _, days in kinds.values())
    rows = [
        payment(f"{kind}{n}", occurred_at=day(each), score=score)
        for kind, (score, days) in (kinds | {"good": (MISSED, np.arange(last))}).items()
        for n, each in enumerate(days)
    ]
    api.store([payment("seed", occurred_at=day(0), score=0)], history=True)
    run_jobs()
    api.post("policies", {"objective": "manual", "target": 0.5}, 201)
    api.send(rows)
    change_organisation(outcomes_complete_after_days=wait, actor="admin")


def charge_back(api, prefix, dates):
    labels = [
        {"id": f"{prefix}{n}", "source": "chargeback", "reason": "10.4", "labelled_at": date}
        for n, date in enumerate(dates)
    ]
    assert api.post("labels", {"labels": labels})["accepted"] == len(labels)


@pytest.mark.parametrize("files", [("other", "a"), ("a", "other")])
def test_a_file_with_the_same_dates_does_not_replace_an_unmatched_one(api, files):
    open_shop(api, 10, a=(CAUGHT, range(100)), b=(MISSED, range(100)))
    for prefix in files:
        charge_back(api, prefix, [day(n + 5)[:10] for n in range(100)])
    assert api.get("metrics")["recall"]["value"] is None
    assert Knowledge().coverage.unmatched == 100


def test_a_third_with_no_match_and_no_date_gives_no_recall(api):
    open_shop(api, 10, a=(CAUGHT, np.arange(0, 100, 0.5)), b=(MISSED, range(100)))
    charge_back(api, "a", [None] * 200)
    charge_back(api, "other", [None] * 100)
    assert api.get("metrics")["recall"]["value"] is None
    assert Knowledge().coverage.unmatched == 100


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize(
    "missed", [np.arange(0, 100, 6.25), np.arange(20, 28, 0.5)], ids=["spread", "in a burst"]
)
def test_the_interval_allows_for_the_few_that_are_tolerated(api, analyst_pages, missed, is_dated):
    caught = np.arange(0, 100, 0.4)
    open_shop(api, 10, a=(CAUGHT, caught), b=(MISSED, missed))
    for prefix, days in (("a", caught), ("other", missed)):
        charge_back(api, prefix, [day(each + 5) if is_dated else None for each in days])
    recall, truth = api.get("metrics")["recall"], 250 / 266
    assert recall["value"] == pytest.approx(1)
    assert truth - 0.05 < recall["low"] < truth
    assert "16 chargebacks match no payment" in analyst_pages.get("/dashboard").text


def test_a_burst_widens_the_interval_of_its_own_weeks(api):
    caught, missed = np.arange(0, 100, 0.4), np.arange(20, 28, 0.5)
    open_shop(api, 10, a=(CAUGHT, caught), b=(MISSED, missed))
    for prefix, days in (("a", caught), ("other", missed)):
        charge_back(api, prefix, [day(each + 5) for each in days])
    during, after = (
        api.get(f"metrics?from={day(first)[:10]}&to={day(first + 20)[:10]}")["recall"]
        for first in (15, 50)
    )
    assert 0.6 < during["low"] < 50 / 66
    assert after["low"] == pytest.approx(50 / (50 + 1.96**2), abs=0.001)


@pytest.mark.parametrize(("stored", "listed"), [(150, 150), (150, 280), (60, 190)])
def test_an_export_may_cover_payments_before_and_after_those_stored(
    api, analyst_pages, stored, listed
):
    paid = np.arange(-90, listed, 0.25)
    dates = paid + np.random.default_rng(0).uniform(27, 90, len(paid))
    is_stored, is_listed = (paid >= 0) & (paid < stored), (dates >= 0) & (dates <= listed)
    # Listed first, so that a payment and its chargeback get the same number.
    days = np.concatenate([paid[is_stored & is_listed], paid[is_stored & ~is_listed]])
    open_shop(api, 90, f=(MISSED, days))
    charge_back(api, "f", map(day, dates[is_stored & is_listed]))
    charge_back(api, "other", map(day, dates[~is_stored & is_listed]))

    start, end = Knowledge().complete_period
    assert (end - start).days == pytest.approx(dates[is_stored & is_listed].max() - 90, abs=1)
    assert api.get("metrics")["recall"]["value"] == 0
    page = analyst_pages.get("/dashboard").text
    assert f"{(~is_stored & is_listed).sum()} chargebacks match no payment" in page
    # With fewer days stored than the wait, every date could be an outside payment's, or not.
    assert stored < 90 or "for payments older or newer than those stored" in page


@pytest.mark.parametrize("wrong", [0, 0.2, 0.5])
@pytest.mark.parametrize("beyond", [0, 90], ids=["stored payments only", "all payments"])
@pytest.mark.parametrize("stored", [60, 150])
def test_dates_tell_wrong_ids_from_payments_that_are_not_stored(stored, beyond, wrong):
    random = np.random.default_rng(0)
    paid = np.arange(-beyond, stored + beyond).repeat(10)
    delays = random.integers(27, 91, len(paid))
    is_stored, dates = (paid >= 0) & (paid < stored), paid + delays
    is_matched = is_stored & (random.random(len(paid)) >= wrong)
    found = probability_stored(
        dates[~is_matched], dates[is_matched], delays[is_matched], stored - 1
    )
    assert found.sum() == pytest.approx((is_stored & ~is_matched).sum(), rel=0.15, abs=5)


def test_most_are_not_excused_if_far_more_come_early_than_the_delays_explain():
    matched = np.arange(20, 150)
    found = probability_stored(np.arange(10, 40).repeat(20), matched, np.arange(10, 41), 149)
    assert found.mean() > 0.5
