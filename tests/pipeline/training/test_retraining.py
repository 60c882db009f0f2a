"""The schedule: when it trains, what it takes live, and what it prunes."""

import numpy as np
import pytest

from reviewqueue.events.models import Event
from reviewqueue.pipeline import pruning, retraining
from reviewqueue.pipeline.activation import activate
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.models import ModelVersion, StoredModel, TrainingRun
from reviewqueue.registry.versions import challenger, report_of
from reviewqueue.transactions.models import Batch
from scoring.models.candidates import BOOSTING, LOGISTIC
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment
from tests.support.shop import day, review, run_schedule, unlabelled


@pytest.fixture(autouse=True)
def clock(time_machine, monkeypatch):
    monkeypatch.setattr(retraining, "SHORTLIST", (LOGISTIC,))
    time_machine.move_to(day(10.5))
    return lambda number: time_machine.move_to(day(number))


@pytest.fixture
def live(api):
    """v1 is active."""
    api.configure(spot_check_share=0, pattern_check_share=0)
    api.send(learnable(), history=True)
    return activate(train(api, []), actor="admin")


def a_day(api, number, count=200):
    api.send(learnable(count, prefix=f"d{number}-", seed=number, first_day=number))


def held_back():
    return [each["check"] for each in TrainingRun.objects.latest("pk").failed_checks]


def test_it_trains_after_each_day_that_brought_labels_and_takes_the_version_live(api, live, clock):
    a_day(api, 10)
    assert not run_schedule()
    clock(11.01)
    assert run_schedule() and not run_schedule()
    policy = active_policy()
    assert (policy.version.name, policy.applied_by, challenger()) == ("v2", "the schedule", None)
    assert TrainingRun.objects.get().status == "done"
    clock(12.01)
    assert not run_schedule()


@pytest.mark.parametrize(("every", "trains"), [(None, False), (3, False), (2, True)])
def test_the_period_is_in_whole_days(api, live, clock, every, trains):
    api.configure(retrain_every_days=every)
    a_day(api, 10)
    clock(12.01)
    assert run_schedule() == trains


def test_the_first_model_comes_by_itself_the_day_after_the_history(api, clock):
    api.send(learnable(), history=True)
    assert not run_schedule()
    clock(11.01)
    assert run_schedule() and active_policy().version.is_calibrated


def test_with_too_few_frauds_it_does_not_try(api, clock):
    api.send(learnable(300), history=True)
    clock(11.01)
    assert not run_schedule()


def test_it_waits_for_a_batch_that_is_still_arriving(api, live, clock):
    clock(11.01)
    a_day(api, 10)
    Batch.objects.update(is_stored=False)
    assert not run_schedule()
    clock(11.1)
    assert run_schedule()


def test_an_aim_that_one_version_cannot_meet_is_tried_again_by_the_next(api, live):
    api.post("policies", {"objective": "recall", "target": 0.8, "daily_capacity": 30}, 201)
    api.configure(input_overrides={"risk": False})
    assert activate(train(api, []), actor="admin", insist=True).objective == "f1"
    api.configure(input_overrides={})
    policy = activate(train(api, []), actor="admin")
    assert (policy.objective, policy.target, policy.unmet_aim) == ("recall", 0.8, {})


def test_one_switch_leaves_promotion_to_an_admin(api, live, clock):
    api.configure(promote_automatically=False)
    a_day(api, 10)
    clock(11.01)
    assert run_schedule()
    assert (active_policy(), challenger().name, held_back()) == (live, "v2", [])


def test_a_new_fraud_is_flagged_the_day_after_analysts_find_it(api, live, clock):
    def attack(number):
        fields = {"risk": -3, "channel": "app", "label": "fraud", "amount": "60"}
        at = day(number + 0.6).isoformat()
        return [payment(f"a{number}-{n}", occurred_at=at, **fields) for n in range(25)]

    api.send(unlabelled(attack(10)))
    assert api.get("alerts")["results"] == []
    api.post("policies", {"objective": "manual", "target": 0}, 201)
    clock(11.7)
    api.send(unlabelled(attack(11)))
    review(api, attack(11))
    api.post("policies", {"objective": "cost"}, 201)
    clock(12.01)
    assert run_schedule()
    assert api.send(unlabelled(attack(12)))["alerts"] == 25


