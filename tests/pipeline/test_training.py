import re
from hashlib import sha256

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from reviewqueue.errors import Refusal
from reviewqueue.pipeline import runs, training
from reviewqueue.pipeline.activation import activate
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry import versions
from reviewqueue.registry.models import ModelVersion, StoredModel, TrainingRun
from reviewqueue.transactions.models import Decision, Transaction
from scoring.models.candidates import BLEND
from tests.support.api import run_jobs
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment


def test_the_split_follows_time_not_the_order_of_the_file(api):
    rows = versions.training_rows(train(api, learnable()[::-1]))
    ids = dict(Transaction.objects.values_list("pk", "external_id"))
    fit, calibration, test = ([int(ids[pk][1:]) for pk in part] for part in rows)
    assert (fit, calibration + test) == ([*range(2000)], [*range(calibration[0], 2000)])
    assert (len(calibration), len(test)) == pytest.approx((400, 400), abs=60)


def test_stored_scores_come_from_fits_that_had_not_met_their_payments(api):
    """Trees can learn random labels by heart, and then seem to rank them perfectly."""
    random = np.random.default_rng(0)
    rows = [row | {"risk": random.normal(), "channel": "web"} for row in learnable(1000)]
    version = train(api, rows, candidates=(BLEND,))
    assert versions.report_of(version)["test"]["average_precision"] < 0.25
    scores = dict(version.score_set.values_list("transaction__external_id", "value"))
    is_fraud = [row["label"] == "fraud" for row in rows if row["id"] in scores]
    stored = [scores[row["id"]] for row in rows if row["id"] in scores]
    assert len(stored) < 500 and average_precision_score(is_fraud, stored) < 0.25


def test_the_backtest_and_the_fit_are_bounded_and_the_scores_stay_calibrated(api, monkeypatch):
    monkeypatch.setattr(training, "MOST_BACKTESTED", 300)
    monkeypatch.setattr("scoring.models.training.MOST_TO_FIT", 500)
    monkeypatch.setattr("scoring.models.training.FEWEST_TO_THIN_TO", 500)
    activate(version := train(api, learnable(4000)), actor="admin")
    assert version.score_set.count() == 300
    live = learnable(1000, prefix="t", seed=1, first_day=20)
    api.send([row | {"label": None} for row in live])
    scores = Decision.objects.values_list("score", flat=True)
    assert sum(scores) == pytest.approx(sum(row["label"] == "fraud" for row in live), rel=0.25)


def test_a_waiting_batch_is_scored_well_once_a_model_is_activated(api):
    live = learnable(1000, prefix="t", seed=1, first_day=10)
    batch = api.send([row | {"label": None} for row in live])
    version = train(api)
    run_jobs()
    assert active_policy() is None
    activate(version, actor="admin")
    run_jobs()
    assert api.get(f"batches/{batch['id']}")["scored"] == 1000
    decided = Transaction.objects.filter(batch=batch["id"]).order_by("pk")
    scores = np.array(decided.values_list("decision__score", flat=True))
    is_fraud = [row["label"] == "fraud" for row in live]
    assert average_precision_score(is_fraud, scores) > 0.75
    assert scores.sum() == pytest.approx(sum(is_fraud), rel=0.25)

    alerts = api.get("alerts", limit=1000)["results"]
    losses = [each["score"] * (float(each["transaction"]["amount"]) + 15) for each in alerts]
    assert losses == pytest.approx(sorted(losses, reverse=True))


def test_of_history_only_test_rows_are_evidence_and_they_never_choose_the_threshold(api):
    version = train(api)
    activate(version, actor="admin")
    report = versions.report_of(version)
    metrics = api.get("metrics", threshold=report["threshold"])
    assert all(metrics[cell] == report["test"][cell] for cell in ("tp", "fp", "fn", "tn"))
    assert api.post("policies/preview", {"rule": "score"})["threshold"] == report["threshold"]
    assert api.payment("h0")["score"] is None

    flipped = [{"id": f"h{number}", "label": "fraud"} for number in range(1700, 1990)]
    api.post("labels", {"labels": flipped})
    assert api.post("policies/preview", {"rule": "score"})["threshold"] == report["threshold"]


