from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from threading import Event as Signal
from threading import Semaphore

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.analytics import changes, refreshing
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.models import DailyRollup, Page, Series
from reviewqueue.errors import Busy
from reviewqueue.events.log import record_event
from reviewqueue.events.models import Event
from reviewqueue.events.ordering import feed, last_place
from reviewqueue.pipeline.currency import set_rate
from reviewqueue.pipeline.reasons import define_reasons
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.models import Batch
from tests.support.api import run_jobs
from tests.support.figures import counted_payments, forget_rollups
from tests.support.payments import learnable, payment


def everything():
    knowledge = Knowledge()
    knowledge.scores_of(external_version())
    return [
        bytes(knowledge.chargebacks),
        *sorted(DailyRollup.objects.values_list("series__name", "period", "totals", "cells")),
        *sorted(Page.objects.values_list("series__name", "period", "digest")),
    ]


@pytest.mark.parametrize("step", [changes.STEP, 7])
def test_topping_up_after_every_kind_of_change_equals_reading_anew(
    api, queue, analyst_pages, monkeypatch, step
):
    def withdraw(name):
        batch = Batch.objects.get(transactions__external_id=name)
        api.post(f"batches/{batch.pk}/withdraw", expect=202)

    monkeypatch.setattr(changes, "STEP", step)
    steps = [
        lambda: api.decide(queue[0], "fraud"),
        lambda: analyst_pages.decide(queue[1], "legitimate"),
        analyst_pages.undo,
        lambda: api.decide(queue[2], "unsure"),
        lambda: api.label("early0", "fraud"),
        lambda: api.label("never stored", "fraud"),
        lambda: api.retract("never stored"),
        lambda: api.store([payment(f"early{n}", score=n / 50, channel="web") for n in range(50)]),
        run_jobs,
        lambda: api.label("t0", "legitimate", "import", labelled_at="2026-04-01"),
        lambda: api.retract("t0"),
        lambda: api.label("t5", "fraud", reason="13.1"),
        lambda: define_reasons({"13.1": True}, actor="admin"),
        lambda: api.send([payment("t3", status="cancelled")]),
        lambda: api.send([payment("euro", currency="EUR", score=0.7)]),
        lambda: (set_rate("EUR", date(2026, 1, 1), Decimal(2), actor="admin"), everything()),
        run_jobs,
        lambda: api.post("policies", {"target": 0.8, "clear_open_alerts": True}, 201),
        lambda: (change_review_settings(expire_after_hours=0, actor="admin"), expire_alerts()),
        lambda: api.send(
            [payment("early1", score=0.02, channel="web", label="fraud")], history=True
        ),
        lambda: withdraw("early0"),
        run_jobs,
        lambda: api.configure(time_zone="Pacific/Kiritimati"),
    ]
    everything()
    for number, change in enumerate(steps):
        change()
        topped_up = everything()
        forget_rollups()
        assert topped_up == everything(), f"after change {number}"


@pytest.mark.django_db(transaction=True)
def test_the_feed_skips_no_event_that_commits_late():
    written, may_commit = Signal(), Signal()

    def slow_writer():
        with transaction.atomic():
            record_event("slow", "test", actor="test")
            written.set()
            # SQLite lets no other writer past, so there this one cannot be overtaken.
            may_commit.wait(60 if connection.vendor == "postgresql" else 0)
        connection.close()

    with ThreadPoolExecutor() as pool:
        pool.submit(slow_writer)
        written.wait()
        with transaction.atomic():
            record_event("quick", "test", actor="test")
        seen = last_place(Event)
        first = [each.action for each in feed(Event, after=0, up_to=seen)]
        may_commit.set()
    rest = [each.action for each in feed(Event, after=seen, up_to=last_place(Event))]
    assert sorted(first + rest) == ["quick", "slow"]


def test_a_late_label_or_a_withdrawal_rolls_up_only_its_days_and_an_erasure_none(api):
    def rolled_up_again():
        before = set(DailyRollup.objects.values_list("pk", flat=True))
        Knowledge()
        return DailyRollup.objects.exclude(pk__in=before).count()

    api.send([row | {"customer": "c1"} for row in learnable(1000)], history=True)
    batch = api.send([payment("extra", occurred_at="2026-03-02T10:00:00Z")], history=True)
    assert rolled_up_again() == 5
    api.label("h1", "fraud")
    assert rolled_up_again() == 1
    api.post(f"batches/{batch['id']}/withdraw", expect=202)
    run_jobs()
    assert rolled_up_again() == 1
    call_command("erase_customer", "c1")
    assert rolled_up_again() == 0


def test_a_writer_that_was_overtaken_stores_nothing_stale(api, queue, monkeypatch):
    read = refreshing.read_payments

    def overtaken(*arguments):
        monkeypatch.undo()
        stale = read(*arguments)
        api.label("t0", "legitimate", "import")
        Knowledge()
        return stale

    Knowledge()
    api.decide(queue[0], "fraud")
    monkeypatch.setattr(refreshing, "read_payments", overtaken)
    assert not counted_payments().is_fraud.any()


def test_date_errors_do_not_lower_the_payments_a_day(api):
    api.send(learnable(1000), history=True)
    wrong_dates = ["1999-01-01", "2016-03-01", "2016-03-02", "2096-03-01", "2096-03-02"]
    api.send([payment(day, occurred_at=day) for day in wrong_dates], history=True)
    assert Knowledge().payments_per_day == 200


def test_only_a_few_threads_wait_for_a_long_rebuild(api, queue, monkeypatch):
    monkeypatch.setattr(refreshing, "SHORT_WAIT_SECONDS", 0)
    monkeypatch.setattr(refreshing, "_long_waits", Semaphore(0))
    with refreshing._turn(None), pytest.raises(Busy), refreshing._turn(None):
        Knowledge()
    with refreshing._turn(None):
        assert len(counted_payments()) == 7


def test_a_gap_in_the_ids_takes_no_steps_of_its_own(api, queue, monkeypatch):
    before = api.get("metrics")["unknown"]
    monkeypatch.setattr(changes, "STEP", 7)
    monkeypatch.setattr(changes, "NARROW_GAP", 7)
    api.store([payment(f"withdrawn{n}", score=0.1) for n in range(70)])
    batch = Batch.objects.get(transactions__external_id="withdrawn0")
    api.post(f"batches/{batch.pk}/withdraw", expect=202)
    run_jobs()
    api.send([payment("later", score=0.1)])
    forget_rollups()
    assert api.get("metrics")["unknown"] == before + 1
    assert Series.objects.get(version=None).revision <= 3