def test_more_alerts_are_no_jump_when_they_are_on_an_attack(api, live, clock):
    at = (day(10 + n / 200).isoformat() for n in range(200))
    attack = [
        payment(f"a{n}", occurred_at=each, risk=0, channel="app") for n, each in enumerate(at)
    ]
    api.post("policies", {"review_cost": 20}, 201)
    a_day(api, 10)
    api.post("policies", {"objective": "manual", "target": 0}, 201)
    api.send(unlabelled(attack))
    for alert in api.get("alerts", limit=1000)["results"]:
        if alert["transaction"]["id"] in {row["id"] for row in attack[::5]}:
            api.decide(alert["id"], "fraud")
    api.post("policies", {"objective": "cost", "clear_open_alerts": True}, 201)
    clock(11.01)
    run_schedule()
    alerts = report_of(ModelVersion.objects.get(name="v2"))["alerts"]
    assert alerts["ours"] > 3 * alerts["theirs"]
    assert active_policy().version.name == "v2"


def test_a_version_that_is_worse_stays_in_shadow_and_the_admin_is_told(api, admin, live, clock):
    api.configure(input_overrides={"risk": False})
    api.post("policies", {"daily_capacity": 30}, 201)
    a_day(api, 10)
    clock(11.01)
    run_schedule()
    assert (active_policy().version.name, challenger().name, held_back()) == ("v1", "v2", ["worse"])
    assert Event.objects.filter(action="model.held_back").count() == 1

    boss = Pages(admin)
    assert "v2 did not pass its checks" in boss.get("/").text
    assert "It ranks fraud worse than v1" in boss.get("/models").text
    assert "It is worse than v1. Its average precision is " in boss.get("/models/v2").text
    boss.post("/models/v2/activate")
    assert "did not go live" not in boss.get("/models").text


def test_a_wrong_file_of_chargebacks_does_not_go_live(api, live, clock):
    api.post("policies", {"review_cost": 12}, 201)
    wrong = np.random.default_rng(0).choice(2000, 300, replace=False)
    api.post("labels", {"labels": [{"id": f"h{n}", "label": "fraud"} for n in wrong]})
    clock(11.01)
    run_schedule()
    assert active_policy().version.name == "v1" and "jump" in held_back()


def test_scores_that_do_not_add_up_to_the_frauds_do_not_go_live(api, live, clock, monkeypatch):
    from scoring.models import training

    fit = training.fit_sigmoid

    def too_low(*rows):
        return (sigmoid := fit(*rows))._replace(intercept=sigmoid.intercept - 4)

    monkeypatch.setattr(training, "fit_sigmoid", too_low)
    a_day(api, 10)
    clock(11.01)
    run_schedule()
    assert (active_policy(), held_back()) == (live, ["calibration"])


def test_it_never_replaces_the_senders_own_scores(api, clock):
    api.send([row | {"score": row["risk"]} for row in learnable()], history=True)
    clock(11.01)
    run_schedule()
    assert (active_policy().version.name, held_back()) == ("external", [])


def test_the_report_says_when_a_version_is_no_better(api, viewer, live):
    comparison = report_of(train(api, []))["comparison"]
    assert comparison["lead"]["ours"] == pytest.approx(comparison["lead"]["theirs"])
    assert "It is no better than v1" in Pages(viewer).get("/models/v2").text


def test_the_kind_of_model_stays_and_is_challenged_every_four_weeks(api, clock):
    activate(train(api, candidates=(BOOSTING, BOOSTING)), actor="admin")
    assert retraining.scheduled_candidates() == (BOOSTING,)
    clock(39)
    assert retraining.scheduled_candidates() == (BOOSTING, LOGISTIC)


def test_an_old_version_keeps_its_report_and_its_decisions_but_no_more(
    api, admin, live, monkeypatch
):
    monkeypatch.setattr(pruning, "KEPT_VERSIONS", 2)
    api.send([payment("decided", occurred_at=day(10).isoformat(), risk=4, channel="phone")])
    before = api.payment("decided")
    for _ in range(2):
        activate(train(api, []), actor="admin")
    ModelVersion.objects.filter(name="v2").update(is_kept=True)
    for _ in range(3):
        train(api, [])

    pruned = ModelVersion.objects.filter(is_pruned=True)
    assert sorted(each.name for each in pruned) == ["v1", "v4"]
    assert [each.transaction.external_id for each in live.version.score_set.all()] == ["decided"]
    assert not StoredModel.objects.get(version=live.version).content
    assert api.payment("decided") == before

    boss = Pages(admin)
    for path in ("", "/v1", "/v1/candidates", "/v1/inputs", "/v1/drift", "/v1/try"):
        assert "runed" in boss.get(f"/models{path}").text
    assert "has been pruned" in boss.post("/models/v1/activate").text
    assert active_policy().version.name == "v3"
