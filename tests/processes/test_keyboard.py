import pytest
from playwright.sync_api import expect

from tests.processes.browsing import SETTLE_MS, press, require_accessible, start_as_first_admin
from tests.support.payments import payment


@pytest.mark.long
def test_an_analyst_works_the_queue_with_no_mouse(product, page):
    server, url, api = start_as_first_admin(product, page)
    require_accessible(page)
    api.call("batches?history=true", {"transactions": [payment("seed", score=0)]})
    api.call("policies", {"objective": "manual", "target": 10})
    singles = [payment(f"s{n:02d}", score=100 - n, customer=f"c{n}") for n in range(22)]
    burst = [payment(f"b{n:02d}", score=50, ip="198.18.0.1") for n in range(40)]
    rest = [payment(f"r{n}", score=20 - n) for n in range(4)]
    api.finished(api.call("batches", {"transactions": singles + burst + rest}))

    def label(id):
        return api.call(f"transactions/{id}")["label"]

    def is_showing(id):
        expect(page.locator("dd", has_text=id)).to_be_visible()

    page.goto(url)
    page.keyboard.press("?")
    require_accessible(page)
    page.keyboard.press("n")
    page.keyboard.press("Escape")
    press(page, "n")

    # No key acts while typing, with a modifier, or held down. Enter saves the note and no more.
    page.wait_for_timeout(SETTLE_MS)
    for key in ("Control+l", "Alt+f", "Shift+F"):
        page.keyboard.press(key)
    page.dispatch_event("body", "keydown", {"key": "f", "repeat": True})
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    page.keyboard.press("c")
    page.keyboard.type("fuss is useful")
    page.keyboard.press("Enter")
    expect(page.locator("#history")).to_contain_text("fuss is useful")
    expect(page.get_by_label("Reason")).to_have_value("Account takeover")
    expect(page.get_by_label("Note")).not_to_be_focused()
    assert label("s00") is None

    press(page, "s")
    page.keyboard.press("1")
    for number in range(1, 21):
        is_showing(f"s{number:02d}")
        press(page, "fl"[number % 2])
    assert [label(f"s{n:02d}") for n in range(22)] == [None, *["legitimate", "fraud"] * 10, None]

    press(page, "z")
    is_showing("s20")
    assert label("s20") is None
    # A doubled key, landing as the next alert appears, decides nothing.
    page.add_init_script(
        """addEventListener("DOMContentLoaded", () => {
            if (!sessionStorage.getItem("double")) return;
            sessionStorage.removeItem("double");
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "l", bubbles: true }));
        })"""
    )
    page.evaluate("sessionStorage.setItem('double', 'yes')")
    press(page, "l")
    is_showing("s21")
    press(page, "p")
    is_showing("s20")
    assert (label("s20"), label("s21")) == ("legitimate", None)
    press(page, "n")
    press(page, "n")

    expect(page.locator("#burst")).to_contain_text("39 other alerts")
    require_accessible(page)
    for key in "ajx":
        page.keyboard.press(key)
    page.wait_for_timeout(SETTLE_MS)
    page.locator("#burst :checked").last.press("Enter")
    expect(page.locator(".verdicts")).to_contain_text("This and 38 more")
    press(page, "f")
    expect(page.get_by_role("heading", name="Mark 39 alerts fraud?")).to_be_visible()
    require_accessible(page)
    press(page, "Enter")
    assert [label(f"b{n:02d}") for n in range(40)].count("fraud") == 39

    press(page, "q")
    for key in "jjjxjx":
        page.keyboard.press(key)
    under_cursor = page.locator("[data-row]:focus-within")
    place = under_cursor.bounding_box()
    api.finished(api.call("batches", {"transactions": [payment("urgent", score=999)]}))
    expect(page.locator("[data-arrivals]")).to_contain_text("urgent")
    assert under_cursor.bounding_box()["y"] == place["y"]
    require_accessible(page)
    page.locator("[data-row] :checked").first.press("Enter")
    press(page, "l")
    expect(page.get_by_text("2 alerts are marked legitimate")).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("4111 1111 1111 1111")
    press(page, "Enter")
    assert page.url.endswith("?q=1111")
    page.keyboard.press("/")
    page.keyboard.type("s01")
    press(page, "Enter")
    expect(page.locator("#history")).to_contain_text("legitimate: Stolen card")
    page.goto(f"{url}/alerts/{api.call('transactions/r3')['alert']['id']}")
    require_accessible(page)
    assert "Traceback" not in server.output
