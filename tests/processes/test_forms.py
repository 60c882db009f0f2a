"""Forms in a browser: a double click, a reload, Back, a second tab and a lost connection."""

import re
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.processes.browsing import (
    PASSWORD,
    SETTLE_MS,
    choose_password,
    require_accessible,
    sign_in,
)
from tests.support.payments import learnable, payment
from tests.support.product import Product, Remote

pytestmark = pytest.mark.long


class Site:
    """One server for all these tests, with a model, a policy and some alerts."""

    def __init__(self, product):
        self.product, self.server = product, product.start("serve", "--bind", "127.0.0.1:0")
        self.url = self.server.printed(r"Serving at (\S+) ")
        self.link = self.server.printed(r"first admin at (\S+)\n")
        self._ids = count()

    def enter(self, page):
        if not self.link:
            return sign_in(page, self.url, "boss", PASSWORD)
        page.goto(self.link)
        page.get_by_label("Username").fill("boss")
        choose_password(page)
        self.link = None
        self.api = Remote(self.url, self.product.run("create_api_key", "boss").stdout.strip())
        self.api.call("batches?history=true", {"transactions": learnable(1_000)})
        self.product.run("train", "--activate")

    def new_alert(self):
        id = f"live{next(self._ids)}"
        risky = payment(id, risk=6, channel="phone", customer=id, amount="900.00")
        self.api.finished(self.api.call("batches", {"transactions": [risky]}))
        return id, f"{self.url}/alerts/{self.api.call(f'transactions/{id}')['alert']['id']}"

    def label(self, id):
        return self.api.call(f"transactions/{id}")["label"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    product = Product(tmp_path_factory.mktemp("forms"))
    yield Site(product)
    product.stop()


@pytest.fixture
def site(running, page):
    running.enter(page)
    yield running
    assert "Traceback" not in running.server.output


@pytest.fixture
def tab(page):
    """A second tab, in which a failed request is no fault."""
    other, faults = page.context.new_page(), []
    other.on("pageerror", lambda error: faults.append(str(error)))
    yield other
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def submit(page, target):
    with page.expect_navigation():
        target.click()


def double_click(page, target):
    """As a hand does it: the server has the first click before the second comes."""
    target.hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        page.wait_for_timeout(150)


def answer(page, *, yes):
    """Answer the next question. Returns a list that will hold it."""
    asked = []

    def reply(dialog):
        asked.append(dialog.message or dialog.type)
        (dialog.accept if yes else dialog.dismiss)()

    page.once("dialog", reply)
    return asked


def lose_the_answer(page, pattern):
    def drop(route):
        route.fetch(max_redirects=0)
        route.abort()

    page.route(pattern, drop, times=1)


def delay_the_answers(page, pattern):
    def hold(route):
        reply = route.fetch(max_redirects=0)
        page.wait_for_timeout(400)
        route.fulfill(response=reply)

    page.route(pattern, hold)


def says(page, text):
    expect(page.get_by_text(text)).to_be_visible()


def open_alert(site, page, note):
    id, url = site.new_alert()
    with page.expect_response("**/claim"):
        page.goto(url)
    page.get_by_label("Reason").select_option("Account takeover")
    page.get_by_label("Note").fill(note)
    page.wait_for_timeout(SETTLE_MS)
    return id, url


def require_decided_once(site, page, id, url, note):
    assert site.label(id) == "fraud"
    page.goto(url)
    expect(page.locator("#history").get_by_text("fraud: Account takeover")).to_have_count(1)
    expect(page.locator("#history").get_by_text(note)).to_have_count(1)


def preview_rule(site, page, name, customer):
    page.goto(f"{site.url}/rules/new")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Where").fill("customer")
    page.get_by_label("Values").first.fill(customer)
    submit(page, button(page, "Preview"))


def add_rule(site, page, name):
    preview_rule(site, page, name, name)
    submit(page, button(page, "Save the rule"))


def rules_named(page, name):
    return page.locator("#rules tr", has_text=name)


def preview_threshold(site, page, threshold, reason):
    costs = "review_cost=2&false_alarm_cost=5&fraud_fee=15&loss_rate=1"
    page.goto(f"{site.url}/threshold?{costs}&objective=manual&target={threshold}")
    page.get_by_label("Why are you changing it?").fill(reason)


def set_threshold(site, threshold):
    site.api.call("policies", {"objective": "manual", "target": threshold})


def active_policy(site, page):
    page.goto(f"{site.url}/policies")
    return page.locator("#active-policy").inner_text()


def test_a_verdict_and_its_note_outlast_a_lost_connection(site, tab):
    id, url = open_alert(site, tab, "Rang the bank")
    tab.context.set_offline(True)
    button(tab, "Fraud").click()
    says(tab, "The server did not answer")
    expect(tab.get_by_label("Note")).to_have_value("Rang the bank")
    tab.context.set_offline(False)
    require_accessible(tab)
    assert site.label(id) is None
    submit(tab, button(tab, "Fraud"))
    require_decided_once(site, tab, id, url, "Rang the bank")


def test_a_verdict_whose_answer_was_lost_is_recorded_once(site, tab):
    id, url = open_alert(site, tab, "Rang the bank")
    lose_the_answer(tab, "**/verdict*")
    button(tab, "Fraud").click()
    says(tab, "The server did not answer")
    submit(tab, button(tab, "Fraud"))
    says(tab, "had already gone through")
    require_decided_once(site, tab, id, url, "Rang the bank")


def test_a_verdict_and_its_note_outlast_the_end_of_a_sign_in(site, page, tab):
    page.goto(site.url)
    id, url = open_alert(site, tab, "Rang the bank")
    submit(page, button(page, "Sign out"))
    # The page renews its claim every minute, and must not be thrown away on hearing this.
    tab.locator("[hx-post$=renew]").evaluate(
        "source => { htmx.ajax('post', source.getAttribute('hx-post'), { source }) }"
    )
    says(tab, "Your sign-in has ended.")
    button(tab, "Fraud").click()
    says(tab, "Your sign-in has ended, so this was not saved")
    assert site.label(id) is None
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Username").fill("boss")
    opened.value.get_by_label("Password").fill(PASSWORD)
    submit(opened.value, button(opened.value, "Sign in"))
    submit(tab, button(tab, "Fraud"))
    require_decided_once(site, tab, id, url, "Rang the bank")


def test_a_verdict_is_not_given_in_the_name_of_whoever_signed_in_since(site, page, tab):
    id, _ = open_alert(site, tab, "Rang the bank")
    page.goto(f"{site.url}/users")
    page.get_by_label("Username").fill("nina")
    submit(page, button(page, "Invite"))
    page.goto(page.locator(".secret").inner_text())
    choose_password(page)
    expect(page.get_by_role("link", name="nina")).to_be_visible()
    button(tab, "Fraud").click()
    says(tab, "now signed in as nina, so this was not saved")
    expect(tab.get_by_label("Note")).to_have_value("Rang the bank")
    assert site.label(id) is None


def test_a_note_outlasts_every_failure_and_is_saved_once(site, page, tab):
    open_alert(site, tab, "Called twice")
    box, saved = tab.get_by_label("Note"), tab.locator("#history").get_by_text("Called twice")
    tab.route("**/note", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    box.press("Enter")
    says(tab, "The server did not answer")
    tab.context.clear_cookies()
    box.press("Enter")
    says(tab, "Your sign-in has ended, so this was not saved")
    sign_in(page, site.url, "boss", PASSWORD)
    box.press("Enter")
    expect(saved).to_have_count(1)
    expect(tab.locator("#unsent")).to_be_hidden()

    # The same words again on purpose, and this time the answer is lost.
    box.fill("Called twice")
    lose_the_answer(tab, "**/note")
    box.press("Enter")
    says(tab, "The server did not answer")
    box.press("Enter")
    expect(box).to_have_value("")
    expect(saved).to_have_count(2)


def test_a_double_click_makes_one_note_rule_and_policy(site, page):
    open_alert(site, page, "Entered twice")
    delay_the_answers(page, "**/note")
    for _ in range(2):
        page.keyboard.press("Enter")
    expect(page.get_by_label("Note")).to_have_value("")
    page.reload()
    expect(page.locator("#history").get_by_text("Entered twice")).to_have_count(1)

    page.goto(site.url + page.locator("a[href$='/customer']").first.get_attribute("href"))
    page.get_by_label("Note").fill("A regular")
    double_click(page, button(page, "Save"))
    expect(page.locator(".note", has_text="A regular")).to_have_count(1)

    preview_rule(site, page, "Doubled", "doubled")
    delay_the_answers(page, "**/rules/new")
    double_click(page, button(page, "Save the rule"))
    expect(rules_named(page, "Doubled")).to_have_count(1)

    preview_threshold(site, page, 0.3, "Clicked twice")
    delay_the_answers(page, "**/apply*")
    double_click(page, button(page, "Apply"))
    expect(page.locator("#policies tbody tr", has_text="Clicked twice")).to_have_count(1)

    page.goto(f"{site.url}/welcome")
    submit(page, button(page, "Save"))
    policy = active_policy(site, page)
    page.goto(f"{site.url}/welcome")
    submit(page, button(page, "Save"))
    assert active_policy(site, page) == policy


def test_a_double_click_a_reload_and_back_make_one_key(site, tab):
    tab.goto(f"{site.url}/keys")
    keys = tab.locator("#keys-in-use tbody tr")
    before = keys.count()
    double_click(tab, button(tab, "Make a key"))
    assert Remote(site.url, tab.locator(".secret").inner_text()).call("metrics")
    tab.reload()
    tab.goto(site.url)
    tab.go_back()
    expect(keys).to_have_count(before + 1)
    expect(tab.locator(".secret")).to_be_hidden()

    lose_the_answer(tab, "**/keys")
    button(tab, "Make a key").click()
    says(tab, "The server did not answer")
    submit(tab, button(tab, "Make a key"))
    says(tab, "If you did not copy it, revoke it and make another")
    expect(keys).to_have_count(before + 2)


def test_after_back_a_form_takes_other_values_and_not_the_same_rule(site, page):
    add_rule(site, page, "Early")
    for name in ("Late", "Early"):
        page.go_back()
        page.get_by_label("Name").fill(name)
        page.get_by_label("Where").fill("customer")
        page.get_by_label("Values").first.fill(name)
        submit(page, button(page, "Preview"))
        button(page, "Save the rule").click()
        says(page, "applies to payments" if name == "Late" else "is already in force")
    page.goto(f"{site.url}/rules")
    for name in ("Early", "Late"):
        expect(rules_named(page, name)).to_have_count(1)


def test_back_shows_the_values_that_the_preview_was_made_from(site, page):
    preview_threshold(site, page, 0.3, "")
    page.get_by_label("Target").fill("0.9")
    submit(page, button(page, "Preview"))
    page.go_back()
    expect(page.get_by_label("Target")).to_have_value("0.3")


def test_a_rule_edited_after_its_preview_says_that_it_is_not_saved_yet(site, page):
    preview_rule(site, page, "Edited", "first")
    page.get_by_label("Values").first.fill("second")
    submit(page, button(page, "Save the rule"))
    says(page, "The rule is not saved yet")
    expect(page.locator("#preview h2")).to_contain_text("second")
    submit(page, button(page, "Save the rule"))
    expect(rules_named(page, "Edited")).to_contain_text("second")


def test_leaving_asks_first_while_anything_typed_is_unsaved(site, page):
    preview_rule(site, page, "Unfinished", "someone")
    asked = answer(page, yes=False)
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert asked == ["beforeunload"]
    expect(page.get_by_label("Name")).to_have_value("Unfinished")


def test_saving_one_form_keeps_what_is_typed_in_another(site, page):
    page.goto(f"{site.url}/settings")
    page.get_by_label("Hours allowed for an alert").fill("7")
    page.get_by_label("Labels with no date").fill("12")
    submit(page, page.locator("button[value=learning]"))
    says(page, "The settings are saved")
    submit(page, page.locator("button[value=desk]"))
    page.reload()
    expect(page.get_by_label("Hours allowed for an alert")).to_have_value("7.0")
    expect(page.get_by_label("Labels with no date")).to_have_value("12")


def test_a_poll_does_not_take_away_what_is_being_clicked(site, page):
    page.goto(f"{site.url}/batches")
    page.locator("#batches tbody a").first.hover()
    page.mouse.down()
    page.evaluate(
        "htmx.ajax('get', '/batches', {target: '#batches', select: '#batches', swap: 'outerHTML'})"
    )
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"/batches/\d+"))


