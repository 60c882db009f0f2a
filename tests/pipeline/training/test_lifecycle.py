from decimal import Decimal

import pytest

from reviewqueue.alerts.models import Alert
from reviewqueue.pipeline import runs, training
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.thresholds import enter_costs
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry import versions
from reviewqueue.registry.models import ModelVersion, Score, StoredModel, TrainingRun
from reviewqueue.reports.challenge import compare_with_active
from reviewqueue.transactions.organisation import change_organisation
from scoring.models.candidates import LOGISTIC
from tests.support.models import train
from tests.support.payments import learnable

LIVE = learnable(1000, prefix="t", seed=1, first_day=10)


@pytest.fixture
def boss(admin, client, monkeypatch):
    monkeypatch.setattr(runs, "SHORTLIST", (LOGISTIC,))
    client.force_login(admin)
    return client


@pytest.fixture
def rivals(api):
    """v1 is active and blind to `risk`. v2 is not, and is in its shadow."""
    change_organisation(input_overrides={"risk": False}, actor="admin")
    enter_costs({"review_cost": Decimal(20)}, actor="admin")
    activate(train(api), actor="admin")
    api.post("policies", {"rule": "score"}, 201)
    change_organisation(input_overrides={}, actor="admin")
    return train(api, [])


def test_a_challenger_scores_every_live_payment_and_raises_nothing(api, rivals):
    batch = api.send([row | {"label": None} for row in LIVE])
    assert Score.objects.filter(version=rivals, transaction__batch=batch["id"]).count() == 1000
    assert set(Alert.objects.values_list("policy__version__name", flat=True)) == {"v1"}


def test_the_two_are_compared_in_money_on_the_same_unseen_payments(api, rivals, boss):
    api.send(LIVE)
    policy = active_policy()
    challenge = compare_with_active(rivals, policy)
    assert (challenge.labelled, challenge.winner) == (1000, rivals)

    def cost(version, threshold):
        scores = dict(
            Score.objects.filter(version=version).values_list("transaction__external_id", "value")
        )
        return sum(
            20
            if scores[row["id"]] >= threshold
            else (row["label"] == "fraud") * (float(row["amount"]) + 15)
            for row in LIVE
        )

    threshold = versions.report_of(rivals)["threshold"]
    assert challenge.challenger.cutoff.threshold == threshold
    assert challenge.active.cutoff.threshold == policy.threshold
    saving = cost(policy.version, policy.threshold) - cost(rivals, threshold)
    assert challenge.saving / 10_000 == pytest.approx(saving)
    assert 0 < challenge.saving_low < challenge.saving < challenge.saving_high
    assert "v2 is cheaper" in boss.get("/models").text


def test_neither_history_nor_verdicts_can_name_a_winner(api, rivals):
    before = compare_with_active(rivals, active_policy())
    assert (before.labelled, before.winner) == (len(versions.training_rows(rivals).test), None)
    api.send([row | {"label": None} for row in LIVE])
    for alert in api.get("alerts", limit=20)["results"]:
        api.decide(alert["id"], "fraud")
    after = compare_with_active(rivals, active_policy())
    assert (after.payments, after.labelled, after.winner) == (1000, 0, None)


def test_promoting_and_rolling_back_each_take_one_step_and_choose_a_threshold(api, rivals, boss):
    first = active_policy()
    boss.post("/models/v2/activate")
    promoted = active_policy()
    assert (promoted.version, promoted.review_cost) == (rivals, first.review_cost)
    assert promoted.threshold == versions.report_of(rivals)["threshold"] != first.threshold
    assert versions.challenger() is None

    assert "Roll back to v1" in boss.get("/models").text
    boss.post("/models/v1/activate")
    assert (active_policy().version, active_policy().threshold) == (first.version, first.threshold)


def test_a_damaged_challenger_stops_nothing_and_cannot_be_promoted(api, rivals, boss):
    StoredModel.objects.filter(version=rivals).update(content=b"junk")
    versions._load_once.cache_clear()
    assert api.send(LIVE)["status"] == "done"
    assert "damaged" in boss.post("/models/v2/activate", follow=True).text
    assert active_policy().version.name == "v1"


def test_training_from_the_page_makes_a_challenger_and_only_one_run_at_a_time(api, boss):
    api.send(learnable(), history=True)
    boss.post("/training/start")
    assert "being trained already" in boss.post("/training/start", follow=True).text
    assert "Waiting for a worker" in boss.get("/training").text
    runs.train_for_run(TrainingRun.objects.get().pk)
    assert (TrainingRun.objects.get().version, active_policy()) == (versions.challenger(), None)
    assert boss.get("/training")["HX-Refresh"] == "true"


def test_a_run_cancelled_at_the_last_moment_leaves_no_version(api, boss, monkeypatch):
    api.send(learnable(), history=True)
    boss.post("/training/start")
    monkeypatch.setattr(training, "build_report", lambda *_: boss.post("/training/cancel") and {})
    runs.train_for_run(TrainingRun.objects.get().pk)
    assert not ModelVersion.objects.published().exists()
    assert "was cancelled" in boss.get("/models").text


def test_a_run_that_cannot_train_says_why(boss):
    boss.post("/training/start")
    runs.train_for_run(TrainingRun.objects.get().pk)
    assert "0 payments can be used" in boss.get("/models").text


def test_history_that_arrives_before_the_first_activation_is_scored(api):
    version = train(api)
    api.send(LIVE, history=True)
    activate(version, actor="admin")
    assert api.payment("t0")["score"] is not None


def test_own_scores_are_not_judged_on_the_rows_that_chose_their_threshold(api):
    rows = learnable()
    lowest_fraud = next(row for row in rows[1700:] if row["label"] == "fraud")
    lowest_fraud |= {"risk": -1, "amount": "99999"}
    rival = train(api, [row | {"score": row["risk"]} for row in rows])
    api.post("policies", {"insist": True}, 201)
    assert active_policy().threshold == -1
    assert compare_with_active(rival, active_policy()).active.cutoff.threshold > 0
