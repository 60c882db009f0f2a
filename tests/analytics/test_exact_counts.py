"""Rollups against a count of the payments one by one."""

import csv
import io
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewqueue.alerts.models import Alert
from reviewqueue.analytics import rollups, selecting
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.past import PastKnowledge
from reviewqueue.analytics.payments import Span
from reviewqueue.pipeline.activation import activate
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.dashboards.drill_down import Subset, drill_down
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.exports import export
from scoring.decisions.costs import Costs
from scoring.decisions.cutoffs import BySaving, Cutoff
from tests.support.figures import counted_payments
from tests.support.models import train
from tests.support.payments import START, learnable, payment

NAMES = {
    (True, "fraud"): "tp",
    (True, "legitimate"): "fp",
    (False, "fraud"): "fn",
    (False, "legitimate"): "tn",
}
MINUTES = 3 * 24 * 60


def counts(rows):
    """Of pairs of whether a payment is flagged, and its label."""
    found = Counter(NAMES.get(row, "unknown") for row in rows)
    return {name: found[name] for name in (*NAMES.values(), "unknown")}


def counted_by(api, **query):
    metrics = api.get("metrics", **query)
    return {name: metrics[name] for name in (*NAMES.values(), "unknown")}


@pytest.fixture
def shop(api, monkeypatch):
    """Three days in small pages, with ties, history, verdicts and chargebacks."""
    monkeypatch.setattr(rollups, "SMALLEST_PAGE", 4)
    monkeypatch.setattr(rollups, "LARGEST_PAGE", 16)
    api.configure(spot_check_share=0, pattern_check_share=0, time_zone="Asia/Kathmandu")
    api.send_scores([0], history=True, prefix="seed", occurred_at="2020-01-01")
    api.post("policies", {"objective": "manual", "target": 0.9}, 201)
    random = np.random.default_rng(0)
    rows = [
        payment(
            f"p{number}",
            occurred_at=START + timedelta(minutes=int(random.integers(MINUTES))),
            score=round(random.random(), int(random.integers(1, 4))),
            amount=int(random.integers(1, 500)),
            label=random.choice(["fraud", "legitimate", None, None]),
        )
        for number in range(600)
    ]
    for some, history in ((rows[:200], True), (rows[200:400], False), (rows[400:], False)):
        api.send(
            [row | {"occurred_at": row["occurred_at"].isoformat()} for row in some], history=history
        )
        Knowledge()
    by_id = {row["id"]: row for row in rows}
    for alert in Alert.objects.select_related("transaction")[::3]:
        api.decide(alert.pk, "fraud")
        row = by_id[alert.transaction.external_id]
        row["label"] = row["label"] or "fraud"
    for row in rows[::50]:
        api.label(row["id"], "fraud")
        row["label"] = "fraud"
    return rows


def test_counts_and_drill_downs_are_exact_at_any_threshold_and_between_any_times(api, shop):
    @settings(max_examples=25)
    @given(
        st.none() | st.sampled_from([row["score"] for row in shop]) | st.floats(-0.1, 1.1),
        st.lists(st.integers(-10, MINUTES + 10), min_size=2, max_size=2, unique=True).map(sorted),
    )
    def check(threshold, minutes):
        start, end = (START + timedelta(minutes=each) for each in minutes)
        rows = [row for row in shop if start <= row["occurred_at"] < end]
        cut = 0.9 if threshold is None else threshold
        query = {"from": start.isoformat(), "to": end.isoformat()}
        query |= {} if threshold is None else {"threshold": threshold}
        assert counted_by(api, **query) == counts(
            (row["score"] >= cut, row["label"]) for row in rows
        )

        missed = Subset(threshold=threshold, flagged=False, label="fraud")
        found = drill_down(Scope(start, end), missed, active_policy())
        expected = [row["id"] for row in rows if row["score"] < cut and row["label"] == "fraud"]
        listed = [line.payment.external_id for line in found.lines()]
        assert (len(found), sorted(listed)) == (len(expected), sorted(expected))
        assert [line.payment.external_id for line in found.lines(3, 40)] == listed[3:40]

    check()


