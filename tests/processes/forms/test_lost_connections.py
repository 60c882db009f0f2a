"""Verdicts and notes outlast a lost connection and the end of a sign-in."""

import pytest
from playwright.sync_api import expect

from tests.processes.browsing import (
    PASSWORD,
    choose_password,
    require_accessible,
    sign_in,
)
from tests.processes.forms.steps import (
    button,
    lose_the_answer,
    open_alert,
    require_decided_once,
    says,
    submit,
)

pytestmark = pytest.mark.long


def test_a_verdict_and_its_note_outlast_a_lost_connection(site, tab):
    id, url = open_alert(site, tab, "Rang the bank")
    tab.context.set_offline(True)
    button(tab, "Fraud").click()
    says(tab, "The server did not answer")
    expect(tab.get_by_label("Note")).to_have_value("Rang the bank")
    tab.context.set_offline(False)
    require_accessible(tab)
    assert site.label(id) is None
    submit(tab, button(tab, "Fraud"))
    require_decided_once(site, tab, id, url, "Rang the bank")


def test_a_verdict_whose_answer_was_lost_is_recorded_once(site, tab):
    id, url = open_alert(site, tab, "Rang the bank")
    lose_the_answer(tab, "**/verdict*")
    button(tab, "Fraud").click()
    says(tab, "The server did not answer")
    submit(tab, button(tab, "Fraud"))
    says(tab, "had already gone through")
    require_decided_once(site, tab, id, url, "Rang the bank")


def test_a_verdict_and_its_note_outlast_the_end_of_a_sign_in(site, page, tab):
    page.goto(site.url)
    id, url = open_alert(site, tab, "Rang the bank")
    submit(page, button(page, "Sign out"))
    # The page renews its claim every minute, and must not be thrown away on hearing this.
    tab.locator("[hx-post$=renew]").evaluate(
        "source => { htmx.ajax('post', source.getAttribute('hx-post'), { source }) }"
    )
    says(tab, "Your sign-in has ended.")
    button(tab, "Fraud").click()
    says(tab, "Your sign-in has ended, so this was not saved")
    assert site.label(id) is None
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Username").fill("boss")
    opened.value.get_by_label("Password").fill(PASSWORD)
    submit(opened.value, button(opened.value, "Sign in"))
    submit(tab, button(tab, "Fraud"))
    require_decided_once(site, tab, id, url, "Rang the bank")


def test_a_verdict_is_not_given_in_the_name_of_whoever_signed_in_since(site, page, tab):
    id, _ = open_alert(site, tab, "Rang the bank")
    page.goto(f"{site.url}/users")
    page.get_by_label("Username").fill("nina")
    submit(page, button(page, "Invite"))
    page.goto(page.locator(".secret").inner_text())
    choose_password(page)
    expect(page.get_by_role("link", name="nina")).to_be_visible()
    button(tab, "Fraud").click()
    says(tab, "now signed in as nina, so this was not saved")
    expect(tab.get_by_label("Note")).to_have_value("Rang the bank")
    assert site.label(id) is None


def test_a_note_outlasts_every_failure_and_is_saved_once(site, page, tab):
    open_alert(site, tab, "Called twice")
    box, saved = tab.get_by_label("Note"), tab.locator("#history").get_by_text("Called twice")
    tab.route("**/note", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    box.press("Enter")
    says(tab, "The server did not answer")
    tab.context.clear_cookies()
    box.press("Enter")
    says(tab, "Your sign-in has ended, so this was not saved")
    sign_in(page, site.url, "boss", PASSWORD)
    box.press("Enter")
    expect(saved).to_have_count(1)
    expect(tab.locator("#unsent")).to_be_hidden()

    # The same words again on purpose, and this time the answer is lost.
    box.fill("Called twice")
    lose_the_answer(tab, "**/note")
    box.press("Enter")
    says(tab, "The server did not answer")
    box.press("Enter")
    expect(box).to_have_value("")
    expect(saved).to_have_count(2)
