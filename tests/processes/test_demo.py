import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.processes.browsing import matrix, require_accessible, sign_in, start_demo
from tests.support.payments import as_csv, learnable
from tests.support.product import Remote


def require_a_new_fraud_found_and_learned(page, url, api):
    page.goto(f"{url}/patterns")
    attack = page.locator("#attacks li").filter(has_text=re.compile("channel is phone", re.I))
    expect(attack.first).to_contain_text(re.compile(r"\d\d of \d+ reviewed were fraud"))
    expect(page.locator("#growing")).to_contain_text("electronics")
    page.goto(f"{url}/models/v2")
    expect(page.locator("main")).to_contain_text("It is better than v1")
    page.goto(f"{url}/policies")
    expect(page.locator("#policies")).to_contain_text("Model v2 passed its checks")
    page.goto(f"{url}/outcomes?view=delay")
    expect(page.locator("main")).to_contain_text(re.compile(r"learned from \d{3} dated"))
    page.goto(f"{url}/threshold")
    expect(page.locator("main")).to_contain_text(re.compile(r"Analysts reviewed \d{3}"))

    waiting = api.call("alerts?limit=200")["results"]
    assert any(each["reasons"][0]["input"] == "Confirmed fraud" for each in waiting)
    held = [each["transaction"] for each in waiting if each["transaction"]["decision"] == "hold"]
    kinds = [(each["attributes"]["Category"], each["attributes"]["Channel"]) for each in held]
    assert kinds.count(("home", "phone")) >= 10
    for alert in waiting:
        paid = datetime.fromisoformat(alert["transaction"]["occurred_at"])
        assert paid < datetime.fromisoformat(alert["raised_at"]) < paid + timedelta(days=8)
        assert paid < datetime.now(UTC)
    assert api.call("settings")["retrain_every_days"] == 1


@pytest.mark.long
def test_demo_learns_a_new_fraud_and_every_page_says_it_is_simulated_and_is_accessible(small, page):
    small.env["REVIEWQUEUE_WEBHOOK_NETWORKS"] = "127.0.0.1/32"
    _, url, password, key = start_demo(small)
    page.goto(url)
    expect(page.locator(".demo-notice")).to_contain_text("simulated")
    require_accessible(page)
    sign_in(page, url, "admin", password)
    assert page.locator("tbody tr").count() > 10
    alert = page.locator("[data-row] a").first.get_attribute("href")
    counts = matrix(page, url)
    assert min(counts.values()) > 0
    expect(page.locator("main")).not_to_contain_text("Not known")
    require_a_new_fraud_found_and_learned(page, url, Remote(url, key))

    page.goto(f"{url}/webhooks")
    # The server itself, which will refuse it.
    page.get_by_label("Address", exact=True).fill(f"{url}/nowhere")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#log")).to_contain_text("HTTP 404")

    page.goto(f"{url}/upload")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"Date;Total\n03/04/2026;1,50"}
    page.get_by_label("File").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("button", name="Store")).to_be_disabled()
    page.get_by_label("03/04 is").select_option("day-first")
    expect(page.locator("#examples")).to_contain_text("3 Apr 2026")
    require_accessible(page)

    entity = f"/payments/{Remote(url, key).call('batches/1')['accepted'] + 1}/customer"
    tabs = [
        f"/models/v1{tab}" for tab in ("", "/candidates", "/inputs", "/try?example=fraud", "/drift")
    ]
    for path in (
        *("/", "/?view=decided&min_amount=1", "/?view=mine", alert, entity, "/dashboard", "/team"),
        *("/threshold?review_cost=9&false_alarm_cost=0&fraud_fee=1&loss_rate=1", "/models", *tabs),
        *("/dashboard/scores", "/dashboard/time", "/dashboard/money", "/policies", "/outcomes"),
        *("/dashboard/payments?flagged=True&label=fraud", "/welcome", "/rules", "/rules/new"),
        *("/lists", "/rules/suggested", "/notifications", "/payments", "/rings", "/cases"),
        *("/patterns", "/outcomes?view=delay", "/models/v2", "/overview", "/dashboard/report"),
        *("/dashboard/breakdown", "/dashboard/chargebacks", "/dashboard/chargebacks/limits"),
        *(
            "/upload",
            "/privacy",
            "/batches/1/withdraw",
            "/exports",
            "/status",
            "/webhooks",
            "/webhooks/1",
        ),
        *("/batches", "/batches/1", "/settings", "/users", "/keys", "/audit", "/api/v1/docs"),
    ):
        page.goto(url + path)
        expect(page.locator(".demo-notice")).to_contain_text("simulated")
        require_accessible(page)
    assert "is simulated" in page.request.get(f"{url}/nowhere").text()

    page.goto(f"{url}/dashboard/report")
    expect(page.locator(".chart .scatterlayer")).to_be_attached()
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 2

    page.goto(url + alert)
    for button in ("Fraud", "Legitimate", "Unsure"):
        expect(page.get_by_role("button", name=button, exact=True)).to_be_in_viewport()
    expect(page.locator(".reasons li").last).to_be_in_viewport()
    assert "GMT+0900" in page.locator("time").first.get_attribute("title")

    # The worker has run all this while, and has found no training due.
    page.goto(f"{url}/audit?kind=training")
    expect(page.locator("tbody tr")).to_have_count(2)


@pytest.mark.long
def test_demo_from_a_file_leaves_real_data_alone_and_keeps_verdicts(small):
    (small.folder / "mine.csv").write_text(as_csv(learnable()[::-1]))
    small.env["REVIEWQUEUE_DATABASE_URL"] = f"sqlite:///{small.folder}/real.sqlite3"
    demo, url, _, key = start_demo(small, "--from", "mine.csv")
    api = Remote(url, key)
    assert [api.call(f"batches/{id}")["accepted"] for id in (1, 2)] == [1600, 400]
    assert api.call("batches/2")["scored"] == 400
    assert api.call("transactions/h1599")["label"] is not None
    assert api.call("transactions/h1600")["label"] is None
    alert = api.call("alerts/next", {})
    api.call(f"alerts/{alert['id']}/verdict", {"verdict": "fraud"})
    assert "already running" in small.run("demo", "--from", "mine.csv", expect=1).stderr
    demo.stop()

    _, url, _, key = start_demo(small, "--from", "mine.csv")
    assert Remote(url, key).call(f"transactions/{alert['transaction']['id']}")["label"] == "fraud"
    assert not (small.folder / "real.sqlite3").exists()
    assert not re.search("Traceback|WARNING", demo.output)
