from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts.models import HourlyCount, Topic
from reviewqueue.errors import Refusal
from reviewqueue.events.models import Endpoint
from reviewqueue.jobs.heartbeats import beat
from reviewqueue.notifications import sending, troubles
from reviewqueue.notifications.sending import addresses
from reviewqueue.notifications.watching import watch
from reviewqueue.reports.patterns import Attack
from tests.support.pages import Pages
from tests.support.payments import payment
from tests.support.receiver import Receiver

NIGHT = datetime(2026, 3, 20, 3, 10, tzinfo=UTC)
PERSON = {"email": "ann@example.test", "device": "device-of-ann"}


@pytest.fixture
def clock():
    with time_machine.travel(NIGHT, tick=False) as traveller:
        yield traveller


@pytest.fixture
def receiver(clock, api, settings):
    api.flag_from(0.5)
    api.configure(spot_check_share=0, pattern_check_share=0)
    receiver = Receiver()
    settings.NOTIFY_URLS = f"json://127.0.0.1:{receiver.port}/hooks"
    settings.PUBLIC_URL = "https://fraud.example"
    yield receiver
    receiver.stop()


@pytest.fixture
def told(receiver, clock):
    """The titles that arrive if it looks twice, so many minutes from now and a minute on."""

    def told(minutes=0, topics=tuple(each for each in Topic if each != Topic.DIGEST)):
        before = len(receiver.events)
        for wait in (minutes, 1):
            clock.shift(timedelta(minutes=wait))
            watch(topics)
        return [each["title"] for each in receiver.events[before:]]

    return told


def pay(api, count, score=0.1, **fields):
    now = timezone.now()
    api.send(
        [
            payment(f"{now} {n}", occurred_at=now.isoformat(), score=score, **fields)
            for n in range(count)
        ]
    )


def test_a_spike_in_declines_is_told_once_with_a_link_and_no_personal_data(api, receiver, told):
    api.add_rule('count(device, 1h) >= 3 and email == "ann@example.test"', "block", name="Ann")
    pay(api, 5, **PERSON)
    assert told() == []
    pay(api, 5, **PERSON)
    assert told() == ["A spike in declines"]
    assert receiver.events[0]["message"].endswith("https://fraud.example/?view=declined")
    pay(api, 5, **PERSON)
    assert (told(), told(61), told(61)) == ([], ["All clear"], [])
    assert "ann" not in str(receiver.events).lower()


def test_a_spike_in_alerts_is_against_what_is_usual_at_that_hour(api, told):
    hour = int(NIGHT.timestamp() // 3_600)
    HourlyCount.objects.bulk_create(
        HourlyCount(hour=hour - back, held=8, counted_at=NIGHT - timedelta(1))
        for back in range(1, 200)
    )
    pay(api, 15, 0.9)
    assert told() == []
    pay(api, 15, 0.9)
    assert told() == ["A spike in alerts"]


def test_a_backlog_and_a_silent_feed_are_told_and_cleared(api, told):
    api.configure(hours_allowed=2, silent_after_hours=3)
    pay(api, 1, 0.9)
    assert (told(), told(120), told(60)) == (
        [],
        ["Alerts are overdue"],
        ["Payments have stopped coming"],
    )
    api.decide(api.get("alerts")["results"][0]["id"], "fraud")
    pay(api, 1)
    assert told() == ["All clear"] * 2


def test_a_stalled_worker_a_failing_webhook_a_cap_and_a_pattern_are_told(api, told, monkeypatch):
    beat("worker")
    Endpoint.objects.create(url="https://shop.example/hook", cursor=0, failures=3)
    HourlyCount.objects.create(hour=1, capped=1)
    monkeypatch.setattr(troubles, "current_attacks", lambda: [Attack(7, "Surname is Ann", True)])
    assert [each.split()[-1] for each in told(2)] == ["hour", "payment", "running", "failing"]


def test_a_chargeback_rate_near_its_limit_is_told(api, told):
    days = [NIGHT - timedelta(back) for back in range(50)]
    api.send(
        [
            payment(f"{at} {n}", occurred_at=at.isoformat(), score=0)
            for at in days
            for n in range(10)
        ]
    )
    labels = [
        {"id": f"{at} 0", "label": "fraud", "source": "chargeback", "labelled_at": at.isoformat()}
        for at in days
    ]
    api.post("labels", {"labels": labels})
    assert told(topics=[Topic.CHARGEBACK_RATE]) == [
        "The chargeback rate is near Mastercard's limit"
    ]


def test_the_digest_comes_once_each_morning(api, receiver, told):
    pay(api, 3, 0.9)
    digest = [Topic.DIGEST]
    assert told(24 * 60, digest) == []
    assert (told(5 * 60, digest), told(60, digest)) == (["Fraud digest for 20 Mar 2026"], [])
    assert "Payments: 3. Held for review: 3." in receiver.events[0]["message"]
    assert told(24 * 60, digest) == ["Fraud digest for 21 Mar 2026"]


def test_an_address_that_fails_is_tried_again_and_no_other_is_told_twice(
    api, receiver, told, settings
):
    failing = Receiver()
    failing.status, settings.NOTIFY_URLS = (
        500,
        f"{settings.NOTIFY_URLS}, json://127.0.0.1:{failing.port}",
    )
    HourlyCount.objects.create(hour=1, capped=1)
    assert len(told()) == 1
    failing.status, tried = 200, len(failing.events)
    assert (told(5), told(30), len(failing.events)) == ([], [], tried + 1)
    failing.stop()


def test_the_admin_chooses_which_and_sends_a_test(api, admin, receiver, told):
    boss = Pages(admin)
    boss.post("/notifications", topics=["backlog"])
    HourlyCount.objects.create(hour=1, capped=1)
    assert "decline_cap" in api.get("settings")["muted_notifications"] and told() == []
    page = boss.post("/notifications", test="").text
    assert "accepted the test" in page and str(receiver.port) not in page
    assert [each["title"] for each in receiver.events] == ["A test from reviewqueue"]
    api.configure(422, muted_notifications=["weather"])


def test_an_unusable_address_is_refused_without_being_repeated(settings):
    settings.NOTIFY_URLS = "json://127.0.0.1 nonsense://secret@example"
    with pytest.raises(Refusal, match=r"^Address 2 of REVIEWQUEUE_NOTIFY_URLS") as caught:
        addresses()
    assert "secret" not in str(caught.value)


def test_a_topic_that_cannot_be_checked_silences_no_other(api, told, monkeypatch):
    monkeypatch.setattr(troubles, "current_attacks", lambda: 1 / 0)
    Endpoint.objects.create(url="https://shop.example/hook", cursor=0, failures=3)
    assert [each.split()[-1] for each in told()] == ["failing"]


def test_a_trouble_that_grows_grave_is_told_again_but_not_as_it_eases(told, monkeypatch):
    def told_of(is_grave):
        trouble = troubles.Trouble(str(is_grave), "", "/", "Over", is_grave=is_grave)
        monkeypatch.setattr(troubles.Troubles, "backlog", lambda self: [trouble])
        return told()

    assert [told_of(x) for x in (False, True, False, True)] == [["False"], ["True"], [], []]


def test_a_message_that_is_always_refused_holds_up_no_later_one(receiver, told, monkeypatch):
    send = sending._send
    monkeypatch.setattr(sending, "_send", lambda each: each.title != "Refused" and send(each))
    sending.queue_message("info", "Refused", "", "/")
    assert [told(30) for _ in range(4)] == [[]] * 4
    sending.queue_message("warning", "Alarm", "", "/")
    assert told() == ["Alarm"]
