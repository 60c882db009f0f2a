from unittest.mock import ANY

import pytest

from reviewqueue.events.models import Event
from reviewqueue.policy.models import Policy

F, L = "fraud", "legitimate"
FORM = "review_cost=60&false_alarm_cost=0&fraud_fee=15&loss_rate=1"


@pytest.fixture
def history(api):
    """Each fraud loses 115. Reaching the second takes five more reviews."""
    scores = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]
    api.send_scores(scores, [F, L, L, L, L, F, L, L], prefix="h", history=True)


def test_the_first_policy_is_the_cheapest_at_the_placeholder_costs(api, history):
    preview = api.post("policies/preview", {})
    assert (preview["threshold"], preview["costs_are_placeholders"]) == (0.4, True)
    assert preview["proposed"] == preview["present"]
    assert preview["proposed"]["chosen_on"]["cost"] == {
        "reviews": "18.00",
        "false_alarms": "0.00",
        "false_declines": "0.00",
        "missed_fraud": "0.00",
        "caught_fraud": "230.00",
        "total": "18.00",
        "low": "18.00",
        "high": ANY,
        "with_no_review": "230.00",
    }


def test_a_preview_changes_nothing(api, history):
    assert api.post("policies/preview", {"review_cost": 60})["threshold"] == 0.9
    assert Policy.objects.get().threshold == 0.4


def test_new_costs_change_the_next_batch_and_are_kept_with_who_and_why(api, history):
    assert api.send_scores([0.95, 0.5])["alerts"] == 2
    applied = api.post("policies", {"review_cost": "60", "reason": "Contractors"}, 201)
    assert (applied["id"], applied["applied_by"], applied["reason"]) == (2, "admin", "Contractors")
    assert api.send_scores([0.95, 0.5], prefix="next")["alerts"] == 1
    assert len(api.get("alerts")["results"]) == 3
    assert Event.objects.get(subject="policy:2").snapshot["review_cost"] == "60.00"


def test_what_is_left_out_keeps_its_value(api, history):
    api.post("policies", {"review_cost": "0.0125", "daily_capacity": 100}, 201)
    kept = api.post("policies", {"fraud_fee": 1}, 201)
    assert (kept["review_cost"], kept["daily_capacity"]) == ("0.0125", 100)


def test_unlabelled_payments_do_not_push_the_threshold_up(api, history):
    api.send_scores([0.5] * 500)
    assert api.post("policies/preview", {})["threshold"] == 0.4


def test_chargebacks_alone_do_not_pull_it_down(api):
    api.send_scores([number / 200 for number in range(200)])
    api.label("t3", F)
    preview = api.post("policies/preview", {})
    assert (preview["basis"], preview["threshold"]) == ("top_share", 0.99)


def test_when_no_review_pays_nothing_is_flagged(api, history):
    api.post("policies", {"review_cost": 1000}, 201)
    assert api.send_scores([0.999])["alerts"] == 0


@pytest.mark.parametrize(
    ("request_", "threshold"),
    [({}, 0.9), ({"objective": "manual", "target": 0.1}, 0.7), ({"daily_capacity": 0}, 1)],
)
def test_capacity_binds(api, history, request_, threshold):
    preview = api.post("policies/preview", {"daily_capacity": 3} | request_)
    assert (preview["threshold"], preview["basis"]) == (threshold, "capacity")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"review_cost": -1}, "review_cost"),
        ({"review_cost": "1e999"}, "review_cost"),
        ({"loss_rate": 1.5}, "loss_rate"),
        ({"loss_rate": "nan"}, "loss_rate"),
        ({"review_costs": 1}, "review_costs"),
        ({"rule": "luck"}, "rule"),
        ({"objective": "manual"}, "target"),
        ({"target": 0.5}, "manual"),
        ({"objective": "recall"}, "target"),
        ({"objective": "precision", "target": 80}, "such as 0.8"),
        ({"reason": "a\x00"}, "reason"),
    ],
)
def test_bad_inputs_are_named(api, history, body, cause):
    assert cause in api.post("policies", body, 422)["detail"]
    assert Policy.objects.count() == 1


@pytest.mark.parametrize(
    ("objective", "target", "threshold"),
    [("f1", None, 0.9), ("recall", 1, 0.4), ("precision", 0.3, 0.4)],
)
def test_each_objective_is_applied(api, history, objective, target, threshold):
    applied = api.post("policies", {"objective": objective, "target": target}, 201)
    assert (applied["threshold"], applied["basis"]) == (threshold, objective)


def test_a_target_is_not_carried_over_to_another_objective(api, history):
    api.post("policies", {"objective": "manual", "target": 0.5}, 201)
    assert "recall to reach" in api.post("policies", {"objective": "recall"}, 422)["detail"]


def test_a_target_that_cannot_be_met_says_so_and_offers_the_best_f1(api, history, admin, client):
    request = {"objective": "recall", "target": 1, "daily_capacity": 3}
    preview = api.post("policies/preview", request)
    assert (preview["threshold"], preview["shortfall"]["objective"]) == (0.9, "f1")
    assert "within capacity reaches recall of 100%" in api.post("policies", request, 422)["detail"]

    client.force_login(admin)
    page = client.get(f"/threshold?{FORM}&objective=recall&target=1&daily_capacity=3")
    assert "Take the best F1 instead" in page.text
    assert "Why are you changing it" not in page.text
    assert "Why are you changing it" in client.get(f"/threshold{page.context['offer_link']}").text


def test_with_no_model_there_is_no_threshold_to_set(api):
    assert "train --activate" in api.post("policies", {}, 409)["detail"]


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({}, None),
        ({"seen_policy": 0}, "changed the policy after your preview"),
        ({"seen_threshold": 0.8}, "moved the threshold"),
        ({"reason": " "}, "give a reason"),
    ],
)
def test_the_page_applies_only_what_was_previewed(history, admin, client, change, refusal):
    client.force_login(admin)
    seen = client.get(f"/threshold?{FORM}").context["apply_form"].initial
    page = client.post(f"/threshold/apply?{FORM}", seen | {"reason": "Why"} | change, follow=True)
    assert (refusal or "Policy 2 is active") in page.text
    assert Policy.objects.count() == (1 if refusal else 2)
