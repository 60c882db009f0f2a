import pytest

from reviewqueue.pipeline.activation import activate
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.transactions.organisation import current_organisation
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment

COSTS = {"review_cost": 9, "false_alarm_cost": 1, "fraud_fee": 20, "loss_rate": 0.5}
FORM = "&".join(f"{name}={value}" for name, value in COSTS.items())


@pytest.fixture
def boss(admin):
    return Pages(admin)


@pytest.fixture
def model(api):
    return activate(train(api), actor="admin").version


def test_by_saving_a_large_payment_needs_less_suspicion_and_a_sure_one_none(api, model, boss):
    assert api.post("policies", {"rule": "saving", "review_cost": 30}, 201)["threshold"] == 0
    rows = {"large": (400, 1.5), "small": (5, 1.5), "test": (0.5, 6)}
    api.send(
        [
            payment(id, amount=amount, risk=risk, channel="phone")
            for id, (amount, risk) in rows.items()
        ]
    )

    assert [api.payment(id)["decision"] for id in rows] == ["hold", "approve", "hold"]
    metrics = api.get("metrics", **{"from": "2026-03-01", "to": "2026-03-02"})
    assert (metrics["rule"], metrics["unknown_flagged"]) == ("saving", 2)
    for path in ("/threshold", "/policies", "/dashboard?version=v1"):
        assert "expected to save $0.00 or more" in boss.get(path).text
    assert "is expected to save $0.00 or more" in boss.get("/models/v1/try?example=fraud").text


def test_a_rank_is_never_multiplied_by_money(api, queue):
    assert (
        "only ranks" in api.post("policies", {"rule": "saving", "objective": "cost"}, 422)["detail"]
    )


def test_sure_frauds_cannot_be_squeezed_into_capacity_by_saving(api, model):
    request = {"rule": "saving", "daily_capacity": 1}
    assert api.post("policies/preview", request)["shortfall"]["rule"] == "score"
    assert "over capacity" in api.post("policies", request, 422)["detail"]


def test_the_page_shows_both_rules_and_the_effect_of_each_cost(model, boss):
    page = boss.get(f"/threshold?{FORM}&rule=saving").context
    assert [each.title for each in page["columns"]] == [
        "Now: policy 1",
        "By score",
        "By expected saving",
    ]

    names, _, a_day, _ = zip(*page["sensitivity"].rows, strict=True)
    assert (len(names), names[1]) == (8, "Cost of a review: double, $18.00")
    doubled = boss.get(f"/threshold?{FORM.replace('=9', '=18')}&rule=saving").context
    assert a_day[1].value == doubled["comparison"].rows[2][3].value < a_day[0].value


def test_a_new_version_keeps_the_rule_and_the_aim_while_it_can(api, model):
    api.post("policies", {"rule": "saving", "objective": "recall", "target": 0.8}, 201)
    policy = activate(train(api, learnable(prefix="more", seed=1, first_day=10)), actor="admin")
    assert (policy.rule, policy.basis, policy.target) == ("saving", "recall", 0.8)


def test_open_alerts_are_cleared_only_if_asked_and_never_from_someones_hands(
    api, queue, analyst_pages
):
    api.post("policies", {"target": 0.85}, 201)
    assert len(api.get("alerts")["results"]) == 5

    analyst_pages.post(f"/alerts/{queue[1]}/claim")
    api.label("t2", "fraud")
    applied = api.post("policies", {"clear_open_alerts": True}, 201)
    assert (applied["open_alerts"], applied["cleared_alerts"]) == (5, 2)
    decisions = [api.payment(f"t{number}")["decision"] for number in range(5)]
    assert decisions == ["hold", "hold", "hold", "approve", "approve"]
    assert "cleared this alert" in api.decide(queue[4], "fraud", 409)["detail"]


