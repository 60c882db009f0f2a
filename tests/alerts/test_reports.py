"""Reporting any payment, and sending one to the queue."""

from datetime import timedelta

import numpy as np
import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.spot_checks import checkable
from reviewqueue.alerts.undo import last_step
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.reading import read_payments
from reviewqueue.events.models import Event
from reviewqueue.policy.models import ListEntry, in_force
from reviewqueue.reports.dashboards.savings import FRAUD_PARTS, fates_of
from reviewqueue.reports.team import team_report
from reviewqueue.transactions.days import team_zone
from tests.support.api import Api
from tests.support.desk import paid, pk, report, state
from tests.support.pages import Pages


@pytest.fixture
def shop(api):
    api.flag_from(0.5)
    api.configure(spot_check_share=0)
    shared = {"device": "d1", "ip": "203.0.113.9"}
    api.send(
        [
            paid("missed", 0, card="tok_one", **shared),
            paid("linked", 1, **shared),
            paid("colleague", 1, ip=shared["ip"]),
            paid("flagged", 2, 0.9, card="tok_two"),
        ]
    )
    return api.payment("flagged")["alert"]["id"]


def test_a_payments_page_says_what_was_decided_and_why(api, shop, viewer):
    api.add_rule("amount > 500", "block")
    api.send([paid("blocked", amount=900)])
    api.label("missed", "fraud", reason="10.4")
    api.decide(shop, "legitimate")
    expected = {
        "missed": [
            "approved, because it was below the threshold",
            "Chargeback",
            "10.4",
            "Policy 2",
        ],
        "flagged": ["over the threshold. It was later approved by an analyst&#x27;s verdict"],
        "blocked": ["blocked by the rule “Watch list”"],
        "seed": ["loaded as history"],
    }
    for id, texts in expected.items():
        page = Pages(viewer).get(f"/payments/{pk(id)}").text
        assert [text for text in texts if text not in page] == [] and "Report fraud" not in page


@pytest.mark.parametrize("tell", [{}, {"tell": "on"}])
def test_an_approved_payment_is_reported_with_its_links_and_undone(api, shop, analyst_pages, tell):
    offered = analyst_pages.get(f"/payments/{pk('missed')}/report-as/fraud").context["offered"]
    assert [(each.external_id, shares) for each, shares in offered] == [("linked", ["device"])]
    report(
        analyst_pages, "missed", "fraud", linked=["linked", "colleague"], note="She rang", **tell
    )
    after = "reject" if tell else "approve", "fraud"
    assert [state(api, id) for id in ("missed", "linked")] == [after, after]
    assert state(api, "colleague") == ("approve", None)
    assert api.said("missed")[1:] == [("reject", "reported")] * bool(tell)
    assert "She rang" in analyst_pages.get(f"/payments/{pk('missed')}").text
    api.send([paid("again", 3, device="d1")])
    assert api.payment("again")["decision"] == "hold"

    analyst_pages.undo()
    assert [state(api, id) for id in ("missed", "linked")] == [("approve", None)] * 2
    assert api.said("linked")[1:] == [("reject", "reported"), ("approve", "undo")] * bool(tell)
    actions = Event.objects.filter(subject=f"transaction:{pk('linked')}", actor="analyst")
    assert [x.action for x in actions.order_by("pk")] == [
        "payment.reported",
        "payment.report_undone",
    ]


def test_a_report_outranks_a_colleagues_verdict_and_ends_its_block(
    api, shop, analyst_pages, colleague
):
    Api(colleague).post(f"alerts/{shop}/verdict", {"verdict": "fraud", "block": ["card"]})

    def standing():
        return *state(api, "flagged"), ListEntry.objects.filter(in_force(timezone.now())).count()

    report(analyst_pages, "flagged", "legitimate", tell="on")
    assert standing() == ("approve", "legitimate", 0)
    assert team_report(7).by_analyst["colleague"].good_rejected == 1
    analyst_pages.undo()
    assert standing() == ("reject", "fraud", 1)


