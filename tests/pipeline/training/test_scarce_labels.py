from datetime import timedelta

import pytest

from reviewqueue.errors import Refusal
from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import report_of
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import change_organisation
from scoring.models.candidates import EVERY_CANDIDATE
from tests.support.figures import forget_rollups
from tests.support.models import train
from tests.support.payments import START, learnable, payment


def day(number):
    return (START + timedelta(days=number)).isoformat()


def unlabelled(rows):
    return [row | {"label": None} for row in rows]


def test_silence_counts_only_when_old_enough_and_overrides_no_verdict(api, queue):
    Transaction.objects.filter(external_id="seed").delete()
    forget_rollups()
    api.decide(queue[0], "fraud")
    api.send([payment("t4", status="cancelled")])
    api.send([payment("young", occurred_at=day(25), score=0.1)])
    change_organisation(outcomes_complete_after_days=10, actor="admin")
    assert api.get("metrics")["tn"] == 0

    api.label("t1", "fraud", labelled_at=day(0.6))
    assert api.get("metrics", **{"from": day(0)})["tn"] == 0
    api.charge_back_old_payments(day(30))
    api.send([payment("old", occurred_at=day(5), score=0.1)])
    metrics = api.get("metrics", **{"from": day(0.55)})
    assert (metrics["tn"], metrics["unknown"]) == (1, 1)
    metrics = api.get("metrics", **{"from": day(0), "to": day(1)})
    assert (metrics["tp"], metrics["fp"], metrics["unknown_flagged"]) == (2, 0, 3)


def test_payments_from_before_the_chargeback_list_began_stay_unknown(api):
    api.send([payment(f"t{at}", occurred_at=day(at), score=0.1) for at in (0, 110)], history=True)
    api.charge_back_old_payments(day(100), day(130))
    change_organisation(outcomes_complete_after_days=10, actor="admin")
    metrics = api.get("metrics", threshold=1)
    assert (metrics["tn"], metrics["unknown"]) == (1, 1)


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (unlabelled(learnable()), "0 frauds are known, and 50 are needed"),
        (learnable(300), "frauds are known, and 50 are needed"),
        ([row | {"label": "legitimate"} for row in learnable()], "0 frauds are known"),
    ],
    ids=["no labels", "few frauds", "no frauds"],
)
def test_with_too_few_frauds_an_isolation_forest_fills_the_queue(api, viewer, client, rows, why):
    version = train(api, rows)
    assert (version.method, version.is_calibrated) == ("Isolation forest", False)
    assert why in report_of(version)["too_few_labels"]
    activate(version, actor="admin")
    live = learnable(500, prefix="t", seed=1, first_day=10, labelled=False)
    batch = api.send([*live, payment("odd", amount=90_000, risk=9, channel="phone")])
    assert 1 <= batch["alerts"] < 50
    assert api.payment("odd")["alert"]["reasons"]

    client.force_login(viewer)
    assert why in client.get("/models").text
    assert "Its scores are not probabilities" in client.get("/models/v1").text
    assert (
        "Probability of fraud"
        not in client.get(f"/alerts/{api.payment('odd')['alert']['id']}").text
    )


def test_the_page_says_when_there_are_enough_labels_for_more(api, viewer, client):
    activate(train(api, unlabelled(learnable())), actor="admin")
    api.send(learnable(), history=True)
    client.force_login(viewer)
    assert "enough to train a model that learns" in client.get("/models").text


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([row | {"label": "fraud"} for row in learnable()], {}, "one class teaches nothing"),
        (learnable(99), {}, "99 payments can be used, and 100 are needed"),
        (learnable(300), {"candidates": EVERY_CANDIDATE}, "Cannot compare"),
    ],
    ids=["all fraud", "few payments", "compare"],
)
def test_what_cannot_be_trained_is_refused_saying_why(api, rows, options, cause):
    with pytest.raises(Refusal, match=cause):
        train(api, rows, **options)
    assert not ModelVersion.objects.exists()


def test_an_isolation_forest_never_follows_a_model_that_learned(api):
    activate(train(api), actor="admin")
    retractions = [{"id": row["id"], "retract": True} for row in learnable()]
    api.post("labels", {"labels": retractions})
    with pytest.raises(Refusal, match="0 frauds are known"):
        train(api, [])


def test_history_that_starts_with_nothing_but_fraud_still_trains(api):
    rows = [
        row | {"label": "fraud" if n < 95 else "legitimate"} for n, row in enumerate(learnable(100))
    ]
    assert "labelled legitimate, and need 10" in report_of(train(api, rows))["too_few_labels"]
