from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import change_organisation
from tests.support.figures import forget_rollups
from tests.support.pages import Pages


@pytest.fixture
def late(queue, admin):
    """The first three alerts are a day old, and alerts expire after twelve hours."""
    Alert.objects.filter(pk__in=queue[:3]).update(raised_at=timezone.now() - timedelta(days=1))
    expire_alerts()
    assert not Alert.objects.filter(status="expired").exists()
    Pages(admin).post(
        "/settings",
        save="desk",
        hours_allowed=4,
        expire_after_hours=12,
        second_review_share=0,
        spot_check_share=0,
        when_unsure="hold",
        when_expired="hold",
    )
    return queue


def test_an_old_alert_leaves_the_queue_unless_someone_is_reading_it(api, late, analyst_pages):
    analyst_pages.post("/alerts/next")
    expire_alerts()
    assert (analyst_pages.listed("/?view=expired"), analyst_pages.listed("/")) == (
        ["t1", "t2"],
        ["t0", "t3", "t4"],
    )
    assert "Overdue: raised 24 h ago" in analyst_pages.get(f"/alerts/{late[0]}").text
    assert (api.payment("t1")["decision"], api.payment("t1")["label"]) == ("hold", None)
    analyst_pages.decide(late[1], "legitimate")
    assert api.payment("t1")["decision"] == "approve"


def test_an_expired_alert_is_never_counted_as_legitimate(api, late):
    expire_alerts()
    api.decide(late[1], "unsure")
    Transaction.objects.filter(external_id="seed").delete()
    forget_rollups()
    change_organisation(outcomes_complete_after_days=10, actor="admin")
    api.label("t0", "fraud", labelled_at="2026-03-05")
    api.charge_back_old_payments("2026-06-01")
    metrics = api.get("metrics", threshold=0.7)
    assert (metrics["tp"], metrics["fp"], metrics["unknown_flagged"], metrics["tn"]) == (1, 0, 2, 1)
    assert metrics["precision"]["value"] is None


def test_an_alert_cannot_be_set_to_expire_before_it_is_overdue(admin):
    page = Pages(admin).post(
        "/settings", save="desk", hours_allowed=4, expire_after_hours=1, second_review_share=0
    )
    assert "cannot expire before" in page.text


def test_a_setting_that_would_reject_a_backlog_asks_first(api, admin, late):
    settings = {"save": "desk", "expire_after_hours": 12, "when_expired": "reject"}
    settings |= {"second_review_share": 0, "spot_check_share": 0, "when_unsure": "hold"}
    page = Pages(admin).post("/settings", **settings).text
    assert "would expire at once: 3" in page
    assert 'name="expire_now"' in page
    assert current_review_settings().when_expired == "hold"
    Pages(admin).post("/settings", **settings, expire_now="on")
    expire_alerts()
    assert api.payment("t0")["decision"] == "reject"