def test_a_report_on_a_held_payment_decides_its_alert_and_vouches_for_nobody(
    api, shop, analyst_pages
):
    report(analyst_pages, "flagged", "fraud")
    assert state(api, "flagged") == ("reject", "fraud")
    assert team_report(7).everyone.with_outcome == 0
    analyst_pages.undo()
    assert (*state(api, "flagged"), Alert.objects.get().status) == ("hold", None, "open")


def test_undoing_a_report_keeps_the_payments_chargebacks(api, shop, analyst_pages):
    api.label("missed", "fraud", labelled_at="2026-03-20")
    api.label("missed", None, reason="13.1", labelled_at="2026-03-21")
    report(analyst_pages, "missed", "legitimate")
    assert state(api, "missed") == ("approve", "legitimate")
    analyst_pages.undo()
    assert state(api, "missed") == ("approve", "fraud")
    assert Knowledge().chargebacks.is_fraud.tolist() == [True, False]


def test_a_page_from_before_a_change_reports_nothing(api, shop, analyst_pages):
    page = analyst_pages.get(path := f"/payments/{pk('missed')}/report-as/legitimate").text
    seen = page.partition('name="seen" value="')[2].partition('"')[0]
    api.label("missed", "fraud")
    assert "this payment has changed" in analyst_pages.post(path, seen=seen).text
    assert state(api, "missed") == ("approve", "fraud")


def test_history_can_be_reported_but_not_queued(api, shop, analyst_pages):
    report(analyst_pages, "seed", "fraud", tell="on")
    assert state(api, "seed") == (None, "fraud")
    assert "can no longer be reviewed" in report(analyst_pages, "seed", "queue").text


def test_a_queued_payment_comes_first_and_keeps_its_decision_until_a_verdict(
    api, shop, analyst_pages
):
    api.configure(expire_after_hours=1, when_expired="reject", confirm=True)
    report(analyst_pages, "missed", "queue")
    report(analyst_pages, "linked", "queue", tell="on")
    assert analyst_pages.listed("/") == ["missed", "linked", "flagged"]
    assert api.said("linked") == [("approve", "scored"), ("hold", "requeued")]
    api.post("policies", {"objective": "manual", "target": 0.95, "clear_open_alerts": True}, 201)
    assert analyst_pages.listed("/") == ["missed", "linked"]
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        expire_alerts()
        assert api.said("missed") == [("approve", "scored")]
        # The policy had cleared it, and its time to expiry begins again.
        report(analyst_pages, "flagged", "queue")
        expire_alerts()
        assert analyst_pages.listed("/") == ["flagged"]
        analyst_pages.decide(shop, "fraud")
    assert state(api, "flagged") == ("reject", "fraud")


@pytest.mark.parametrize(("second", "after"), [("legitimate", "approve"), ("fraud", "reject")])
def test_a_colleagues_verdict_stands_until_it_is_reviewed_again(
    api, shop, analyst_pages, colleague, second, after
):
    Api(colleague).decide(shop, "fraud")
    report(analyst_pages, "flagged", "queue", tell="on")
    assert state(api, "flagged") == ("reject", "fraud")
    assert "after colleague said fraud" in analyst_pages.get(f"/alerts/{shop}").text
    analyst_pages.decide(shop, second)
    assert (*state(api, "flagged"), Alert.objects.get().status) == (after, second, "decided")
    team, changes = team_report(7).by_analyst, int(second != "fraud")
    assert (team["analyst"].corrections, team["colleague"].corrected) == (changes, changes)


def test_an_analysts_key_can_only_pass_on_what_a_customer_said(api, shop, analyst):
    rows = [
        {"id": "missed", "label": "fraud"},
        {"id": "linked", "label": "fraud", "source": "chargeback"},
        {"id": "missed", "retract": True},
    ]
    reply = Api(analyst).post("labels", {"labels": rows})
    assert [each["field"] for each in reply["errors"]] == ["source", "retract"]
    assert [state(api, id)[1] for id in ("missed", "linked")] == ["fraud", None]


