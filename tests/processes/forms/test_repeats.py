"""A double click, a reload and Back repeat only what should be repeated."""

import pytest
from playwright.sync_api import expect

from tests.processes.forms.steps import (
    active_policy,
    add_rule,
    button,
    delay_the_answers,
    double_click,
    lose_the_answer,
    open_alert,
    preview_rule,
    preview_threshold,
    rules_named,
    says,
    submit,
)
from tests.support.product import Remote

pytestmark = pytest.mark.long


def test_a_double_click_makes_one_note_rule_and_policy(site, page):
    open_alert(site, page, "Entered twice")
    delay_the_answers(page, "**/note")
    for _ in range(2):
        page.keyboard.press("Enter")
    expect(page.get_by_label("Note")).to_have_value("")
    page.reload()
    expect(page.locator("#history").get_by_text("Entered twice")).to_have_count(1)

    page.goto(site.url + page.locator("a[href$='/customer']").first.get_attribute("href"))
    page.get_by_label("Note").fill("A regular")
    double_click(page, button(page, "Save"))
    expect(page.locator(".note", has_text="A regular")).to_have_count(1)

    preview_rule(site, page, "Doubled", "doubled")
    delay_the_answers(page, "**/rules/new")
    double_click(page, button(page, "Save the rule"))
    expect(rules_named(page, "Doubled")).to_have_count(1)

    preview_threshold(site, page, 0.3, "Clicked twice")
    delay_the_answers(page, "**/apply*")
    double_click(page, button(page, "Apply"))
    expect(page.locator("#policies tbody tr", has_text="Clicked twice")).to_have_count(1)

    page.goto(f"{site.url}/welcome")
    submit(page, button(page, "Save"))
    policy = active_policy(site, page)
    page.goto(f"{site.url}/welcome")
    submit(page, button(page, "Save"))
    assert active_policy(site, page) == policy


def test_a_double_click_a_reload_and_back_make_one_key(site, tab):
    tab.goto(f"{site.url}/keys")
    keys = tab.locator("#keys-in-use tbody tr")
    before = keys.count()
    double_click(tab, button(tab, "Make a key"))
    assert Remote(site.url, tab.locator(".secret").inner_text()).call("metrics")
    tab.reload()
    tab.goto(site.url)
    tab.go_back()
    expect(keys).to_have_count(before + 1)
    expect(tab.locator(".secret")).to_be_hidden()

    lose_the_answer(tab, "**/keys")
    button(tab, "Make a key").click()
    says(tab, "The server did not answer")
    submit(tab, button(tab, "Make a key"))
    says(tab, "If you did not copy it, revoke it and make another")
    expect(keys).to_have_count(before + 2)


def test_after_back_a_form_takes_other_values_and_not_the_same_rule(site, page):
    add_rule(site, page, "Early")
    for name in ("Late", "Early"):
        page.go_back()
        page.get_by_label("Name").fill(name)
        page.get_by_label("When").fill(f'customer == "{name}"')
        submit(page, button(page, "Backtest"))
        button(page, "Save the rule").click()
        says(page, "applies to payments" if name == "Late" else "is already in force")
    page.goto(f"{site.url}/rules")
    for name in ("Early", "Late"):
        expect(rules_named(page, name)).to_have_count(1)


def test_an_export_downloads_each_time(site, page):
    page.goto(f"{site.url}/exports")
    for _ in range(2):
        with page.expect_download() as download:
            button(page, "scores as CSV").click()
        assert "h1," in download.value.path().read_text()
