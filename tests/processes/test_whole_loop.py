from playwright.sync_api import expect

from tests.processes.browsing import SETTLE_MS, apply_costs, matrix, press, sign_in
from tests.support.payments import as_csv, learnable
from tests.support.product import Remote

PASSWORD = "a long enough password"


def choose_password(page):
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Save and sign in").click()
    expect(page.get_by_role("heading", name="Queue", exact=True)).to_be_visible()


def test_from_an_empty_install_to_a_new_threshold(product, page):
    server = product.start("serve", "--bind", "127.0.0.1:0")
    if "REVIEWQUEUE_BROKER_URL" in product.env:
        product.start("worker")
    url = server.printed(r"Serving at (\S+) ")

    page.goto(server.printed(r"first admin at (\S+)\n"))
    page.get_by_label("Username").fill("boss")
    choose_password(page)
    expect(page.get_by_text("No payments yet")).to_be_visible()

    api = Remote(url, product.run("create_api_key", "boss").stdout.strip())
    today = learnable(400, prefix="today-", seed=1, first_day=10, labelled=False)
    batch = api.call("batches", {"transactions": today})
    page.goto(f"{url}/batches")
    expect(page.locator("table")).to_contain_text("Waiting for a model")

    api.call("batches?history=true", as_csv(learnable()))
    product.run("train", "--activate")
    first = api.finished(batch)
    assert first["scored"] == 400
    assert first["alerts"] > 10

    created = product.run("create_user", "ana", "--role", "analyst")
    page.context.clear_cookies()
    page.goto(created.stdout.split()[-1])
    choose_password(page)
    before = matrix(page, url)
    expect(page.locator(".chart .scatterlayer")).to_have_count(3)
    best = [alert["transaction"]["id"] for alert in api.call("alerts?limit=4")["results"]]

    page.goto(url)
    press(page, "n")
    page.wait_for_timeout(SETTLE_MS)
    page.keyboard.press("Alt+l")
    page.dispatch_event("body", "keydown", {"key": "l", "repeat": True})
    for id, key in zip(best, "flu", strict=False):
        expect(page.get_by_text(id, exact=True)).to_be_visible()
        press(page, key)
    expect(page.get_by_text(best[3], exact=True)).to_be_visible()
    assert [api.call(f"transactions/{id}")["decision"] for id in best] == [
        *("reject", "approve", "hold", "hold")
    ]
    assert matrix(page, url) == before | {
        "tp": before["tp"] + 1,
        "fp": before["fp"] + 1,
        "unknown-flagged": before["unknown-flagged"] - 2,
    }

    sign_in(page, url, "boss", PASSWORD)
    apply_costs(page, url, {"Cost of a review": "55"}, "Reviews got dearer")
    again = api.call("batches", {"transactions": [row | {"id": f"{row['id']}b"} for row in today]})
    assert 0 < api.finished(again)["alerts"] < first["alerts"]

    page.goto(f"{url}/api/v1/docs")
    expect(page.get_by_text("Send late outcomes")).to_be_visible()
    assert "Traceback" not in server.output
