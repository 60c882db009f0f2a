from datetime import timedelta

import pytest

from reviewqueue.errors import Refusal
from reviewqueue.evidence.ledger import forget_facts
from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import report_of
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.team import change_team
from scoring.candidates import EVERY_CANDIDATE
from tests.support.models import train
from tests.support.payments import START, learnable, payment


def day(number):
    return (START + timedelta(days=number)).isoformat()


def unlabelled(rows):
    return [row | {"label": None} for row in rows]


def send_chargebacks(api, rows, *, delay, until):
    due = [
        (row["id"], number / 200 + delay)
        for number, row in enumerate(rows)
        if row["label"] == "fraud"
    ]
    labels = [
        {"id": id, "label": "fraud", "source": "chargeback", "labelled_at": day(at)}
        for id, at in due
        if at <= until
    ]
    api.post("labels", {"labels": labels})


def test_chargebacks_alone_are_enough_once_the_admin_says_when_they_are_complete(
    api, admin, client
):
    rows = learnable(3000)
    send_chargebacks(api, rows, delay=3, until=15)
    with pytest.raises(Refusal, match=r"one class.*outcomes are complete"):
        train(api, unlabelled(rows))

    client.force_login(admin)
    client.post("/settings", {"save": "learning", "outcomes_complete_after_days": 5})
    report = report_of(train(api, []))
    assert report["test"]["average_precision"] > 0.7
    # Days 10 to 12 have chargebacks, but may yet get more, so neither class is used from them.
    assert day(9.5) < report["rows"]["test"]["to"] <= day(10)
    used = rows[: sum(part["payments"] for part in report["rows"].values())]
    assert sum(part["frauds"] for part in report["rows"].values()) == sum(
        row["label"] == "fraud" for row in used
    )


def test_silence_counts_only_when_old_enough_and_overrides_no_verdict(api, queue):
    Transaction.objects.filter(external_id="seed").delete()
    forget_facts()
    api.decide(queue[0], "fraud")
    api.send([payment("t4", status="cancelled")])
    api.send([payment("young", occurred_at=day(25), score=0.1)])
    change_team(outcomes_complete_after_days=10, actor="admin")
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
    change_team(outcomes_complete_after_days=10, actor="admin")
    metrics = api.get("metrics", threshold=1)
    assert (metrics["tn"], metrics["unknown"]) == (1, 1)


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (unlabelled(learnable()), "0 usable fraud labels, and 50 are needed"),
        (learnable(300), "usable fraud labels, and 50 are needed"),
        ([row | {"label": "legitimate"} for row in learnable()], "one class teaches nothing"),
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
    assert "Its scores are not chances" in client.get("/models/v1").text
    assert "Chance of fraud" not in client.get(f"/alerts/{api.payment('odd')['alert']['id']}").text


def test_the_page_says_when_there_are_enough_labels_for_more(api, viewer, client):
    activate(train(api, unlabelled(learnable())), actor="admin")
    api.send(learnable(), history=True)
    client.force_login(viewer)
    assert "enough to train a model that learns" in client.get("/models").text


def test_verdicts_alone_never_pass_for_enough_labels(api):
    api.flag_from(0.5)
    api.send(
        [
            row | {"score": 0.9 if number < 120 else 0.1}
            for number, row in enumerate(unlabelled(learnable()))
        ]
    )
    for number, alert in enumerate(api.get("alerts", limit=120)["results"]):
        api.decide(alert["id"], "fraud" if number % 2 else "legitimate")
    assert "Another 60 are no fair sample" in report_of(train(api, []))["too_few_labels"]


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
    change_team(outcomes_complete_after_days=90, actor="admin")
    with pytest.raises(Refusal, match="until the outcomes of their days are complete"):
        train(api, [])


def test_history_that_starts_with_nothing_but_fraud_still_trains(api):
    rows = [
        row | {"label": "fraud" if n < 90 else "legitimate"} for n, row in enumerate(learnable(120))
    ]
    assert "has 0 labelled legitimate" in report_of(train(api, rows))["too_few_labels"]