def test_clearing_open_alerts_with_a_new_threshold_asks(site, page):
    set_threshold(site, 0.1)
    id, _ = site.new_alert()
    preview_threshold(site, page, 1, "Too many alerts")
    page.get_by_label("Also clear the").check()
    asked = answer(page, yes=False)
    button(page, re.compile("Apply")).click()
    assert asked == ["Approve those alerts' payments unreviewed? That cannot be undone."]
    assert site.api.call(f"transactions/{id}")["decision"] == "hold"


def test_an_export_downloads_each_time(site, page):
    page.goto(f"{site.url}/exports")
    for _ in range(2):
        with page.expect_download() as download:
            button(page, "scores as CSV").click()
        assert "h1," in download.value.path().read_text()


def test_a_stale_page_does_not_replace_a_threshold_set_by_hand(site, page, tab):
    newer = site.product.json("train")["model_version"]

    def is_refused(target, threshold):
        set_threshold(site, threshold)
        policy = active_policy(site, tab)
        target.click()
        expect(page.get_by_role("alert").filter(has_text="policy")).to_be_visible()
        assert active_policy(site, tab) == policy

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{site.url}/models")
    is_refused(button(page, f"Promote {newer}").first, 0.31)
    page.reload()
    submit(page, button(page, f"Promote {newer}").first)
    says(page, f"Model {newer} is active, and flags")
    is_refused(button(page, re.compile("Roll back")), 0.32)
    page.goto(f"{site.url}/policies")
    is_refused(button(page, re.compile("Revert")).first, 0.33)
    preview_threshold(site, page, 0.4, "A long reason")
    is_refused(button(page, "Apply"), 0.34)
    expect(page.get_by_label("Why are you changing it?")).to_have_value("A long reason")


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("settings", "Hours of silence allowed"),
        ("privacy", "Keep rejected rows for"),
        ("welcome", "Fee for each fraud"),
        ("outcomes", "These mean fraud"),
    ],
)
def test_a_stale_page_does_not_replace_a_setting(site, page, tab, path, label):
    for each, value in ((page, "111"), (tab, "222")):
        each.goto(f"{site.url}/{path}")
        each.get_by_label(label).fill(value)
    save = "form:has(label:has-text('{}')) button"
    submit(tab, tab.locator(save.format(label)).first)
    page.locator(save.format(label)).first.click()
    says(page, "Nothing was saved")
    expect(page.get_by_label(label)).to_have_value("111")
    tab.goto(f"{site.url}/{path}")
    expect(tab.get_by_label(label)).to_have_value(re.compile("^222"))


