import pytest
from playwright.sync_api import expect

from tests.processes.browsing import start_as_first_admin
from tests.support.payments import as_csv, learnable, payment


@pytest.mark.long
def test_an_admin_trains_cancels_and_activates_while_scoring_carries_on(product, page):
    server, url, api = start_as_first_admin(product, page)
    api.call("batches?history=true", as_csv(learnable()))

    page.goto(f"{url}/models")
    page.get_by_role("button", name="Compare every candidate").click()
    expect(page.get_by_text("Trying: ")).to_be_visible()
    assert api.finished(api.call("batches", {"transactions": [payment(score=1)]}))["scored"] == 1
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled")).to_be_visible()

    page.get_by_role("button", name="Train a model").click()
    page.get_by_role("button", name="Promote v1").first.click(timeout=180_000)
    expect(page.get_by_role("button", name="Roll back to external")).to_be_visible()
    page.get_by_role("link", name="v1").click()
    expect(page.locator(".chart .main-svg:first-child")).to_have_count(4)
    page.get_by_role("link", name="Candidates").click()
    expect(page.locator("#ranking tbody tr")).to_have_count(3)
    assert "Traceback" not in server.output
