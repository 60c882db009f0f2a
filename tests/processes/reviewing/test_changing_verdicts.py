"""A second verdict on an alert, and an undo: nothing is lost, and the page says so."""

from ipaddress import ip_network

import pytest
from playwright.sync_api import expect

from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.webhooks.delivering import deliver_some, endpoints_with_work
from reviewqueue.webhooks.endpoints import add_endpoint
from tests.processes.browsing import press
from tests.processes.reviewing.tabs import alert, notes, raise_alerts, verdicts
from tests.support.receiver import Receiver

pytestmark = pytest.mark.long


@pytest.fixture
def deliver(tab, settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    receiver = Receiver()
    add_endpoint(receiver.url, actor="admin")

    def deliver():
        while work := endpoints_with_work():
            deliver_some(work[0])

    yield deliver
    receiver.stop()


def prepare_a_burst_and_answer_elsewhere(api, tab, key):
    raise_alerts(api, 4, ip="198.18.0.1")
    tab.open_alert("t0")
    tab.tick("t1", "t2")
    tab.page.get_by_label("Note").fill("Card testing from one address")
    tab.keys("Escape")
    other = tab.another()
    other.open_alert("t0")
    press(other.page, key)


def test_a_burst_is_decided_though_another_tab_gave_its_own_alert_that_answer(api, tab):
    prepare_a_burst_and_answer_elsewhere(api, tab, "f")
    press(tab.page, "f")
    assert verdicts() == dict.fromkeys(("t0", "t1", "t2"), "fraud")
    assert notes("t0") == notes("t1") == ["Card testing from one address"]
    tab.says("was already marked fraud")
    tab.says("2 alerts are marked fraud")


@pytest.mark.parametrize("has_noticed", [False, True])
def test_a_burst_is_asked_about_when_another_tab_gave_another_answer(api, tab, has_noticed):
    tab.page.clock.install()
    prepare_a_burst_and_answer_elsewhere(api, tab, "l")
    if has_noticed:
        tab.page.clock.fast_forward(61_000)
        tab.says("analyst already answered legitimate")
    press(tab.page, "f")
    tab.says("Mark 2 alerts fraud?")
    tab.says("analyst already answered legitimate")
    assert verdicts() == {"t0": "legitimate"}
    press(tab.page, "Enter")
    assert verdicts() == {"t0": "legitimate", "t1": "fraud", "t2": "fraud"}
    assert notes("t0") == notes("t2") == ["Card testing from one address"]


def test_the_same_answer_again_keeps_the_reason(api, tab, analyst_pages):
    raise_alerts(api, 1)
    analyst_pages.decide(alert("t0").pk, "fraud", reason="Stolen card")
    tab.open_alert("t0")
    tab.page.get_by_label("Note").fill("The bank agrees")
    tab.keys("Escape")
    press(tab.page, "f")
    assert (alert("t0").verdict.reason, notes("t0")) == ("Stolen card", ["The bank agrees"])
    tab.says("was already marked fraud (Stolen card), and stays so. Your note is saved.")

    tab.open("/?view=decided")
    tab.tick("t0")
    press(tab.page, "f")
    assert Verdict.objects.get().reason == "Stolen card"

    tab.open_alert("t0")
    tab.keys("2")
    press(tab.page, "f")
    assert alert("t0").verdict.reason == "Account takeover"
    press(tab.page, "l")
    assert alert("t0").verdict.reason == ""


def test_a_correction_says_that_the_old_decision_was_sent(api, tab, analyst_pages, deliver):
    raise_alerts(api, 4)
    for id in ("t0", "t1", "t2"):
        analyst_pages.decide(alert(id).pk, "fraud")
    deliver()
    tab.open_alert("t0")
    before = tab.page.locator("main").inner_text()
    press(tab.page, "l")
    tab.says("The old decision had already been sent to the payment system")
    assert "“Reject” was already sent" in before

    analyst_pages.decide(alert("t3").pk, "fraud")
    tab.open("/?view=decided")
    tab.tick("t1", "t2", "t3")
    press(tab.page, "l")
    tab.says("3 alerts are marked legitimate. For 2 of them, the old decision had already been")

    tab.open_alert("t3")
    press(tab.page, "f")
    tab.says("If the payment system has already read the old decision")


def test_undo_leaves_an_admins_assignment(api, tab, admin, colleague):
    raise_alerts(api, 2)
    tab.open_alert("t0")
    press(tab.page, "u")
    admins = tab.another()
    admins.sign_in(admin)
    admins.open_alert("t0")
    admins.page.get_by_label("Assign to").select_option("colleague")
    admins.page.get_by_role("button", name="Assign").click()
    admins.says("1 alert is assigned to colleague")
    press(tab.page, "z")
    assert (alert("t0").assigned_to, verdicts()) == (colleague, {})
    tab.says("This alert is assigned to colleague")


def test_an_unsure_alert_shows_what_was_done_with_its_payment(api, tab, analyst_pages):
    raise_alerts(api, 2)
    Alert.objects.filter(pk=alert("t1").pk).update(is_spot_check=True)
    change_review_settings(when_unsure="reject", actor="admin")
    for id, decision, said in (("t0", "reject", "rejected"), ("t1", "approve", "approved")):
        analyst_pages.decide(alert(id).pk, "unsure")
        tab.open_alert(id)
        assert api.payment(id)["decision"] == decision
        expect(tab.page.locator(".tag", has_text="Already")).to_contain_text(said, timeout=5_000)
