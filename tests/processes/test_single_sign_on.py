import pytest
from playwright.sync_api import expect

from tests.processes.browsing import PASSWORD, require_accessible, sign_in, start_as_first_admin
from tests.support.provider import Provider


@pytest.fixture
def provider(small):
    provider = Provider()
    for name, value in {"URL": provider.url, "CLIENT_ID": "reviewqueue", "SECRET": "s"}.items():
        small.env[f"REVIEWQUEUE_OIDC_{name}"] = value
    yield provider
    provider.stop()


@pytest.mark.long
def test_only_a_connected_account_signs_in_through_the_provider(small, provider, page):
    _, url, _ = start_as_first_admin(small, page)

    def through_the_provider():
        """Outside the tab, since a refusal there is an error in its console."""
        page.context.clear_cookies()
        page.goto(url)
        form = page.locator("form[action^='/sign-in/']")
        token = form.locator("[name=csrfmiddlewaretoken]").input_value()
        return page.request.post(
            url + form.get_attribute("action"), form={"csrfmiddlewaretoken": token}
        )

    assert "not connected" in through_the_provider().text()
    require_accessible(page)
    sign_in(page, url, "boss", PASSWORD)
    page.get_by_role("link", name="boss").click()
    page.get_by_role("button", name="Connect").click()
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Disconnect")).to_be_visible()
    require_accessible(page)
    page.get_by_role("link", name="Turn codes on").click()
    require_accessible(page)

    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("button", name="Sign in with single sign-on").click()
    expect(page.get_by_role("heading", name="Queue", exact=True)).to_be_visible()
    assert "user.ways_in_changed" in small.run("export", "audit").stdout

    provider.audience = "another application"
    assert through_the_provider().status == 401
    provider.audience, provider.subject = "reviewqueue", "person-2"
    assert through_the_provider().status == 403
    provider.stop()
    assert through_the_provider().status == 502
