import re

import pytest
from playwright.sync_api import expect

from reviewqueue.alerts.rings.refreshing import refresh_rings
from tests.processes.browsing import SETTLE_MS, press, require_accessible
from tests.processes.reviewing.tabs import alert, notes, raise_alerts
from tests.support.desk import accounts, paid, state

pytestmark = pytest.mark.long


def test_a_customers_report_is_looked_up_and_its_ring_worked_as_a_case(api, tab, colleague):
    page, order = tab.page, "20270102071508"
    api.send([paid(order, customer="ann", device="d1"), *accounts(5, device="d1")])
    refresh_rings()
    tab.open("/")
    tab.keys("/")
    page.keyboard.type(order)
    press(page, "Enter")
    tab.says("below the threshold")
    require_accessible(page)
    press(page, "f")
    require_accessible(page)
    tab.keys("j", "x", "t")
    page.get_by_role("button", name="Yes").focus()
    press(page, "Enter")
    tab.says("2 payments are marked fraud")
    assert state(api, order) == ("reject", "fraud")

    page.get_by_role("link", name="part of ring").focus()
    press(page, "Enter")
    page.locator("#graph .payment").first.click()
    expect(page.locator("#chosen")).to_contain_text("Open its page")
    require_accessible(page)
    press(page, "o")
    require_accessible(page)
    press(page, "Enter")
    tab.keys("c")
    page.keyboard.type("@colleague please look")
    press(page, "Enter")
    file = {"name": "letter.txt", "mimeType": "text/plain", "buffer": b"From the bank"}
    page.get_by_label("File to attach").set_input_files(file)
    page.get_by_role("button", name="Attach", exact=True).focus()
    press(page, "Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="letter.txt").press("Enter")
    assert download.value.path().read_bytes() == file["buffer"]
    require_accessible(page)
    page.reload()
    press(page, "f")
    require_accessible(page)
    press(page, "Enter")
    assert state(api, "r0") == ("approve", "fraud")
    press(page, "z")
    assert state(api, "r0") == ("approve", None)

    page.get_by_role("link", name="Summary to print").focus()
    press(page, "Enter")
    require_accessible(page)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
    for path in ("/cases", "/rings", "/payments?q=r"):
        tab.open(path)
        require_accessible(page)
    tab.keys("j", "x", "j", "x")
    page.get_by_role("button", name="Add to a case").focus()
    press(page, "Enter")
    tab.says("Add 2 payments to a case")


def test_alerts_are_routed_handed_over_and_put_aside(api, tab, admin, analyst, colleague):
    page = tab.page
    raise_alerts(api, 3)
    tab.open_alert("t0")
    tab.type("what")
    expect(page.get_by_role("dialog")).to_have_count(0)
    tab.keys("h")
    expect(page.get_by_role("dialog")).to_be_visible()
    require_accessible(page)
    page.keyboard.type("colleague")
    tab.keys("Tab")
    page.keyboard.type("Yours")
    press(page, "Enter")
    assert (alert("t0").assigned_to, notes("t0")) == (colleague, ["Yours"])
    page.wait_for_timeout(SETTLE_MS)
    tab.keys("w")
    expect(page.get_by_role("dialog")).to_be_visible()
    require_accessible(page)
    press(page, "Enter")
    assert alert("t1").aside_until and notes("t1") == ["Waiting for the customer"]

    tab.sign_in(admin)
    tab.open("/queues")
    page.get_by_label("Name").focus()
    page.keyboard.type("Large")
    tab.keys("Tab")
    page.keyboard.type("amount > 50")
    tab.says("Where the amount is")
    page.get_by_label("Hours allowed").focus()
    press(page, "Enter")
    require_accessible(page)
    assert alert("t2").queue.name == "Large"
