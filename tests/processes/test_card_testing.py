"""An attack with nobody at the desk, through a real server and its worker."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.processes.browsing import press, require_accessible, start_as_first_admin
from tests.support.payments import payment
from tests.support.product import eventually
from tests.support.receiver import Receiver

NIGHT = datetime(2026, 3, 2, 3, 0, tzinfo=UTC)


@pytest.mark.long
def test_a_rule_from_the_editor_stops_card_testing_and_someone_is_told(product, page):
    receiver = Receiver()
    product.env["REVIEWQUEUE_NOTIFY_URLS"] = f"json://127.0.0.1:{receiver.port}"
    _, url, api = start_as_first_admin(product, page)
    api.call("score", payment("first", score=0.9, device="d0", card="tok_0", country="DE"))

    page.goto(f"{url}/rules/new")
    page.get_by_label("When").press_sequentially("contry")
    expect(page.locator("#read-back")).to_contain_text("needs a test")
    page.get_by_label("When").press_sequentially(" is missing")
    expect(page.locator("#read-back mark")).to_have_text("contry")
    page.get_by_label("When").fill("")
    for typed in ("dist", "car", ", dev"):
        page.get_by_label("When").press_sequentially(typed)
        page.keyboard.press("Tab")
    page.keyboard.type(", 10m) > 4")
    expect(page.locator("#read-back")).to_contain_text("different cards with this device")
    page.get_by_label("Then").select_option("block")
    page.get_by_label("Name").fill("Card testing")
    page.get_by_role("button", name="Backtest").click()
    expect(page.locator("#preview")).to_contain_text("would have met it")
    require_accessible(page)
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator("#rules")).to_contain_text("Card testing")

    attempts = (
        payment(
            f"try {n}",
            occurred_at=NIGHT.replace(second=n).isoformat(),
            amount="1",
            score=0,
            device="bot",
            card=f"tok_{n + 1}",
        )
        for n in range(10)
    )
    assert [api.call("score", each)["decision"] for each in attempts] == ["approve"] * 4 + [
        "reject"
    ] * 6
    eventually(lambda: "A spike in declines" in str(receiver.events), seconds=60)
    receiver.stop()

    page.goto(f"{url}/alerts/1")
    press(page, "b")
    expect(page.locator(".status")).to_contain_text("Its card and device are blocked")
    assert api.call("score", payment("again", score=0, device="d0"))["rule"] == "Blocked device"
    for path in ("/rules", "/lists/1"):
        page.goto(url + path)
        require_accessible(page)
