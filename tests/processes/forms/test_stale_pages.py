"""A form in a second tab does not undo what has changed since it was shown."""

import re

import pytest
from playwright.sync_api import expect

from tests.processes.forms.steps import (
    active_policy,
    button,
    preview_threshold,
    says,
    set_threshold,
    submit,
)

pytestmark = pytest.mark.long


def test_a_stale_page_does_not_replace_a_threshold_set_by_hand(site, page, tab):
    newer = site.product.json("train")["model_version"]

    def is_refused(target, threshold):
        set_threshold(site, threshold)
        policy = active_policy(site, tab)
        target.click()
        expect(page.get_by_role("alert").filter(has_text="policy")).to_be_visible()
        assert active_policy(site, tab) == policy

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{site.url}/models")
    is_refused(button(page, f"Promote {newer}").first, 0.31)
    page.reload()
    submit(page, button(page, f"Promote {newer}").first)
    says(page, f"Model {newer} is active, and flags")
    is_refused(button(page, re.compile("Roll back")), 0.32)
    page.goto(f"{site.url}/policies")
    is_refused(button(page, re.compile("Revert")).first, 0.33)
    preview_threshold(site, page, 0.4, "A long reason")
    is_refused(button(page, "Apply"), 0.34)
    expect(page.get_by_label("Why are you changing it?")).to_have_value("A long reason")


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("settings", "Hours of silence allowed"),
        ("privacy", "Keep rejected rows for"),
        ("welcome", "Fee for each fraud"),
        ("outcomes", "These mean fraud"),
    ],
)
def test_a_stale_page_does_not_replace_a_setting(site, page, tab, path, label):
    for each, value in ((page, "111"), (tab, "222")):
        each.goto(f"{site.url}/{path}")
        each.get_by_label(label).fill(value)
    save = "form:has(label:has-text('{}')) button"
    submit(tab, tab.locator(save.format(label)).first)
    page.locator(save.format(label)).first.click()
    says(page, "Nothing was saved")
    expect(page.get_by_label(label)).to_have_value("111")
    tab.goto(f"{site.url}/{path}")
    expect(tab.get_by_label(label)).to_have_value(re.compile("^222"))


def test_a_stale_page_does_not_replace_a_models_inputs(site, page, tab):
    for each, use in ((page, "Shown only"), (tab, "Always an input")):
        each.goto(f"{site.url}/models/v1/inputs")
        each.get_by_label("channel").select_option(use)
    submit(tab, button(tab, "Save"))
    button(page, "Save").click()
    says(page, "Nothing was saved")
    tab.reload()
    expect(tab.get_by_label("channel")).to_have_value("input")
