"""A rule is credited with no more than it adds."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.pipeline.activation import activate
from reviewqueue.reports.rules import backtest
from tests.policy.rules.test_backtests import shop
from tests.support.models import train
from tests.support.payments import learnable, payment

WHEN = 'merchant == "m1"'


def results(api):
    return api.get("rules")["results"][0]["last_28_days"]


def preview(api, action="review", **more):
    return api.post("rules/preview", {"when": WHEN, "action": action} | more)


def test_a_fraud_that_was_held_and_then_expired_as_approved_saves_nothing(api):
    api.configure(expire_after_hours=1, when_expired="approve")
    api.add_rule(WHEN)
    api.send_scores([0.1] * 3, merchant="m1")
    api.decide(api.payment("t0")["alert"]["id"], "fraud")
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        expire_alerts()
        for id in ("t1", "t2"):
            api.label(id, "fraud", source="chargeback")
        found = results(api)
    assert (found["frauds"]["value"], float(found["net_saving"]["value"])) == (1, 115 - 3 * 3)


def test_a_block_that_was_overturned_and_charged_back_saves_nothing(api):
    api.add_rule(WHEN, "block")
    api.send_scores([0.1], merchant="m1")
    api.decide(api.payment("t0")["alert"]["id"], "legitimate")
    api.label("t0", "fraud", source="chargeback")
    assert (results(api)["frauds"]["value"], float(results(api)["net_saving"]["value"])) == (0, 0)


@pytest.fixture
def frauds(api):
    def send():
        api.send_scores([0.1] * 10, ["fraud"] * 10, merchant="m1")

    return send


def test_a_rule_that_has_ended_takes_no_credit_from_a_backtest(api, frauds):
    rule = api.add_rule(WHEN, name="First")
    frauds()
    assert preview(api)["changed"] == 0
    assert preview(api, name="First")["changed"] == 10
    api.client.delete(f"/api/v1/rules/{rule['id']}")
    assert preview(api)["changed"] == 10


def test_a_rule_added_since_the_payments_does(api, frauds):
    frauds()
    api.add_rule(WHEN, "block", shadow=True)
    assert preview(api)["changed"] == 10
    api.add_rule(WHEN, "block")
    assert preview(api)["changed"] == 0


def test_so_does_a_threshold_that_has_been_lowered_since(api, frauds):
    frauds()
    api.flag_from(0.05)
    assert preview(api)["changed"] == 0


def test_matches_that_the_model_was_trained_on_are_not_called_worthless(api):
    rows = learnable()
    next(row for row in rows if row["label"] == "fraud")["merchant"] = "m1"
    activate(train(api, rows), actor="admin")
    found = preview(api)
    assert (found["is_at_most"], found["frauds"]["value"]) == (True, 1)
    assert preview(api, "allow")["net_saving_per_month"]["value"] is None


def test_a_sample_of_many_matches_stands_for_them_all(api, monkeypatch):
    monkeypatch.setattr(backtest, "MOST_MATCHES", 20)
    api.send_scores([0.1] * 100, ["legitimate"] * 100, merchant="m1")
    found = preview(api)
    assert (found["changed"], float(found["net_saving"]["value"])) == (100, -300)


def test_a_block_on_most_payments_must_be_insisted_on(api, boss, admin):
    api.send_scores([0.1] * 100, merchant="m1")
    assert "99% of your latest 101" in api.add_rule(WHEN, "block", expect=409)["detail"]
    page = boss.post("/rules/new", when=WHEN, name="All", action="block", owner=admin.pk)
    assert 'data-confirm="It would block 99% of all payments.' in page.text
    api.add_rule(WHEN, "block", insist=True)


@pytest.mark.parametrize(
    ("name", "on_fraud", "otherwise"),
    [("cardholder_name", "John Smith", "Person {}"), ("chargeback_status", "lost", "clear")],
)
def test_no_suggestion_tests_a_name_or_an_outcome(api, boss, name, on_fraud, otherwise):
    rows = shop(lambda n, row: n % 50 == 0)
    api.send(
        [row | {name: otherwise.format(n) if n % 50 else on_fraud} for n, row in enumerate(rows)]
    )
    assert not any(name in x["when"] for x in boss.post("/rules/suggested").context["suggestions"])


def test_a_few_fresh_payments_do_not_condemn_a_new_rule(api):
    api.add_rule(WHEN)
    api.send([payment(f"t{n}", merchant="m1", score=0.1, label="legitimate") for n in range(5)])
    assert not results(api)["has_stopped_paying"]
    with time_machine.travel(timezone.now() + timedelta(days=15)):
        assert results(api)["has_stopped_paying"]
