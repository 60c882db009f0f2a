from datetime import timedelta

import pytest
from django.db.models import F
from playwright.sync_api import expect

from reviewqueue.alerts.models import SecondReview, Verdict
from reviewqueue.alerts.review_settings import change_review_settings
from tests.processes.browsing import SETTLE_MS, press, require_accessible
from tests.processes.reviewing.tabs import alert, notes, raise_alerts, verdicts
from tests.support.api import Api

pytestmark = pytest.mark.long


@pytest.fixture(autouse=True)
def awaited(tab, api, colleague):
    """`t0` awaits a second opinion, and `t1` to `t3` are open."""
    raise_alerts(api, 4)
    change_review_settings(second_review_share=1, actor="admin")
    Api(colleague).decide(alert("t0").pk, "fraud")
    Verdict.objects.update(given_at=F("given_at") - timedelta(minutes=2))
    change_review_settings(second_review_share=0, actor="admin")


def answer():
    return SecondReview.objects.get().answer


def review_next(tab, path="/"):
    tab.open(path)
    press(tab.page, "n")
    tab.page.wait_for_timeout(SETTLE_MS)
    return tab.page.locator("h1 .label").inner_text()


def test_z_on_a_second_opinion_undoes_the_verdict_before_it(tab):
    tab.open_alert("t1")
    press(tab.page, "f")
    tab.says("Second opinion")
    require_accessible(tab.page)
    tab.type("z")
    tab.says("Your verdict on 1 alert is undone")
    assert (verdicts(), answer()) == ({"t0": "fraud"}, "")


def test_z_after_a_second_opinion_undoes_that_and_no_verdict(tab):
    tab.open_alert("t1")
    press(tab.page, "f")
    press(tab.page, "l")
    assert answer() == "legitimate"
    press(tab.page, "z")
    assert (verdicts(), answer()) == ({"t0": "fraud", "t1": "fraud"}, "")
    press(tab.page, "u")
    assert answer() == "unsure"


def test_c_and_a_sentence_write_a_note_and_give_no_answer(tab):
    assert review_next(tab) == "Second opinion"
    tab.type("clooks like the usual fraud\n")
    assert (answer(), verdicts()) == ("", {"t0": "fraud"})
    expect(tab.page.locator("#own-notes")).to_have_text("looks like the usual fraud")
    tab.type("feels off")
    assert answer() == ""

    tab.keys("c")
    tab.page.keyboard.type("but the address fits")
    tab.keys("Escape")
    press(tab.page, "l")
    assert answer() == "legitimate"
    assert notes("t0") == ["looks like the usual fraud", "but the address fits"]


def test_it_is_not_put_to_someone_who_saw_the_verdict_in_decided(tab, admin):
    tab.open("/?view=decided")
    assert review_next(tab) == f"Alert {alert('t1').pk}"
    tab.sign_in(admin)
    assert review_next(tab) == "Second opinion"


def test_it_does_not_jump_another_list(tab, admin, colleague):
    for id in ("t2", "t3"):
        Api(colleague).decide(alert(id).pk, "unsure")
    tab.sign_in(admin)
    assert review_next(tab, "/?view=escalated") == f"Alert {alert('t2').pk}"
    press(tab.page, "f")
    expect(tab.page.locator("h1 .label")).to_have_text(f"Alert {alert('t3').pk}")
    assert review_next(tab, "/?min_amount=5") == f"Alert {alert('t1').pk}"
    assert review_next(tab, "/?sort=amount") == "Second opinion"
