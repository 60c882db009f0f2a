"""A page's work does not follow rows that it has no need of. SQLite counts its own steps."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.payment_reports import report_payments
from reviewqueue.events.models import Delivery, Endpoint, Message
from reviewqueue.reports import batches
from reviewqueue.reports.team import team_report
from reviewqueue.web.batches import pages as batch_pages
from tests.support.pages import Pages
from tests.support.payments import payment

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="it counts SQLite's steps")
MANY = 300


def steps_of(work):
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(steps)


@pytest.fixture
def boss(api, admin):
    api.flag_from(0.5)
    api.send_scores([0.9] * 3)
    return Pages(admin)


def test_the_list_of_batches_counts_through_only_so_many_payments(api, boss, monkeypatch):
    monkeypatch.setattr(batches, "MOST_COUNTED", 10)
    before = steps_of(lambda: boss.get("/batches"))
    api.send_scores([0.9] * MANY, prefix="large")
    assert steps_of(lambda: boss.get("/batches")) - before < 2 * MANY
    assert boss.get("/batches").text.count("Show counts") == 1


def test_only_the_latest_single_payments_are_listed_as_batches(api, boss, monkeypatch):
    monkeypatch.setattr(batch_pages, "MOST_SINGLES", 2)
    for number in range(3):
        api.post("score", payment(f"single{number}", score=0.1))
    page = boss.get("/batches?single").text
    assert "These are the latest 2." in page and page.count('href="/batches/') == 2


def test_a_webhooks_log_finds_a_payment_without_reading_the_others(api, boss):
    def deliver_all():
        owed = Message.objects.filter(delivery=None)
        Delivery.objects.bulk_create(
            Delivery(endpoint=endpoint, message=each, status="delivered") for each in owed
        )
        Endpoint.objects.update(cursor=Message.objects.latest("pk").pk)

    endpoint = Endpoint.objects.create(url="http://127.0.0.1/", cursor=0, is_paused=True)
    path = f"/webhooks/{endpoint.pk}?payment=t1"
    deliver_all()
    before = steps_of(lambda: boss.get(path))
    api.send_scores([0.1] * MANY, prefix="other")
    deliver_all()
    assert steps_of(lambda: boss.get(path)) - before < MANY
    assert [each.message.subject for each, _ in boss.get(path).context["deliveries"]] == ["t1"]


def test_the_team_report_reads_no_alert_that_was_closed_before_its_period(api, boss):
    before = steps_of(lambda: team_report(7))
    api.send_scores([0.9] * MANY, prefix="old")
    old = Alert.objects.filter(transaction__external_id__startswith="old")
    old.update(status="cleared", raised_at=timezone.now() - timedelta(days=30))
    assert steps_of(lambda: team_report(7)) - before < MANY


def test_reporting_payments_does_not_go_through_the_queue(api, admin, boss):
    def report(ids):
        return steps_of(lambda: report_payments(ids, "legitimate", tell=False, actor=admin))

    api.send_scores([0.9] * 37, prefix="more")
    ids = list(Alert.objects.values_list("transaction", flat=True))
    before = report(ids[:20])
    api.send_scores([0.9] * MANY, prefix="other")
    assert report(ids[20:]) - before < MANY
