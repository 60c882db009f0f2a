import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.pipeline.activation import activate
from reviewqueue.reports.exports import export
from reviewqueue.transactions.models import Decision, Transaction
from tests.support.api import Api, run_jobs
from tests.support.models import train
from tests.support.payments import learnable, payment


def test_one_payment_scores_as_it_would_in_a_batch(api):
    rows = [row | {"customer": f"c{place % 50}"} for place, row in enumerate(learnable())]
    activate(train(api, rows), actor="admin")
    row = payment(occurred_at="2026-03-12", risk=6, channel="phone", customer="c1")
    alone = api.post("score", row)
    assert (alone["decision"], alone["missing_inputs"]) == ("hold", [])
    assert "Risk" in alone["reasons"][0]["text"]
    assert api.post("score", row) == alone

    api.post(f"batches/{alone['batch']}/withdraw", expect=202)
    run_jobs()
    api.send([row, payment("other", risk=0, channel="web")])
    batched = api.payment()
    assert batched["score"] == pytest.approx(alone["score"], abs=1e-12)
    assert [each["text"] for each in batched["alert"]["reasons"]] == [
        each["text"] for each in alone["reasons"]
    ]


def test_one_payment_waits_for_a_model_and_is_decided_later(api):
    reply = api.post("score", payment(risk=6, channel="phone"), 202)
    assert (reply["decision"], reply["waiting_for"]) == ("pending", "a model")
    activate(train(api), actor="admin")
    run_jobs()
    assert api.said("t1") == [("hold", "scored")]


def test_one_bad_or_conflicting_payment_is_refused(api, queue):
    assert api.post("score", payment("new", amount="lots"), 422)["errors"][0]["field"] == "amount"
    no_id = {"occurred_at": "2026-03-01", "amount": 1}
    assert api.post("score", no_id, 422)["errors"][0]["field"] == "id"
    api.post("score", payment("t1", amount="5"), 409)
    assert not Transaction.objects.filter(external_id="new").exists()


@pytest.mark.parametrize("status", ["declined", "cancelled", "refunded"])
def test_a_later_status_closes_the_alert_and_cannot_be_taken_back(api, queue, status):
    assert api.set_status("t0", status)["decision"] == "reject"
    api.set_status("t0", status)
    assert queue[0] not in [each["id"] for each in api.get("alerts")["results"]]
    assert api.said("t0") == [("hold", "scored"), ("reject", "status")]
    api.set_status("t0", "authorised", 409)


def test_only_a_sender_changes_a_status(queue, analyst, integration):
    Api(analyst).set_status("t0", "cancelled", 403)
    assert Api(integration).set_status("t0", "cancelled")["status"] == "cancelled"


@pytest.mark.parametrize("fallback", ["approve", "reject"])
def test_unsure_and_expired_come_to_what_the_admin_set_and_label_nothing(api, queue, fallback):
    change_review_settings(
        actor="admin", when_unsure=fallback, when_expired=fallback, expire_after_hours=1
    )
    api.decide(queue[0], "unsure")
    Alert.objects.filter(pk=queue[1]).update(raised_at=timezone.now() - timedelta(days=1))
    expire_alerts()
    change_review_settings(actor="admin", when_unsure="hold", when_expired="hold")
    for id, cause in (("t0", "verdict"), ("t1", "expired")):
        assert (api.payment(id)["decision"], api.payment(id)["label"]) == (fallback, None)
        assert api.said(id) == [("hold", "scored"), (fallback, cause)]
    api.decide(queue[1], "fraud" if fallback == "approve" else "legitimate")
    assert api.said("t1")[-1][0] == api.payment("t1")["decision"] != fallback


def test_following_the_cursor_gives_each_message_once(api, queue):
    seen, page = [], {"cursor": 0, "next": True}
    while page["next"]:
        page = api.get("events", after=page["cursor"], limit=4)
        seen += [each["data"]["id"] for each in page["results"]]
    assert seen == [f"t{number}" for number in range(6)]
    api.decide(queue[0], "fraud")
    (news,) = api.get("events", after=page["cursor"])["results"]
    assert (news["data"]["id"], news["data"]["sequence"]) == ("t0", 2)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"risk": None}, {"missing_inputs": ["risk"], "changed_inputs": []}),
        ({"risk": "high"}, {"missing_inputs": [], "changed_inputs": ["risk"]}),
        ({"channel": 3}, {"missing_inputs": [], "changed_inputs": ["channel"]}),
    ],
)
def test_an_input_that_vanishes_or_changes_type_is_told_once(api, change, fault):
    activate(train(api), actor="admin")
    for prefix in "ab":
        rows = learnable(30, prefix=prefix, first_day=10, labelled=False)
        assert fault.items() <= api.send([row | change for row in rows]).items()
    told = [each for each in api.get("events")["results"] if each["type"].startswith("batch")]
    assert [fault.items() <= each["data"].items() for each in told] == [True]


def test_an_input_that_vanishes_late_in_a_large_batch_is_told(api):
    activate(train(api), actor="admin")
    rows = [payment(f"t{number}", customer="c", channel="web") for number in range(CHUNK_ROWS + 99)]
    rows[:CHUNK_ROWS] = [row | {"risk": 0} for row in rows[:CHUNK_ROWS]]
    assert api.send(rows)["missing_inputs"] == ["risk"]


def test_a_new_column_is_kept_and_is_no_fault(api):
    activate(train(api), actor="admin")
    batch = api.send([payment(risk=0, channel="web", voucher="spring")])
    assert batch["missing_inputs"] == batch["changed_inputs"] == []
    assert api.payment()["attributes"]["voucher"] == "spring"


def test_an_undo_brings_back_what_the_alert_had_come_to(api, queue, analyst_pages):
    change_review_settings(actor="admin", expire_after_hours=1)
    Alert.objects.update(raised_at=timezone.now() - timedelta(days=1))
    expire_alerts()
    change_review_settings(actor="admin", when_expired="approve")
    analyst_pages.decide(queue[0], "fraud")
    analyst_pages.undo()
    assert [each for each, _ in api.said("t0")] == ["hold", "reject", "hold"]


def test_one_payment_can_be_told_how_to_read_its_date_and_amount(api):
    row = payment(occurred_at="03/04/2026", amount="1,234")
    assert "?date_order=" in api.post("score", row, 422)["detail"]
    reply = api.post("score?date_order=day-first&decimal_mark=point", row, 202)
    assert (reply["occurred_at"][:10], float(reply["amount"])) == ("2026-04-03", 1234)


def test_one_stored_decision_follows_a_payment_and_everything_reads_it(api, queue):
    def stored():
        return Decision.objects.values_list("outcome", "cause").get(transaction__external_id="t0")

    assert stored() == ("hold", "scored")
    api.decide(queue[0], "legitimate")
    assert stored() == ("approve", "verdict")
    api.set_status("t0", "cancelled")
    assert stored() == api.said("t0")[-1] == ("reject", "status")

    Decision.objects.filter(transaction__external_id="t0").update(outcome="hold")
    exported = csv.DictReader(io.StringIO(b"".join(export("scores", "csv")).decode()))
    assert api.payment("t0")["decision"] == "hold"
    assert [row["decision"] for row in exported if "t0" in row.values()] == ["hold"]
