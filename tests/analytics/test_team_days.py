"""Every figure and filter cuts days at midnight in the team's zone."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.events.models import Endpoint, Event, Message
from reviewqueue.pipeline.currency import set_rate
from reviewqueue.policy.models import Rule
from reviewqueue.registry.models import DailyTally
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import change_organisation
from tests.support.pages import Pages
from tests.support.payments import payment

# Each with a day that is not 24 hours long, or an offset that is no whole hour.
DAYS = {
    "America/New_York": "2026-03-08",
    "Europe/Berlin": "2025-10-26",
    # It has no midnight.
    "America/Santiago": "2025-09-07",
    "Asia/Kathmandu": "2026-03-08",
    "Pacific/Kiritimati": "2026-03-08",
}


@pytest.fixture
def boss(admin, api):
    api.flag_from(0.5)
    return Pages(admin)


def around(day, zone):
    """The last second before the day, its first and last, and the first after it."""
    start = datetime.fromisoformat(str(day)).replace(tzinfo=ZoneInfo(zone))
    return [
        midnight.astimezone(UTC) - timedelta(seconds=seconds)
        for midnight in (start, start + timedelta(days=1))
        for seconds in (1, 0)
    ]


def send(api, times, **fields):
    rows = [
        payment(f"t{number}", occurred_at=at.isoformat(), score=0.9, label="fraud", **fields)
        for number, at in enumerate(times)
    ]
    api.send(rows)


def payments_by_day(boss):
    rows = boss.download("/dashboard/time?csv=workload")
    return {row["From"]: int(row["Payments"]) for row in rows}


@pytest.mark.parametrize(("zone", "day"), DAYS.items())
def test_the_dashboards_the_api_and_drift_agree_on_a_day(api, boss, zone, day):
    change_organisation(time_zone=zone, actor="admin")
    send(api, around(day, zone))
    before, after = (str(date.fromisoformat(day) + timedelta(step)) for step in (-1, 1))

    assert api.get("metrics", **{"from": day, "to": after})["tp"] == 2
    listed = boss.download(f"/dashboard/payments?start={day}&end={day}&csv=1")
    assert sorted(row["id"] for row in listed) == ["t1", "t2"]
    assert payments_by_day(boss) == {before: 1, day: 2, after: 1}
    tallies = {str(each.day): each.payments for each in DailyTally.objects.all()}
    assert tallies == {before: 1, day: 2, after: 1}


def test_a_new_zone_cuts_stored_days_again(api, boss):
    send(api, [datetime(2026, 3, 2, hour, tzinfo=UTC) for hour in (1, 2, 12)])
    assert payments_by_day(boss) == {"2026-03-02": 3}
    boss.post("/settings", save="team", time_zone="America/New_York")
    assert payments_by_day(boss) == {"2026-03-01": 2, "2026-03-02": 1}


def test_capacity_is_for_the_teams_day(api):
    """An evening's trade is one day's, though it crosses midnight in UTC."""
    change_organisation(time_zone="America/New_York", actor="admin")
    evenings = [
        f"2026-02-{day:02} {hour}:00" for day in (2, 9, 16, 23) for hour in (17, 18, 20, 21)
    ]
    api.store([payment(at, occurred_at=at) for at in evenings], history=True)
    assert Knowledge().payments_per_day == 4


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_team_page_and_the_audit_log_count_the_teams_days(api, boss, zone):
    change_organisation(time_zone=zone, actor="admin")
    api.send_scores([0.9] * 4)
    day = timezone.now().astimezone(ZoneInfo(zone)).date() - timedelta(days=2)
    for alert, at in zip(Alert.objects.order_by("pk"), around(day, zone), strict=True):
        api.decide(alert.pk, "fraud")
        Alert.objects.filter(pk=alert.pk).update(raised_at=at)
        Verdict.objects.filter(alert=alert).update(given_at=at)
        Event.objects.filter(subject=alert.subject, action="alert.decided").update(created_at=at)

    by_day = boss.get("/team?days=7").context["report"].by_day
    assert by_day[-4:-1] == [(day + timedelta(n), 2 - abs(n), 2 - abs(n)) for n in (-1, 0, 1)]
    events = boss.get(f"/audit?start={day}&end={day}").context["events"]
    assert [each.created_at for each in events] == around(day, zone)[2:0:-1]


def test_a_rate_begins_at_the_teams_midnight(api, boss):
    change_organisation(time_zone="Asia/Tokyo", actor="admin")
    send(api, around("2026-03-02", "Asia/Tokyo")[:2], currency="EUR")
    for day, value in ((1, 2), (2, 3)):
        set_rate("EUR", date(2026, 3, day), Decimal(value), actor="admin")
    live = Transaction.objects.filter(currency="EUR").order_by("pk")
    assert [each.reporting_amount / each.amount for each in live] == [2, 3]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_ends_of_the_calendar_break_nothing(api, boss, zone):
    change_organisation(time_zone=zone, actor="admin")
    send(api, [datetime(1970, 1, 1, tzinfo=UTC), datetime(2099, 12, 31, 23, tzinfo=UTC)])
    everything = "start=0001-01-01&end=9999-12-31"
    assert len(boss.download(f"/dashboard/time?{everything}&csv=workload")) == 2
    assert boss.get(f"/audit?{everything}").context["events"]


def test_a_new_zone_moves_the_start_of_each_rate(api, boss):
    for day, value in ((1, 2), (2, 3)):
        set_rate("EUR", date(2026, 3, day), Decimal(value), actor="admin")
    send(api, around("2026-03-02", "Asia/Tokyo")[:2], currency="EUR")
    boss.post("/settings", save="team", time_zone="Asia/Tokyo")
    live = Transaction.objects.filter(currency="EUR").order_by("pk")
    assert [each.reporting_amount / each.amount for each in live] == [2, 3]


def test_a_payment_asks_for_a_rate_from_its_own_day(api, boss):
    change_organisation(time_zone="America/New_York", actor="admin")
    send(api, around("2026-03-02", "America/New_York")[:1], currency="AED")
    assert "for a rate from 1 Mar 2026" in boss.get("/settings").text


def test_a_rule_ends_with_the_teams_day(admin, boss):
    change_organisation(time_zone="Asia/Tokyo", actor="admin")
    day = timezone.now().date() + timedelta(days=9)
    fields = {"name": "Watch", "action": "review", "owner": admin.pk, "last_day": day}
    fields |= {"when": "amount > 1"}
    boss.post("/rules/new", **fields, save=boss.post("/rules/new", **fields).context["seen"])
    assert Rule.objects.get().expires_at == around(day, "Asia/Tokyo")[2]


def test_a_webhook_replays_from_the_teams_midnight(api, boss):
    change_organisation(time_zone="Asia/Tokyo", actor="admin")
    endpoint = Endpoint.objects.create(url="https://shop.example/hook", cursor=0, is_paused=True)
    api.send_scores([0.9, 0.9])
    before, first, *_ = around("2026-03-02", "Asia/Tokyo")
    Message.objects.update(created_at=before)
    Message.objects.filter(pk=Message.objects.latest("pk").pk).update(created_at=first)
    page = boss.post(f"/webhooks/{endpoint.pk}/replay", since="2026-03-02")
    assert "1 message will be sent again" in page.text
