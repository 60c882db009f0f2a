"""Settings pages that were opened before someone else's change."""

from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.utils import timezone

from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.review_settings import change_review_settings, current_review_settings
from reviewqueue.transactions.models import Rate
from tests.support.pages import Pages


class HiddenFields(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.values = {}
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        if (given := dict(attributes)).get("type") == "hidden":
            self.values[given["name"]] = "\r\n".join(given.get("value", "").splitlines())


def as_shown(response):
    """What a browser would send for the page's settings, unedited."""
    hidden = HiddenFields(response).values
    return hidden | {name.removeprefix("initial-"): value for name, value in hidden.items()}


@pytest.fixture
def boss(admin):
    return Pages(admin)


def test_an_edit_that_clashes_is_saved_only_once_the_other_has_been_seen(boss):
    edit = {"save": "desk", "hours_allowed": "3", "verdict_reasons": "Mine"}
    page = as_shown(boss.get("/settings"))
    change_review_settings(hours_allowed=9, spot_check_share=0.5, actor="colleague")
    refused = boss.post("/settings", **page | edit)
    assert refused.text.count("Nothing was saved") == 1
    assert "Someone changed this to “9.0”" in refused.text
    assert current_review_settings().hours_allowed == 9
    boss.post("/settings", **as_shown(refused) | edit)
    saved = current_review_settings()
    assert (saved.hours_allowed, saved.spot_check_share) == (3, 0.5)
    assert saved.verdict_reasons == ["Mine"]


def test_an_expiry_is_checked_against_what_now_happens_to_expired_payments(boss, queue):
    Alert.objects.update(raised_at=timezone.now() - timedelta(days=9))
    change_review_settings(when_expired="hold", actor="colleague")
    page = as_shown(boss.get("/settings"))
    change_review_settings(when_expired="reject", actor="colleague")
    asked = boss.post("/settings", **page | {"save": "desk", "expire_after_hours": "100"})
    assert "Open alerts that would expire at once: 5" in asked.text
    assert current_review_settings().expire_after_hours is None


def test_a_rate_that_the_page_did_not_show_is_not_replaced(boss):
    rate = {"save": "rate", "currency": "EUR", "valid_from": "2026-01-01"}
    page = HiddenFields(boss.get("/settings")).values
    boss.post("/settings", **page | rate, value="1.1")
    refused = boss.post("/settings", **page | rate, value="1.2")
    assert "EUR is 1.1 from that day" in refused.text
    assert Rate.objects.get().value == "1.1"
    boss.post("/settings", **HiddenFields(refused).values | rate, value="1.2")
    assert Rate.objects.get().value == "1.2"