def test_cells_are_exact_under_the_rule_saving(shop):
    decisions, payments = Knowledge().decisions, counted_payments()
    payments = payments.take(payments.policies > 0)

    @settings(max_examples=25)
    @given(st.integers(-5, 400), st.sampled_from([0, 0.5, 1]))
    def check(saving, loss_rate):
        cutoff = Cutoff(BySaving(Costs(30_000, 20_000, 150_000, loss_rate), 10_000), saving)
        cells = decisions.cells(Span(), Span(), cutoffs=[cutoff])
        cells = cells.take(cells.policies > 0)
        ours, theirs = (
            each.take(cutoff.flags(each.scores, each.amounts)) for each in (cells, payments)
        )
        assert (ours.count(), round(ours.counts @ ours.amounts)) == (
            len(theirs),
            theirs.amounts.sum(),
        )

    check()


def test_a_sample_is_bounded_unbiased_and_the_same_whether_stored_or_drawn(api, monkeypatch):
    api.flag_from(4)
    rows = learnable(3000)
    api.send(
        [
            row | {"score": row["risk"], "occurred_at": f"2026-03-0{1 + n % 3}"}
            for n, row in enumerate(rows)
        ]
    )
    decisions = Knowledge().decisions
    sample = decisions.sample(decisions.days.payments > 1, most=900)
    assert 450 < len(sample) <= 900
    assert sample.count() == pytest.approx(3000, rel=0.15)
    assert sample.count(sample.is_fraud) == sum(row["label"] == "fraud" for row in rows)
    monkeypatch.setattr(selecting, "FEWEST_TO_SAMPLE", 10**6)
    assert bytes(decisions.sample(decisions.days.payments > 1, most=900)) == bytes(sample)


def test_a_past_week_equals_the_exports_whatever_came_later(api):
    def by_the_export():
        rows = csv.DictReader(io.StringIO(b"".join(export("scores", "csv")).decode("utf-8-sig")))
        live = (row for row in rows if row["id"].startswith("t"))
        return counts((row["flagged"] == "true", row["label"]) for row in live)

    first = activate(train(api), actor="admin")
    api.send(learnable(400, prefix="t", seed=1, first_day=10))
    week = {"from": "2026-03-11", "to": "2026-03-18"}
    before = api.get("metrics", **week)
    api.post("policies", {"objective": "manual", "target": 0.99}, 201)
    activate(train(api, []), actor="admin")
    assert counted_by(api, **week) == by_the_export()
    activate(first.version, actor="admin")
    assert counted_by(api, **week) == by_the_export()
    after = api.get("metrics", **week)
    assert all(after[name] == before[name] for name in ("precision", "recall", "fraud_loss"))


def test_a_past_moment_has_the_counts_that_it_had_then(api, shop):
    def totals(knowledge, cells):
        states = zip(cells.periods, cells.flagged, cells.labels, cells.reviews, strict=True)
        sums = Counter()
        for state, count, amount in zip(states, cells.counts, cells.amounts, strict=True):
            sums.update({(*state, "count"): count, (*state, "amount"): count * amount})
        days = knowledge.days
        return {key: round(each) for key, each in sums.items()}, days.settled.tolist()

    before, moment = Knowledge(), timezone.now()
    then = totals(before, before.decisions.cells(Span(), Span()))
    for row in shop[7::13]:
        api.label(row["id"], "fraud")
    for alert in Alert.objects.filter(verdict=None)[::2]:
        api.decide(alert.pk, "fraud")
    api.send_scores([0.95, 0.5], prefix="late", occurred_at=START.isoformat())
    past = PastKnowledge(moment, START - timedelta(9000), START + timedelta(9))
    assert totals(past, past.cells(Span())) == then
