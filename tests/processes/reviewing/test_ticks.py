"""A verdict reaches only the alerts that were chosen, as they were when they were chosen."""

import pytest
from playwright.sync_api import expect

from tests.processes.browsing import press, require_accessible
from tests.processes.reviewing.tabs import alert, notes, raise_alerts, verdicts
from tests.support.api import Api
from tests.support.payments import payment

pytestmark = pytest.mark.long


def open_and_return(tab, id, meanwhile, *, by="p"):
    with tab.page.expect_navigation():
        tab.row(id).get_by_role("link").click()
    meanwhile()
    if by == "p":
        press(tab.page, "p")
    else:
        tab.page.go_back()


@pytest.mark.parametrize("by", ["p", "Back"])
def test_ticks_stay_with_their_alerts_when_the_list_changes(api, tab, colleague, by):
    raise_alerts(api, 8)
    tab.open("/")
    tab.tick("t1", "t2", "t3")

    def the_list_changes():
        for id in ("t0", "t1"):
            Api(colleague).decide(alert(id).pk, "legitimate")
        api.send([payment("urgent", score=999)])

    open_and_return(tab, "t2", the_list_changes, by=by)
    assert tab.ticked() == {"t2", "t3"}
    tab.says("1 that you had ticked has since been answered")
    press(tab.page, "f")
    assert verdicts() == {"t0": "legitimate", "t1": "legitimate", "t2": "fraud", "t3": "fraud"}
    assert tab.ticked() == set()
    expect(tab.page.get_by_text("that you had ticked")).to_be_hidden()


def test_ticks_stay_with_their_alerts_in_a_burst(api, tab, colleague):
    raise_alerts(api, 7, ip="198.18.0.1")
    tab.open_alert("t0")
    tab.tick("t2", "t3", "t4")
    open_and_return(tab, "t3", lambda: Api(colleague).decide(alert("t1").pk, "legitimate"))
    assert tab.ticked() == {"t2", "t3", "t4"}
    press(tab.page, "f")
    assert verdicts() == {"t1": "legitimate"} | dict.fromkeys(("t0", "t2", "t3", "t4"), "fraud")


def test_ticks_in_decided_do_not_slide_onto_a_colleagues_verdict(api, tab, admin, colleague):
    raise_alerts(api, 5)
    for id in ("t0", "t1", "t2"):
        api.decide(alert(id).pk, "legitimate")
    tab.sign_in(admin)
    tab.open("/?view=decided")
    tab.tick("t2", "t1")
    open_and_return(tab, "t1", lambda: Api(colleague).decide(alert("t4").pk, "legitimate"))
    press(tab.page, "f")
    assert verdicts() == {"t0": "legitimate", "t1": "fraud", "t2": "fraud", "t4": "legitimate"}


def test_ticking_all_does_not_take_in_alerts_that_came_later(api, tab):
    raise_alerts(api, 3)
    tab.open("/")
    tab.keys("a")
    open_and_return(tab, "t0", lambda: api.send([payment("urgent", score=999)]))
    assert tab.ticked() == {"t0", "t1", "t2"}
    press(tab.page, "l")
    tab.says("Mark 3 alerts legitimate?")


def test_a_verdict_on_all_asks_first_and_cancelling_loses_nothing(api, tab, colleague):
    raise_alerts(api, 4)
    tab.open("/")
    tab.keys("a", "3", "c")
    tab.page.keyboard.type("One gang")
    tab.keys("Escape")
    press(tab.page, "f")
    assert verdicts() == {}
    tab.says("Mark 4 alerts fraud?")
    tab.says("They come to $400.00.")
    press(tab.page, "Escape")
    assert len(tab.ticked()) == 4
    expect(tab.page.get_by_label("Note")).to_have_value("One gang")

    press(tab.page, "f")
    Api(colleague).decide(alert("t3").pk, "legitimate")
    press(tab.page, "Enter")
    assert verdicts() == {"t0": "fraud", "t1": "fraud", "t2": "fraud", "t3": "legitimate"}
    assert (alert("t0").verdict.reason, notes("t0")) == ("Card testing", ["One gang"])
    tab.says("1 alert was left alone")


@pytest.mark.parametrize("where", ["its page", "Decided"])
def test_an_admin_is_asked_before_replacing_a_colleagues_verdict(api, tab, admin, colleague, where):
    raise_alerts(api, 1)
    Api(colleague).decide(alert("t0").pk, "legitimate")
    tab.sign_in(admin)
    if where == "Decided":
        tab.open("/?view=decided")
        tab.tick("t0")
    else:
        tab.open_alert("t0")
    press(tab.page, "f")
    assert verdicts() == {"t0": "legitimate"}
    tab.says("This replaces a colleague's verdict.")
    require_accessible(tab.page)
    press(tab.page, "Enter")
    assert verdicts() == {"t0": "fraud"}
