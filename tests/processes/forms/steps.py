"""What a person does with a form, and what the network does to it."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.processes.browsing import (
    SETTLE_MS,
)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def submit(page, target):
    with page.expect_navigation():
        target.click()


def double_click(page, target):
    """As a hand does it: the server has the first click before the second comes."""
    target.hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        page.wait_for_timeout(150)


def answer(page, *, yes):
    """Answer the next question. Returns a list that will hold it."""
    asked = []

    def reply(dialog):
        asked.append(dialog.message or dialog.type)
        (dialog.accept if yes else dialog.dismiss)()

    page.once("dialog", reply)
    return asked


def lose_the_answer(page, pattern):
    def drop(route):
        route.fetch(max_redirects=0)
        route.abort()

    page.route(pattern, drop, times=1)


def delay_the_answers(page, pattern):
    def hold(route):
        reply = route.fetch(max_redirects=0)
        page.wait_for_timeout(400)
        route.fulfill(response=reply)

    page.route(pattern, hold)


def says(page, text):
    expect(page.get_by_text(text)).to_be_visible()


def open_alert(site, page, note):
    id, url = site.new_alert()
    with page.expect_response("**/claim"):
        page.goto(url)
    page.get_by_label("Reason").select_option("Account takeover")
    page.get_by_label("Note").fill(note)
    page.wait_for_timeout(SETTLE_MS)
    return id, url


def require_decided_once(site, page, id, url, note):
    assert site.label(id) == "fraud"
    page.goto(url)
    expect(page.locator("#history").get_by_text("fraud: Account takeover")).to_have_count(1)
    expect(page.locator("#history").get_by_text(note)).to_have_count(1)


def preview_rule(site, page, name, customer):
    page.goto(f"{site.url}/rules/new")
    page.get_by_label("Name").fill(name)
    page.get_by_label("When").fill(f'customer == "{customer}"')
    page.get_by_label("Expires after").fill(str(datetime.now(UTC).date() + timedelta(30)))
    submit(page, button(page, "Backtest"))


def add_rule(site, page, name):
    preview_rule(site, page, name, name)
    submit(page, button(page, "Save the rule"))


def rules_named(page, name):
    return page.locator("#rules tr", has_text=name)


def preview_threshold(site, page, threshold, reason):
    costs = "review_cost=2&false_alarm_cost=5&fraud_fee=15&loss_rate=1"
    page.goto(f"{site.url}/threshold?{costs}&objective=manual&target={threshold}")
    page.get_by_label("Why are you changing it?").fill(reason)


def set_threshold(site, threshold):
    site.api.call("policies", {"objective": "manual", "target": threshold})


def active_policy(site, page):
    page.goto(f"{site.url}/policies")
    return page.locator("#active-policy").inner_text()
