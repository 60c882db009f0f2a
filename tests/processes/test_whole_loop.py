from playwright.sync_api import expect

from tests.processes.browsing import (
    PASSWORD,
    SETTLE_MS,
    apply_costs,
    choose_password,
    matrix,
    press,
    sign_in,
    start_as_first_admin,
)
from tests.support.payments import as_csv, learnable


def test_from_an_empty_install_to_a_new_threshold(product, page):
    server, url, api = start_as_first_admin(product, page)
    expect(page.get_by_text("From here to the first alert")).to_be_visible()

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
    expect(page.locator(".chart .scatterlayer")).to_have_count(2)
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