def test_a_payment_scores_the_same_alone_as_among_others(api):
    rows = [
        row | {"plan": 7 if row["label"] == "fraud" or n % 3 else "x"}
        for n, row in enumerate(learnable())
    ]
    activate(train(api, rows), actor="admin")
    fields = {"risk": 1.5, "plan": 7, "channel": "web"}
    api.send([payment("alone", **fields)])
    odd = payment("odd", risk="n/a", channel="fax", new="x")
    api.send([payment("among", **fields), odd, *(payment(f"t{n}", **fields) for n in range(8))])
    cased = payment("cased", RISK="1.50", Plan="7", channel="web")
    api.send([cased, payment("other", risk=0, channel="web")])
    assert len({api.payment(id)["score"] for id in ("alone", "among", "cased")}) == 1
    assert api.payment("odd")["score"] is not None


def test_a_new_version_keeps_the_costs_and_chooses_its_own_threshold(api):
    api.flag_from(700)
    api.post("policies", {"review_cost": 9}, 201)
    policy = activate(train(api), actor="admin")
    assert (policy.review_cost, policy.objective) == (90_000, "cost")
    assert (
        "from 0 to 1" in api.post("policies", {"objective": "manual", "target": 7}, 422)["detail"]
    )


def test_a_model_that_reloads_differently_is_not_stored(api, monkeypatch):
    class Drifted:
        def score(self, columns):
            return np.zeros(len(columns))

    monkeypatch.setattr(training, "load", lambda artifact: Drifted())
    with pytest.raises(Refusal, match="different scores"):
        train(api)
    assert not ModelVersion.objects.exists()


def test_a_new_version_of_scikit_learn_does_not_stop_scoring(api):
    activate(train(api), actor="admin")
    before = api.post("score", payment("t1", risk=2, channel="web"))["score"]
    StoredModel.objects.update(sklearn_version="0.1")
    versions._load_once.cache_clear()
    assert api.post("score", payment("t2", risk=2, channel="web"))["score"] == before > 0


UNREADABLE = {"content": b"junk", "sha256": sha256(b"junk").hexdigest(), "sklearn_version": "0.1"}


@pytest.mark.parametrize(
    ("damage", "cause"), [({"content": b"junk"}, "damaged"), (UNREADABLE, "scikit-learn 0.1")]
)
def test_with_an_unusable_model_payments_wait_and_one_button_retrains(api, admin, damage, cause):
    activate(train(api), actor="admin")
    StoredModel.objects.update(**damage)
    # Damage shows even in a process that loaded the model while it was whole.
    assert ("damaged" in Pages(admin).get("/models").text) == (cause == "damaged")
    versions._load_once.cache_clear()
    batch = api.send([payment(risk=0, channel="web")])
    assert batch["status"] == "waiting"
    assert cause in batch["waiting_for"]
    assert cause in api.post("score", payment("t2"), 202)["waiting_for"]

    boss = Pages(admin)
    assert 'href="/models">retrain' in boss.get("/").text
    notice = re.search('(?s)id="fault".*?</form>', boss.get("/models").text)[0]
    assert cause in notice and "Retrain</button>" in notice
    boss.post(re.search('action="(.*?)"', notice)[1])
    runs.train_for_run(TrainingRun.objects.get().pk)
    boss.post("/models/v2/activate")
    run_jobs()
    assert [api.payment(id)["model_version"] for id in ("t1", "t2")] == ["v2", "v2"]


def test_a_rank_left_in_the_queue_does_not_outbid_expected_loss(api):
    api.flag_from(500)
    api.send([payment("ranked", score=600, amount=1)])
    activate(train(api), actor="admin")
    api.send([payment("priced", risk=4, channel="phone")])
    assert [each["transaction"]["id"] for each in api.get("alerts")["results"]] == [
        "priced",
        "ranked",
    ]


def test_a_leaking_column_is_kept_out_and_named_until_an_admin_overrules(api, admin, client):
    rows = [row | {"Scenario": int(row["label"] == "fraud")} for row in learnable()]
    report = versions.report_of(train(api, rows))
    assert report["left_out"]["scenario"] == "gives the label away"
    client.force_login(admin)
    assert "Gives the label away" in client.get("/models/v1/inputs").text

    client.post("/models/v1/inputs/save", {"use-0": "input", "use-1": "shown"})
    report = versions.report_of(train(api, rows))
    assert "scenario" in report["inputs"]
    assert report["left_out"]["channel"] == "shown only, as an admin chose"
