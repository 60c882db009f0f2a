"""Withdrawing a batch leaves what another batch sent too."""

import pytest

from reviewqueue.transactions.models import Transaction
from tests.support.api import run_jobs
from tests.support.pages import Pages
from tests.support.payments import payment

ROWS = [payment(f"t{at}", score=each) for at, each in enumerate((0.9, 0.1, 0.8, 0.2))]


@pytest.fixture(autouse=True)
def threshold(api):
    api.flag_from(0.5)


def withdraw(api, batch):
    api.post(f"batches/{batch['id']}/withdraw", expect=202)
    run_jobs()


def decisions(api):
    stored = Transaction.objects.exclude(external_id="seed").values_list("external_id", flat=True)
    return {id: api.payment(id)["decision"] for id in stored}


def test_history_that_was_sent_again_as_live_is_scored_once_the_mistake_is_withdrawn(api, admin):
    first, second = api.send(ROWS, history=True), api.send(ROWS)
    pages = Pages(admin)
    assert f"withdraw batch {first['id']}" in pages.get(f"/batches/{second['id']}").text
    assert "they will be scored" in pages.get(f"/batches/{first['id']}/withdraw").text
    withdraw(api, first)
    assert decisions(api) == {"t0": "hold", "t1": "approve", "t2": "hold", "t3": "approve"}
    now = api.get(f"batches/{second['id']}")
    counts = [now[each] for each in ("status", "accepted", "duplicates", "scored", "alerts")]
    assert counts == ["done", 4, 0, 4, 2]
    withdraw(api, second)
    assert decisions(api) == {}


def test_of_overlapping_live_batches_the_overlap_stays_with_its_verdicts(api):
    first, _ = api.send(ROWS[:3]), api.send([ROWS[0], ROWS[3]])
    api.decide(api.payment("t0")["alert"]["id"], "fraud")
    withdraw(api, first)
    assert decisions(api) == {"t0": "reject", "t3": "approve"}
    assert api.said("t0") == [("hold", "scored"), ("reject", "verdict")]
    assert api.said("t2")[-1] == (None, None)


def test_live_that_was_sent_again_as_history_loses_its_alerts(api):
    first, _ = api.send(ROWS), api.send(ROWS, history=True)
    api.decide(api.payment("t0")["alert"]["id"], "fraud")
    withdraw(api, first)
    assert decisions(api) == dict.fromkeys(("t0", "t1", "t2", "t3"))
    assert (api.get("alerts")["results"], api.payment("t0")["label"]) == ([], None)
    assert api.said("t2")[-1] == (None, None)


def test_a_withdrawn_batch_keeps_nothing_alive(api):
    first, second = api.send(ROWS), api.send(ROWS)
    withdraw(api, second)
    withdraw(api, first)
    assert decisions(api) == {}


def test_only_the_labels_that_another_batch_gave_too_stay(api):
    def send(*labels):
        rows = [row | {"label": each} for row, each in zip(ROWS, labels, strict=True)]
        return api.send(rows, history=True)

    send(None, None, None, None)
    wrong = send("fraud", "fraud", "fraud", "legitimate")
    send("fraud", None, "legitimate", "legitimate")
    withdraw(api, wrong)
    labels = [api.payment(row["id"])["label"] for row in ROWS]
    assert labels == ["fraud", None, "legitimate", "legitimate"]


def test_the_score_and_status_of_the_withdrawn_batch_decide_nothing(api):
    wrong = api.send(
        [payment("a", score=0.1), payment("b", score=0.1, status="refunded")], history=True
    )
    api.send([payment("a", score=0.9), payment("b", score=0.2)])
    withdraw(api, wrong)
    assert decisions(api) == {"a": "hold", "b": "approve"}
    assert [api.payment(id)["score"] for id in "ab"] == [0.9, 0.2]
