"""A form asks before it does what cannot be taken back."""

import re

import pytest
from playwright.sync_api import expect

from tests.processes.forms.steps import (
    add_rule,
    answer,
    button,
    preview_threshold,
    rules_named,
    says,
    set_threshold,
    submit,
)
from tests.support.product import Remote

pytestmark = pytest.mark.long


def test_clearing_open_alerts_with_a_new_threshold_asks(site, page):
    set_threshold(site, 0.1)
    id, _ = site.new_alert()
    preview_threshold(site, page, 1, "Too many alerts")
    page.get_by_label("Also clear the").check()
    asked = answer(page, yes=False)
    button(page, re.compile("Apply")).click()
    assert asked == ["Approve those alerts' payments unreviewed? That cannot be undone."]
    assert site.api.call(f"transactions/{id}")["decision"] == "hold"


def test_ending_a_rule_asks_and_a_stale_page_does_not_bring_it_back(site, page, tab):
    add_rule(site, page, "Ending")
    tab.goto(f"{site.url}/rules")
    asked = answer(tab, yes=False)
    button(tab, "End Ending").click()
    assert asked == ["End “Ending”? It will not apply to payments scored from now on."]
    tab.reload()
    answer(tab, yes=True)
    submit(tab, button(tab, "End Ending"))
    button(page, "Renew Ending for 90 days").click()
    says(page, "Someone ended “Ending” after you opened the page")
    page.reload()
    expect(rules_named(page, "Ending")).to_contain_text("Ended")


def test_revoking_a_key_asks(site, page):
    page.goto(f"{site.url}/keys")
    submit(page, button(page, "Make a key"))
    holder = Remote(site.url, page.locator(".secret").inner_text())
    asked = answer(page, yes=False)
    button(page, "Revoke").first.click()
    assert len(asked) == 1 and holder.call("metrics")
    answer(page, yes=True)
    submit(page, button(page, "Revoke").first)
    with pytest.raises(AssertionError, match="401"):
        holder.call("metrics")


def test_making_someone_an_integration_asks_and_a_stale_role_is_refused(site, page, tab):
    def set_role(where, role):
        where.get_by_label("Role of omar").select_option(role)
        button(where.locator("tr", has_text="omar"), "Set role").click()

    page.goto(f"{site.url}/users")
    page.get_by_label("Username").fill("omar")
    submit(page, button(page, "Invite"))
    asked = answer(page, yes=False)
    set_role(page, "integration")
    assert len(asked) == 1
    tab.goto(f"{site.url}/users")
    expect(tab.get_by_label("Role of omar")).to_have_value("analyst")
    set_role(tab, "viewer")
    says(tab, "role is now viewer")
    set_role(page, "admin")
    expect(page.get_by_role("alert").filter(has_text="omar")).to_be_visible()
    tab.reload()
    expect(tab.get_by_label("Role of omar")).to_have_value("viewer")