def test_reverting_restores_the_very_threshold_and_its_version(api, model, boss):
    first = active_policy()
    activate(train(api, learnable(prefix="more", seed=1, first_day=10)), actor="admin")
    api.post("policies", COSTS, 201)

    assert "changed the policy" in boss.post("/policies/1/revert", seen_policy=2).text
    assert "Policy 4 brings back policy 1" in boss.post("/policies/1/revert", seen_policy=3).text
    now = active_policy()
    assert (now.version, now.threshold, now.review_cost) == (
        model,
        first.threshold,
        first.review_cost,
    )
    assert "active already" in boss.post("/policies/4/revert", seen_policy=4).text


def test_by_api_too_two_admins_do_not_overwrite_each_other(api, queue):
    seen = api.post("policies/preview", {"target": 0.6})["replaces"]
    api.post("policies", {"target": 0.7, "replaces": seen}, 201)
    assert (
        "policy 3 is active"
        in api.post("policies", {"target": 0.6, "replaces": seen}, 409)["detail"]
    )


def test_history_sets_what_was_predicted_beside_what_happened(api, model, boss):
    api.send(learnable(400, prefix="t", seed=1, first_day=10))
    predicted, actual = boss.get("/policies").context["results"].rows

    held_out = active_policy().predicted["held_out"]
    assert (predicted[1].value, predicted[3].value) == (
        held_out["payments"],
        held_out["precision"]["value"],
    )
    live = api.get("metrics", **{"from": "2026-03-11"})
    assert (actual[1].value, actual[3].value) == (400, live["precision"]["value"])


@pytest.mark.parametrize("has_scores", [False, True])
def test_costs_entered_at_set_up_choose_the_threshold(api, boss, has_scores):
    def send():
        api.send_scores([0.9, 0.5, 0.1], ["fraud", "fraud", "legitimate"], history=True)

    if has_scores:
        send()
    entered = COSTS | {"review_cost": 500}
    boss.post("/welcome", time_zone="UTC", reporting_currency="eur", **entered)
    send()

    policy = Policy.objects.latest("number")
    assert (policy.threshold, policy.costs_are_placeholders) == (1, False)
    assert current_organisation().reporting_currency == ("USD" if has_scores else "EUR")


@pytest.mark.parametrize("rule", ["score", "saving"])
def test_each_figure_of_a_preview_opens_its_payments_at_costs_never_applied(model, boss, rule):
    def amounts(cell):
        lines = boss.download(f"{cell.link}&csv=1")
        return [(float(line["amount"]), line["label"], line["flagged"]) for line in lines]

    page = boss.get(f"/threshold?{FORM}&rule={rule}").context
    column = 2 if rule == "score" else 3
    assert len(page["sections"]) > 1
    for section in page["sections"][1:]:
        cells = {row[0]: row[column] for row in section["table"].rows}
        flagged = [label for _, label, _ in amounts(cells["Precision"])]
        assert cells["Precision"].value == flagged.count("fraud") / len(flagged)
        total = sum(
            9 + (label != "fraud") if is_flagged == "true" else amount / 2 + 20
            for amount, label, is_flagged in amounts(cells["Total cost"])
        )
        assert float(cells["Total cost"].value) == pytest.approx(total)
    # 200 payments come a day.
    a_day = page["comparison"].rows[2][column]
    assert len(amounts(a_day)) / model.score_set.count() == pytest.approx(a_day.value / 200)
    linked = [row[6] for row in page["chart"].rows[::20] if row[6].link]
    assert linked
    for missed in linked:
        lost = sum(amount / 2 + 20 for amount, _, _ in amounts(missed))
        assert float(missed.value) == pytest.approx(lost)


def test_the_list_of_payments_refuses_a_saving_that_it_cannot_work_out(queue, boss):
    assert "are ranks" in boss.get(f"/dashboard/payments?{FORM}&threshold=0", 404).text
    assert "incomplete" in boss.get("/dashboard/payments?review_cost=3", 400).text
