import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import date
from decimal import Decimal
from threading import Event as Signal

import numpy as np
import pytest
from django.db import connection, transaction

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.analytics.evidence.ledger import current_snapshot, forget_snapshot
from reviewqueue.analytics.evidence.versions import evidence_for
from reviewqueue.events.log import record_event
from reviewqueue.events.models import Event
from reviewqueue.events.ordering import feed, last_place
from reviewqueue.pipeline.currency import set_rate
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.organisation import change_organisation
from tests.support.api import run_jobs
from tests.support.payments import learnable, payment


def everything():
    snapshot = current_snapshot()
    return asdict(snapshot.columns) | {
        "scores": evidence_for(external_version()).scores,
        "web": snapshot.extras.having("channel", "web", snapshot.columns),
        "period": snapshot.complete_period,
    }


def test_topping_up_after_every_kind_of_change_equals_reading_anew(api, queue, analyst_pages):
    changes = [
        lambda: api.decide(queue[0], "fraud"),
        lambda: analyst_pages.decide(queue[1], "legitimate"),
        analyst_pages.undo,
        lambda: api.decide(queue[2], "unsure"),
        lambda: api.label("early0", "fraud"),
        lambda: change_organisation(outcomes_complete_after_days=3, actor="admin"),
        lambda: api.store([payment(f"early{n}", score=n / 50, channel="web") for n in range(50)]),
        run_jobs,
        lambda: api.label("t0", "legitimate", "import", labelled_at="2026-04-01"),
        lambda: api.retract("t0"),
        lambda: api.label("t5", "fraud", reason="13.1"),
        lambda: api.send([payment("t3", status="cancelled")]),
        lambda: api.send([payment("euro", currency="EUR", score=0.7)]),
        lambda: (set_rate("EUR", date(2026, 1, 1), Decimal(2), actor="admin"), everything()),
        run_jobs,
        lambda: api.post("policies", {"target": 0.8, "clear_open_alerts": True}, 201),
        lambda: (change_review_settings(expire_after_hours=0, actor="admin"), expire_alerts()),
    ]
    everything()
    for number, change in enumerate(changes):
        change()
        topped_up = everything()
        forget_snapshot()
        np.testing.assert_equal(topped_up, everything(), f"after change {number}")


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


@pytest.mark.parametrize(
    "path", ["/dashboard", "/dashboard/scores", "/dashboard/money", "/threshold", "/policies"]
)
def test_outdated_snapshots_are_freed_without_the_garbage_collector(
    api, queue, analyst_pages, path
):
    gc.disable()
    try:
        outdated = []
        for alert in queue[:3]:
            api.decide(alert, "fraud")
            analyst_pages.get(path)
            outdated.append(weakref.ref(current_snapshot()))
        assert [each() is None for each in outdated] == [True, True, False]
    finally:
        gc.enable()


def test_date_errors_do_not_lower_the_payments_a_day(api):
    api.send(learnable(1000), history=True)
    wrong_dates = ["1999-01-01", "2016-03-01", "2016-03-02", "2096-03-01", "2096-03-02"]
    api.send([payment(day, occurred_at=day) for day in wrong_dates], history=True)
    assert current_snapshot().payments_per_day == 200
