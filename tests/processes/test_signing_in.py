import pytest
from playwright.sync_api import expect

from tests.accounts.test_second_factor import code
from tests.processes.browsing import PASSWORD, require_accessible, sign_in, start_as_first_admin

NEW = "quite another set of words"


@pytest.mark.long
def test_a_password_is_changed_and_a_lost_phone_is_recovered_from(small, page):
    _, url, _ = start_as_first_admin(small, page)
    page.goto(small.run("create_user", "sam", "--role", "analyst").stdout.split()[-1])
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="sam", exact=True).click()
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password", exact=True).fill(NEW)
    page.get_by_label("New password again").fill(NEW)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Your password is changed")).to_be_visible()
    require_accessible(page)

    page.get_by_role("link", name="Turn codes on").click()
    page.get_by_label("Password", exact=True).fill(NEW)
    page.keyboard.press("Enter")
    secret = page.locator("#secret").inner_text()
    page.get_by_role("textbox").fill(code(secret)["code"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Turn codes off")).to_be_visible()

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Username").fill("sam")
    page.get_by_label("Password").fill(NEW)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="The code from your app")).to_be_visible()
    require_accessible(page)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_label("Username")).to_be_visible()

    sign_in(page, url, "boss", PASSWORD)
    page.goto(f"{url}/users")
    page.get_by_role("row", name="sam").get_by_role("button", name="Password link").click()
    expect(page.get_by_text("Their codes stay on")).to_be_visible()
    require_accessible(page)
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Turn off the codes of sam").click()
    expect(page.get_by_text("their codes are off")).to_be_visible()
    sign_in(page, url, "sam", NEW)
