"""What the threshold rests on, and what becomes of it when the version changes."""

import pytest

from reviewqueue.analytics import versions
from reviewqueue.pipeline.activation import activate
from reviewqueue.transactions.models import Decision
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable
from tests.support.shop import chargebacks, review, unlabelled


@pytest.fixture
def model(api):
    api.configure(spot_check_share=0, pattern_check_share=0)
    return activate(train(api), actor="admin")


def preview(api, **inputs):
    return api.post("policies/preview", inputs)


def test_a_calibrated_model_flags_by_saving_until_an_admin_names_a_rule(api):
    api.flag_from(0.5)
    api.post("policies", {"rule": "score"}, 201)
    assert activate(train(api), actor="admin").rule == "saving"
    api.post("policies", {"rule": "score"}, 201)
    assert activate(train(api, []), actor="admin").rule == "score"


def test_a_threshold_by_hand_that_names_no_rule_is_a_score(api, admin, model):
    costs = "review_cost=4&false_alarm_cost=0&fraud_fee=15&loss_rate=1&rule=saving&objective=cost"
    Pages(admin).post(f"/threshold/apply?{costs}", reason="Costs", seen_policy=1, seen_threshold=0)
    assert preview(api)["replaces"] == 2
    assert preview(api, objective="manual", target=0.4)["rule"] == "score"
    api.post("policies", {"rule": "saving"}, 201)
    assert preview(api, objective="manual", target=4)["rule"] == "saving"


@pytest.mark.parametrize(("rule", "target"), [("score", 0.4), ("saving", 12)])
def test_a_threshold_by_hand_survives_a_change_of_version(api, model, rule, target):
    api.post("policies", {"rule": rule, "objective": "manual", "target": target}, 201)
    policy = activate(train(api, []), actor="admin")
    assert (policy.rule, policy.objective, policy.threshold) == (rule, "manual", target)


def test_verdicts_move_the_threshold_before_any_chargeback_comes(api, admin, model):
    api.post("policies", {"rule": "score", "review_cost": 20}, 201)
    before = preview(api)
    # Good customers have begun to look as middling frauds did.
    live = [
        row | {"label": "legitimate", "risk": 2.2, "channel": "web"} if n % 4 == 0 else row
        for n, row in enumerate(learnable(400, prefix="t", seed=1, first_day=10))
    ]
    api.send(unlabelled(live))
    assert preview(api)["proposed"]["chosen_on"] == before["proposed"]["chosen_on"]

    verdicts, after = review(api, live), preview(api)
    assert after["threshold"] > before["threshold"]
    present = after["present"]["chosen_on"]
    assert present["precision"]["value"] < before["present"]["chosen_on"]["precision"]["value"]
    # Nothing shows what the live days missed, so they must not raise recall.
    assert present["recall"]["value"] == before["present"]["chosen_on"]["recall"]["value"]
    shown = Pages(admin).get("/threshold").text
    assert f"Analysts reviewed {verdicts} of" in shown and "Fraud missed, at least" in shown

    activate(train(api, []), actor="admin")
    assert "Analysts reviewed" in Pages(admin).get("/threshold").text


def test_with_a_backlog_the_reviewed_top_does_not_stand_for_the_rest(api, model):
    live = learnable(600, prefix="t", seed=1, first_day=10)
    api.send(unlabelled(live))
    review(api, live, most=25)
    partly = preview(api)["present"]["chosen_on"]
    review(api, live)
    fully = preview(api)["present"]["chosen_on"]
    assert partly["alerts"] == fully["alerts"]
    assert partly["precision"]["value"] == pytest.approx(fully["precision"]["value"], abs=0.08)
    assert partly["precision"]["low"] < fully["precision"]["value"]
    assert partly["precision"]["high"] > fully["precision"]["high"]


def test_recall_allows_for_the_chargebacks_that_are_still_to_come(api):
    rows = learnable(6000)
    api.send([row | {"score": row["risk"]} for row in unlabelled(rows)], history=True)
    api.post("labels", {"labels": chargebacks(rows, delays=[4, 8, 12, 16], until=30)})
    sample = preview(api, objective="manual", target=2)["proposed"]["chosen_on"]
    flagged = [row["label"] == "fraud" for row in rows if row["risk"] >= 2]
    frauds = sum(row["label"] == "fraud" for row in rows)
    assert sample["frauds"] < 0.75 * frauds
    for name, truth in (("precision", len(flagged)), ("recall", frauds)):
        assert sample[name]["value"] == pytest.approx(sum(flagged) / truth, abs=0.12)
        assert (
            sample[name]["low"]
            < sum(flagged) / truth
            < sample[name]["high"]
            < sample[name]["low"] + 0.15
        )


def test_a_young_week_does_not_multiply_old_chargebacks_on_high_scores(api):
    old, young = learnable(3000), learnable(3000, prefix="t", seed=1, first_day=15)
    api.configure(spot_check_share=0, pattern_check_share=0, second_review_share=0)
    api.send([row | {"score": row["risk"]} for row in unlabelled(old)], history=True)
    api.post("policies", {"objective": "manual", "target": 3}, 201)
    api.send([row | {"score": row["risk"]} for row in unlabelled(young)])
    review(api, young)
    api.post("labels", {"labels": chargebacks(old, delays=[1, 2], until=17)})

    sample = preview(api)["present"]["chosen_on"]
    caught = [row for row in old + young if row["risk"] >= 3 and row["label"] == "fraud"]
    loss = sum(float(row["amount"]) + 15 for row in caught)
    assert float(sample["cost"]["caught_fraud"]) == pytest.approx(loss, rel=0.12)


def test_old_payments_count_only_while_recent_ones_hold_few_frauds(api, monkeypatch):
    for first_day in (0, 200):
        rows = learnable(1000, prefix=f"{first_day}-", first_day=first_day)
        api.send([row | {"score": row["risk"]} for row in rows], history=True)
    assert preview(api)["proposed"]["chosen_on"]["payments"] > 1500
    monkeypatch.setattr(versions, "ENOUGH_FRAUDS", 50)
    assert preview(api)["proposed"]["chosen_on"]["payments"] == 1000


def test_a_change_of_version_leaves_past_days_figures_as_they_were(api, model):
    live = learnable(600, prefix="t", seed=1, first_day=10)
    api.send(live)
    query = {"from": "2026-03-11", "threshold": 0.3}
    before, alerts = api.get("metrics", **query), api.get("alerts", limit=1000)["results"]
    api.post("policies", {"review_cost": 40}, 201)
    activate(train(api, []), actor="admin")
    assert api.get("metrics", **query) == before | {"model_version": "v2"}
    as_done = api.get("metrics", **{"from": "2026-03-11"})
    assert as_done["tp"] + as_done["fp"] == len(alerts)
    assert before["tp"] + before["fp"] + before["fn"] + before["tn"] == 600


def test_a_batch_flags_exactly_the_payments_whose_review_is_expected_to_pay(api, model):
    live = learnable(300, prefix="t", seed=1, first_day=10, labelled=False)
    api.send([row | {"amount": "9000"} if n % 50 == 0 else row for n, row in enumerate(live)])
    decided = Decision.objects.values_list("score", "transaction__amount", "flagged")
    assert {flagged for *_, flagged in decided} == {True, False}
    for score, amount, flagged in decided:
        assert flagged == (score * (amount / 10_000 + 15) >= 3)