def test_reports_count_as_missed_fraud_but_are_not_scaled_up_like_chargebacks(api, analyst_pages):
    api.flag_from(0.5)
    api.configure(spot_check_share=0)
    api.send(
        [
            paid(f"t{n}", n / 10, 0.01, device=f"d{max(n, 594)}" if n > 590 else "")
            for n in range(595)
        ]
    )
    for n in range(0, 400, 40):
        api.label(f"t{n}", "fraud", labelled_at=paid("", n / 10 + 23)["occurred_at"])
    before = float(api.get("metrics")["fraud_loss"]["value"])
    report(analyst_pages, "t594", "fraud", linked=["t591", "t592", "t593"])
    # Each loses 100 and a fee of 15. An analyst's word alone is not quite certain.
    assert 2.5 * 115 < float(api.get("metrics")["fraud_loss"]["value"]) - before < 4.2 * 115


def test_a_report_settles_an_alert_that_a_colleague_has_open(api, shop, analyst_pages, colleague):
    (theirs := Pages(colleague)).post(f"/alerts/{shop}/claim")
    report(analyst_pages, "flagged", "fraud")
    theirs.post(f"/alerts/{shop}/verdict", verdict="legitimate", alerts=f"{shop}:0")
    assert state(api, "flagged") == ("reject", "fraud")


def test_a_rejected_payment_is_drawn_for_no_check(api, shop, analyst_pages):
    report(analyst_pages, "missed", "fraud", tell="on")
    assert set(checkable().values_list("pk", flat=True)) == {pk("linked"), pk("colleague")}


def test_nothing_from_before_a_payment_was_queued_can_be_undone(api, shop, analyst_pages, analyst):
    analyst_pages.decide(shop, "fraud")
    report(analyst_pages, "missed", "fraud", tell="on")
    for id in ("missed", "flagged"):
        report(analyst_pages, id, "queue")
    assert last_step(analyst) is None
    analyst_pages.post(f"/alerts/{shop}/aside", hours=1)
    analyst_pages.decide(shop, "legitimate")
    analyst_pages.undo()
    assert state(api, "flagged") == ("reject", "fraud")


def test_undos_in_any_order_leave_only_what_still_stands(api, shop, analyst_pages, colleague):
    (theirs := Pages(colleague)).decide(shop, "fraud", block="card")
    report(analyst_pages, "flagged", "legitimate")
    theirs.undo()
    analyst_pages.undo()
    assert state(api, "flagged") == ("hold", None)
    assert not ListEntry.objects.filter(in_force(timezone.now())).exists()

    report(analyst_pages, "missed", "fraud", linked=["linked"])
    report(theirs, "missed", "fraud", tell="on")
    report(theirs, "linked", "queue")
    theirs.decide(api.payment("linked")["alert"]["id"], "legitimate")
    theirs.undo()
    analyst_pages.undo()
    assert [state(api, id) for id in ("missed", "linked")] == [
        ("reject", "fraud"),
        ("approve", "fraud"),
    ]


def test_a_queued_payment_keeps_its_place_when_a_hold_ends(api, shop, analyst_pages):
    report(analyst_pages, "linked", "queue")
    report(analyst_pages, "missed", "fraud")
    analyst_pages.undo()
    assert analyst_pages.listed("/") == ["linked", "flagged"]


def test_fraud_on_a_payment_that_a_report_released_is_a_loss(api, shop, analyst_pages, colleague):
    Api(colleague).decide(shop, "fraud")
    report(analyst_pages, "flagged", "legitimate", tell="on")
    api.label("flagged", "fraud")
    payments, _ = read_payments(np.array([pk("flagged")]), team_zone())
    assert FRAUD_PARTS[fates_of(payments)[0]] == "let_through"


def test_a_payments_page_offers_to_undo_only_what_was_done_to_it(api, shop, analyst_pages):
    report(analyst_pages, "missed", "fraud")
    assert "Undo fraud on missed" in analyst_pages.get(f"/payments/{pk('missed')}").text
    assert "Undo" not in report(analyst_pages, "colleague", "queue").text.partition("<dialog")[0]