def test_a_stale_page_does_not_replace_a_models_inputs(site, page, tab):
    for each, use in ((page, "Shown only"), (tab, "Always an input")):
        each.goto(f"{site.url}/models/v1/inputs")
        each.get_by_label("channel").select_option(use)
    submit(tab, button(tab, "Save"))
    button(page, "Save").click()
    says(page, "Nothing was saved")
    tab.reload()
    expect(tab.get_by_label("channel")).to_have_value("input")


def test_ending_a_rule_asks_and_a_stale_page_does_not_bring_it_back(site, page, tab):
    add_rule(site, page, "Ending")
    tab.goto(f"{site.url}/rules")
    asked = answer(tab, yes=False)
    button(tab, "End Ending").click()
    assert asked == ["End “Ending”? It will not apply to payments scored from now on."]
    tab.reload()
    answer(tab, yes=True)
    submit(tab, button(tab, "End Ending"))
    button(page, "Renew Ending for 90 days").click()
    says(page, "Someone ended “Ending” after you opened the page")
    page.reload()
    expect(rules_named(page, "Ending")).to_contain_text("Ended")


def test_revoking_a_key_asks(site, page):
    page.goto(f"{site.url}/keys")
    submit(page, button(page, "Make a key"))
    holder = Remote(site.url, page.locator(".secret").inner_text())
    asked = answer(page, yes=False)
    button(page, "Revoke").first.click()
    assert len(asked) == 1 and holder.call("metrics")
    answer(page, yes=True)
    submit(page, button(page, "Revoke").first)
    with pytest.raises(AssertionError, match="401"):
        holder.call("metrics")


def test_making_someone_an_integration_asks_and_a_stale_role_is_refused(site, page, tab):
    def set_role(where, role):
        where.get_by_label("Role of omar").select_option(role)
        button(where.locator("tr", has_text="omar"), "Set role").click()

    page.goto(f"{site.url}/users")
    page.get_by_label("Username").fill("omar")
    submit(page, button(page, "Invite"))
    asked = answer(page, yes=False)
    set_role(page, "integration")
    assert len(asked) == 1
    tab.goto(f"{site.url}/users")
    expect(tab.get_by_label("Role of omar")).to_have_value("analyst")
    set_role(tab, "viewer")
    says(tab, "role is now viewer")
    set_role(page, "admin")
    expect(page.get_by_role("alert").filter(has_text="omar")).to_be_visible()
    tab.reload()
    expect(tab.get_by_label("Role of omar")).to_have_value("viewer")
