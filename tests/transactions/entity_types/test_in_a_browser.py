import pytest
from playwright.sync_api import expect

from tests.processes.browsing import require_accessible, start_as_first_admin
from tests.processes.conftest import page, small  # noqa: F401
from tests.support.payments import payment
from tests.support.product import eventually


@pytest.mark.long
def test_an_admin_declares_a_type_the_worker_links_it_and_it_is_removed(small, page):  # noqa: F811
    _, url, api = start_as_first_admin(small, page)
    history = [
        payment(f"h{n}", occurred_at="2026-02-20", score=0.1, loyalty_no=f"LC {n % 400}")
        | {"customer": f"c{n % 300}", "phone": f"+44 7700 90{n % 400:04}"}
        for n in range(1200)
    ]
    api.finished(api.call("batches?history=true", history))
    api.call("policies", {"objective": "manual", "target": 0.5})

    page.goto(f"{url}/settings")
    section = page.locator("#entity-types")
    for name, outcome in (("Device", "name of a built-in type"), ("Loyalty card", "loyalty_no")):
        section.get_by_label("Name", exact=True).fill(name)
        section.get_by_label("Attribute").fill("Loyalty No")
        section.get_by_label("It names one person").check()
        section.get_by_role("button", name="Add").click()
        expect(section).to_contain_text(outcome)
    require_accessible(page)
    eventually(lambda: page.reload() and "still being linked" not in section.inner_text())

    sent = payment(score=0.9, customer="c7", loyalty_no="lc7", phone="0044 7700900007")
    page.goto(f"{url}/alerts/{api.call('score', sent)['alert']['id']}")
    link = page.locator("details.link").filter(has_text="Loyalty card")
    expect(link).to_contain_text("3 others")
    link.locator("summary").click()
    link.get_by_role("link", name="Open this loyalty card's page").click()
    page.get_by_label("Note").fill("Sold on")
    page.keyboard.press("Enter")
    expect(page.locator("p.note")).to_contain_text("Sold on")

    page.goto(f"{url}/settings")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    section.get_by_role("button", name="Remove loyalty card").click()
    expect(page.get_by_text("The loyalty card is removed.")).to_be_visible()
    assert "erased for good: 1" in asked[0]
