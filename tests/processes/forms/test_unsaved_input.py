"""What is typed or previewed stays, and is not taken for saved."""

import re

import pytest
from playwright.sync_api import expect

from tests.processes.forms.steps import (
    answer,
    button,
    preview_rule,
    preview_threshold,
    rules_named,
    says,
    submit,
)

pytestmark = pytest.mark.long


def test_back_shows_the_values_that_the_preview_was_made_from(site, page):
    preview_threshold(site, page, 0.3, "")
    page.get_by_label("Target").fill("0.9")
    submit(page, button(page, "Preview"))
    page.go_back()
    expect(page.get_by_label("Target")).to_have_value("0.3")


def test_a_rule_edited_after_its_preview_says_that_it_is_not_saved_yet(site, page):
    preview_rule(site, page, "Edited", "first")
    page.get_by_label("When").fill('customer == "second"')
    submit(page, button(page, "Save the rule"))
    says(page, "The rule is not saved yet")
    expect(page.locator("#preview h2")).to_contain_text("second")
    submit(page, button(page, "Save the rule"))
    expect(rules_named(page, "Edited")).to_contain_text("second")


def test_leaving_asks_first_while_anything_typed_is_unsaved(site, page):
    preview_rule(site, page, "Unfinished", "someone")
    asked = answer(page, yes=False)
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert asked == ["beforeunload"]
    expect(page.get_by_label("Name")).to_have_value("Unfinished")


def test_saving_one_form_keeps_what_is_typed_in_another(site, page):
    page.goto(f"{site.url}/settings")
    page.get_by_label("Hours allowed for an alert").fill("7")
    page.get_by_label("Labels with no date").fill("12")
    submit(page, page.locator("button[value=learning]"))
    says(page, "The settings are saved")
    submit(page, page.locator("button[value=desk]"))
    page.reload()
    expect(page.get_by_label("Hours allowed for an alert")).to_have_value("7.0")
    expect(page.get_by_label("Labels with no date")).to_have_value("12")


def test_a_poll_does_not_take_away_what_is_being_clicked(site, page):
    page.goto(f"{site.url}/batches")
    page.locator("#batches tbody a").first.hover()
    page.mouse.down()
    page.evaluate(
        "htmx.ajax('get', '/batches', {target: '#batches', select: '#batches', swap: 'outerHTML'})"
    )
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"/batches/\d+"))
