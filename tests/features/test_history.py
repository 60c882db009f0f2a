from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewqueue.features import history as features
from reviewqueue.features import stored_past, window
from reviewqueue.progress import silent
from reviewqueue.registry.columns import bulk_columns
from reviewqueue.transactions.organisation import (
    change_organisation,
)
from scoring.features.history import Entity, Frauds, Payments
from scoring.features.history_columns import history_columns
from scoring.features.timeline import DAY, HOUR
from tests.support.features import EVERY_ENTITY, at, feature, live_features
from tests.support.payments import payment

MINUTES_A_DAY = 24 * 60
# Near the edges of the windows, where a mistake would show.
gaps = st.sampled_from([0, 1, 9, 10, 60, *(days * MINUTES_A_DAY for days in (1, 6, 7, 14, 30, 50))])
payments = st.fixed_dictionaries(
    {
        "amount": st.sampled_from(["0", "10", "20", "500", "-10"]),
        "customer": st.sampled_from(["a", "a", "b", None]),
        "card": st.sampled_from(["4000000000000002", "4000000000000010", "5100000000000008", None]),
        "ip": st.sampled_from(["i", "j"]),
        "status": st.sampled_from(["authorised", "declined"]),
    }
)
labels = st.tuples(
    st.integers(0, 30),
    st.sampled_from(["fraud", "fraud", "legitimate", None]),
    st.sampled_from(["chargeback", "customer"]),
)
stories = st.lists(st.tuples(gaps, st.one_of(payments, payments, labels)), min_size=4, max_size=14)


def through_an_index(id):
    features.prepare_history(EVERY_ENTITY)
    return live_features(id, keep=False)


def with_no_window(id):
    features.forget_history()
    return live_features(id, keep=False)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(stories, st.sampled_from([live_features, through_an_index, with_no_window]))
def test_training_sees_what_live_scoring_saw_whatever_comes_later(api, monkeypatch, story, read):
    monkeypatch.setattr(window, "MOST_UNINDEXED", 2)
    monkeypatch.setattr(stored_past, "MANY_PAYMENTS", 2)
    features.forget_history()
    with transaction.atomic():
        now, seen = 0, []
        for gap, event in story:
            now += gap
            if isinstance(event, dict):
                api.store([payment(f"t{len(seen)}", occurred_at=at(now), **event)])
                seen.append(read(f"t{len(seen)}"))
            elif seen:
                which, label, source = event
                dated = {"labelled_at": at(now + 0.5), "retract": label is None}
                api.label(f"t{which % len(seen)}", label, source, **dated)
                now += 1
        if seen:
            live = pd.concat(seen)
            features.forget_history()
            trained_on = bulk_columns(live.index.to_numpy(), EVERY_ENTITY, silent)
            pd.testing.assert_frame_equal(trained_on, live, check_exact=True)
        transaction.set_rollback(True)


