import pytest

from reviewqueue.transactions.models import Label
from tests.support.payments import payment


def test_a_label_may_arrive_before_its_payment(api):
    reply = api.label("t1", "fraud", labelled_at="2026-03-20")
    assert (reply["accepted"], reply["unmatched"]) == (1, 1)
    api.store([payment(label="legitimate")])
    assert api.payment()["label"] == "fraud"


def test_the_latest_by_date_wins_whatever_order_they_come_in(api):
    api.store([payment(label="legitimate")])
    api.label("t1", "fraud", labelled_at="2026-04-02")
    api.label("t1", "legitimate", labelled_at="2026-04-01")
    assert api.payment()["label"] == "fraud"


def test_sending_old_files_again_overturns_nothing(api):
    api.store([payment(label="legitimate")])
    api.label("t1", "fraud")
    api.store([payment(label="legitimate")])
    assert api.label("t1", "fraud")["duplicates"] == 1
    assert (api.payment()["label"], Label.objects.count()) == ("fraud", 2)


def test_a_resend_may_bring_a_label(api):
    api.store([payment()])
    assert api.store([payment(label="fraud")])["duplicates"] == 1
    assert api.payment()["label"] == "fraud"


def test_a_label_dated_in_the_future_can_still_be_corrected(api):
    api.store([payment()])
    api.label("t1", "fraud", labelled_at="2099-01-01")
    api.label("t1", "legitimate")
    assert api.payment()["label"] == "legitimate"


@pytest.mark.parametrize(
    ("verdict", "outcome", "source", "stands"),
    [
        ("legitimate", "fraud", "chargeback", "fraud"),
        ("legitimate", "fraud", "customer", "fraud"),
        ("fraud", "legitimate", "import", "legitimate"),
        ("fraud", "legitimate", "customer", "fraud"),
    ],
)
def test_outcomes_outrank_verdicts_except_it_was_me(api, queue, verdict, outcome, source, stands):
    api.label("t0", outcome, source)
    api.decide(queue[0], verdict)
    assert api.payment("t0")["label"] == stands


def test_retracting_an_outcome_leaves_the_verdict(api, queue):
    api.decide(queue[0], "legitimate")
    for id in ("t0", "t1"):
        api.label(id, "fraud")
        api.retract(id)
    assert [api.payment(id)["label"] for id in ("t0", "t1")] == ["legitimate", None]


def test_a_forgotten_label_or_a_forged_verdict_is_rejected(api):
    rows = [
        {"id": "a"},
        {"id": "b", "label": "fraud", "source": "verdict"},
        {"id": "c", "label": 1},
    ]
    reply = api.post("labels", {"labels": rows})
    assert [(error["row"], error["field"]) for error in reply["errors"]] == [
        (1, "label"),
        (2, "source"),
    ]
    assert (reply["received"], reply["accepted"], reply["rejected"]) == (3, 1, 2)


def test_history_sent_after_a_chargeback_does_not_overturn_it(api):
    api.store([payment()])
    api.label("t1", "fraud", labelled_at="2026-04-02")
    api.store([payment(label="legitimate")], history=True)
    assert api.payment()["label"] == "fraud"


def test_a_retracted_label_can_be_given_again(api):
    api.store([payment()])
    api.label("t1", "fraud")
    api.retract("t1")
    assert api.label("t1", "fraud")["accepted"] == 1
