"""Words typed outside a box decide nothing, and the keys still work for someone who means them."""

import pytest
from playwright.sync_api import expect

from reviewqueue.alerts.models import Skip, Verdict
from tests.processes.browsing import SETTLE_MS, press
from tests.processes.reviewing.tabs import alert, notes, raise_alerts, verdicts

pytestmark = pytest.mark.long


def test_a_name_typed_on_the_queue_decides_and_ticks_nothing(api, tab):
    raise_alerts(api, 49)
    tab.open("/")
    tab.type("alice")
    assert verdicts() == {}
    assert tab.ticked() == set()
    expect(tab.page.get_by_text("That looked like typing")).to_be_in_viewport()

    tab.tick("t1", "t2")
    for text in ("Alice", "al\n", "laura@example.com\n", "a fraud", "4 left"):
        tab.type(text)
        assert (verdicts(), tab.ticked()) == ({}, {"t1", "t2"}), text
    expect(tab.page.get_by_label("Reason")).to_have_value("")


def test_a_name_that_leads_back_to_the_queue_ticks_nothing_there(api, tab):
    raise_alerts(api, 5)
    tab.open("/")
    tab.page.keyboard.press("j")
    press(tab.page, "Enter")
    press(tab.page, "p")
    # As if the next letters came at once, however long the page took.
    tab.page.evaluate(
        "sessionStorage.setItem('keys', JSON.stringify({key: 'p', at: Date.now() + 9000}))"
    )
    tab.page.reload()
    tab.page.keyboard.type("aul")
    assert (verdicts(), tab.ticked()) == ({}, set())


@pytest.mark.parametrize("is_server_slow", [False, True])
def test_the_slowest_typist_does_not_approve_a_page_of_alerts(api, tab, is_server_slow):
    raise_alerts(api, 5)
    tab.open("/")
    held = []
    if is_server_slow:
        tab.page.route("**/alerts/verdict*", lambda route: held.append(route), times=1)
    tab.type("alice", delay=600)
    for route in held:
        with tab.page.expect_event("load"):
            route.continue_()
    expect(tab.page.get_by_role("heading", name="Queue", exact=True)).to_be_visible()
    tab.type("\n")
    assert (verdicts(), len(held)) == ({}, is_server_slow)


def test_words_on_an_alert_neither_decide_nor_skip_nor_undo(api, tab, analyst_pages):
    raise_alerts(api, 5, ip="198.18.0.1")
    analyst_pages.decide(alert("t4").pk, "fraud")
    tab.open_alert("t0")
    for text in ("fred", "lloyd", "us", "sam", "zoe", "all fine", "Rang the bank, all ok\n"):
        tab.type(text)
        assert (verdicts(), tab.ticked()) == ({"t4": "fraud"}, set()), text
    tab.page.get_by_role("button", name="Fraud", exact=True).focus()
    tab.type("1 more thing\n")
    # Its first letter leads to the next alert, where the rest arrive.
    tab.type("null and void", delay=100)
    assert (verdicts(), Skip.objects.count(), notes("t0")) == ({"t4": "fraud"}, 0, [])


def test_keys_that_are_meant_need_no_pause_between_them(api, tab):
    raise_alerts(api, 6)
    tab.open("/")
    with tab.page.expect_navigation():
        tab.keys(*"jxjjx2f")
    assert verdicts() == {"t0": "fraud", "t2": "fraud"}
    assert alert("t2").verdict.reason == "Account takeover"

    press(tab.page, "n")
    tab.page.wait_for_timeout(SETTLE_MS)
    with tab.page.expect_navigation():
        tab.keys("h", "Escape", "l", "l")
    tab.page.wait_for_timeout(SETTLE_MS)
    tab.keys("f", "Escape")
    tab.type("")
    assert (verdicts()["t1"], Verdict.objects.count()) == ("legitimate", 3)