def test_the_features_are_what_their_names_say(api):
    api.store(
        [
            payment("old", occurred_at=at(days=-200), customer="c", amount=9000),
            payment(
                "a", occurred_at=at(days=-20), customer="c", amount=10, card="4000000000000002"
            ),
            payment("b", occurred_at=at(days=-3), customer="c", amount=50, card="4000000000000002"),
            payment("refund", occurred_at=at(days=-2), customer="c", amount=-50),
            payment(
                "c",
                occurred_at=at(-5),
                customer="c",
                amount=30,
                card="4000000000000010",
                status="declined",
            ),
            payment("other", occurred_at=at(-1), customer="d", card="4000000000000028"),
            payment("now", occurred_at=at(), customer="c", amount=120, card="4000000000000036"),
        ]
    )
    api.label("old", "fraud", labelled_at=at(days=-25))
    api.label("a", "legitimate", labelled_at=at(days=-10))
    api.label("b", "fraud", labelled_at=at(days=-2))
    api.label("c", "fraud", labelled_at=at(1))
    expected = {
        "Customer: payments_10m": 1,
        "Customer: payments_7d": 2,
        "Customer: payments_30d": 3,
        "Customer: days_since_last": 5 / MINUTES_A_DAY,
        "Customer: days_known": 30,
        "Customer: mean_amount_7d": 40,
        "Customer: amount_ratio_30d": 4,
        "Customer: week_ratio": 4,
        "Customer: large_payments_7d": 1,
        "Customer: cards_1h": 1,
        "Customer: cards_30d": 2,
        "Customer: frauds_1d": 0,
        "Customer: frauds_30d": 2,
        "Customer: fraud_share_7d": 1,
        "Customer: recent_frauds_30d": 1,
        "Customer: days_since_fraud": 2,
        "Customer: days_since_first_fraud": 25,
        "Customer: fraud_age": 3,
        "Customer: good_since_fraud": 0,
        "Bin: cards_1h": 2,
        "Card: days_known": np.nan,
        "Device: payments_1d": np.nan,
    }
    found = live_features("now").iloc[0]
    assert found[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("merchants", [1, 3, 200])
def test_large_payments_are_those_that_a_plain_count_finds(merchants):
    random, count = np.random.default_rng(merchants), 4000
    # Whole hours, so that many share a moment, and amounts that drift.
    times = random.integers(0, 60 * 24, count) * HOUR
    amounts = (random.lognormal(3, 1, count) * (1 + times / (10 * DAY))).astype(np.int64)
    codes = random.integers(1, merchants + 1, count) << 16
    past = Payments(times, amounts, {"merchant": codes})

    def earlier(row, days):
        return (codes == codes[row]) & (times < times[row]) & (times >= times[row] - days * DAY)

    months = (amounts[earlier(row, 30)] for row in range(count))
    means = np.array([each.mean() if len(each) else np.inf for each in months])
    asked = np.flatnonzero(times > 50 * DAY)[:40]
    none = np.empty(0, np.int64)
    found = history_columns(
        past.at(asked),
        lambda entity: (past, Frauds(past.at(none), none, none)),
        [Entity("merchant", "merchant")],
        unit=1,
    )
    expected = [(amounts > 2.5 * means)[earlier(row, 14)].sum() for row in asked]
    assert found["Merchant: large_payments_14d"].tolist() == expected and any(expected)


def test_legitimate_labels_change_no_feature(api):
    api.store([payment(f"t{day}", occurred_at=at(days=day), merchant="m") for day in range(21)])
    api.label("t5", "fraud", labelled_at=at(days=12))
    before = live_features("t20")
    assert before["Merchant: good_since_fraud"].item() == 7
    assert before["Merchant: fraud_share_30d"].item() == pytest.approx(1 / 13)
    for day in (1, 2, 6, 7):
        api.label(f"t{day}", "legitimate", "import", labelled_at=at(days=day + 7))
    pd.testing.assert_frame_equal(live_features("t20"), before)


def test_a_retracted_fraud_stops_counting_from_then_on(api):
    api.store(
        [payment(f"t{day}", occurred_at=at(days=day), customer="c") for day in (0, 1, 23, 25)]
    )
    api.label("t0", "fraud", labelled_at=at(days=1))
    api.label("t1", "fraud", labelled_at=at(days=22))
    api.retract("t1", labelled_at=at(days=24))
    assert [feature(id, "Customer: days_since_fraud") for id in ("t23", "t25")] == [1, 24]


@pytest.mark.parametrize("dated_days_ago", [None, 3])
def test_a_label_that_arrives_late_does_not_reach_back(api, dated_days_ago):
    def ago(days):
        return (timezone.now() - timedelta(days=days)).isoformat()

    change_organisation(label_delay_days=1, actor="admin")
    rows = [payment(f"t{days}", occurred_at=ago(days), customer="c") for days in (5, 1, -1)]
    api.store(rows)
    api.store([rows[0] | {"label": "fraud", "labelled_at": dated_days_ago and ago(dated_days_ago)}])
    for _ in ("topped up", "loaded anew"):
        assert [feature(id, "Customer: frauds_7d") for id in ("t1", "t-1")] == [0, 1]
        features.forget_history()


def test_an_entity_from_long_ago_is_not_new(api):
    api.store([payment("old", occurred_at=at(days=-400), email="A@x.test")])
    api.store([payment(occurred_at=at(), email="a@X.test")])
    assert feature("t1", "Email: days_known") == 30


@pytest.mark.parametrize("value", ["N/A", "\\N", "unknown", "j***@x.test"])
def test_a_blank_or_masked_value_links_nothing(api, value):
    api.store([payment(f"t{n}", occurred_at=at(n), email=value) for n in range(2)])
    assert np.isnan(feature("t1", "Email: payments_1h"))


@pytest.mark.parametrize("dated", [{}, {"labelled_at": at()}])
def test_a_label_with_no_real_date_feeds_nothing_until_the_delay_is_stated(api, dated):
    api.store([payment("t0", occurred_at=at(), customer="c", label="fraud", **dated)], history=True)
    api.store([payment(f"t{day}", occurred_at=at(days=day), customer="c") for day in (6, 8)])
    assert feature("t8", "Customer: frauds_30d") == 0
    change_organisation(label_delay_days=7, actor="admin")
    assert [feature(id, "Customer: frauds_30d") for id in ("t6", "t8")] == [0, 1]
