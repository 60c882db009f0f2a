"""What an analyst does in a browser tab, and what is stored as a result."""

from playwright.sync_api import expect

from reviewqueue.alerts.models import Alert
from tests.processes.browsing import SETTLE_MS
from tests.support.pages import Pages
from tests.support.payments import payment

# Longer than any key waits, and than the pause that ends a word.
PAUSE_MS = 1_100


class Tab:
    def __init__(self, page, url):
        self.page, self.url = page, url

    def sign_in(self, user):
        cookies = Pages(user).client.cookies.values()
        self.page.context.add_cookies(
            [{"name": each.key, "value": each.value, "url": self.url} for each in cookies]
        )

    def another(self):
        """A second tab, with the same sign-in."""
        page = self.page.context.browser.new_page()
        page.context.add_cookies(self.page.context.cookies())
        return Tab(page, self.url)

    def open(self, path):
        self.page.goto(self.url + path)
        self.page.wait_for_timeout(SETTLE_MS)

    def open_alert(self, id):
        self.open(f"/alerts/{alert(id).pk}")

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text, delay=40):
        """Type, and wait for whatever that may have set off."""
        self.page.keyboard.type(text, delay=delay)
        self.page.wait_for_timeout(PAUSE_MS)

    def row(self, id):
        return self.page.locator(f"[data-row]:has([value^='{alert(id).pk}:'])")

    def tick(self, *ids):
        for id in ids:
            self.row(id).get_by_role("checkbox").check()

    def ticked(self):
        self.page.wait_for_timeout(SETTLE_MS)
        values = [each.input_value() for each in self.page.locator("[data-row] :checked").all()]
        alerts = Alert.objects.filter(pk__in=[value.partition(":")[0] for value in values])
        return set(alerts.values_list("transaction__external_id", flat=True))

    def says(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible(timeout=15_000)


def alert(id):
    return Alert.objects.get(transaction__external_id=id)


def verdicts():
    """The answer that stands, for each payment that has one."""
    answered = Alert.objects.exclude(verdict=None)
    return dict(answered.values_list("transaction__external_id", "verdict__answer"))


def notes(id):
    return list(alert(id).notes.order_by("pk").values_list("text", flat=True))


def raise_alerts(api, count, **fields):
    """`t0` is the best, and the earliest."""
    api.send(
        [
            payment(f"t{n}", score=100 - n, occurred_at=f"2026-03-01T12:{n:02d}:00Z", **fields)
            for n in range(count)
        ]
    )
