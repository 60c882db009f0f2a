"""Who waits for whom."""

import gc
import threading
import time
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
from django.apps import apps
from django.db import OperationalError, connection, transaction

from reviewqueue.database import priority
from reviewqueue.database.locks import decision_transaction
from reviewqueue.database.sqlite import base
from reviewqueue.database.traces import clear_traces
from reviewqueue.events.models import Event, HeldPiece
from reviewqueue.jobs.models import Heartbeat
from reviewqueue.pipeline.currency import set_rate
from reviewqueue.transactions.models import Batch
from tests.support.payments import payment
from tests.support.product import eventually
from tests.support.waiting import waiting_for_locks

pytestmark = pytest.mark.django_db(transaction=True)
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="of SQLite's one lock")
on_postgresql = pytest.mark.skipif(connection.vendor == "sqlite", reason="of PostgreSQL's locks")


def write(name):
    return lambda: Heartbeat.objects.create(worker=name)


@on_sqlite
def test_a_writer_that_held_the_lock_for_long_lets_one_that_waited_go_next(elsewhere, monkeypatch):
    # So that no scheduler can make the waiting one miss the gap.
    monkeypatch.setattr(base, "LONGEST_PAUSE", 1)
    monkeypatch.setattr(base, "PAUSE_FOR_EACH_SECOND_HELD", 2)
    with transaction.atomic():
        verdict = elsewhere(write("verdict"))
        time.sleep(0.3)
    with transaction.atomic():
        next_chunk = write("import")()
    assert verdict.result().pk < next_chunk.pk


@on_sqlite
def test_a_writer_gives_up_after_its_timeout(elsewhere, monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0)
    with transaction.atomic(), pytest.raises(OperationalError, match="locked"):
        elsewhere(write("late")).result(30)


@on_sqlite
def test_checkout_goes_ahead_of_writers_that_were_waiting(elsewhere, monkeypatch):
    # So that no scheduler can use its priority up.
    for module in (base, priority):
        monkeypatch.setattr(module, "LONGEST_PRIORITY_SECONDS", 30)

    def in_turn(name):
        with decision_transaction():
            return write(name)().pk

    with decision_transaction():
        others = [elsewhere(partial(in_turn, name)) for name in "abc"]
        time.sleep(0.3)
        checkout = elsewhere(priority.ahead_of_other_writers()(partial(in_turn, "checkout")))
        time.sleep(0.3)
        # Another checkout process ends its work meanwhile.
        with priority.ahead_of_other_writers():
            pass
        time.sleep(0.3)
    assert checkout.result() < min(each.result() for each in others)


@on_sqlite
def test_of_many_bulk_writers_one_at_a_time_runs_out_of_patience(elsewhere, monkeypatch):
    patience, began = 0.2, []
    monkeypatch.setattr(base, "LONGEST_PRIORITY_SECONDS", patience)
    monkeypatch.setattr(base, "seconds_since_checkout", lambda: -1)
    all_are_bulk = threading.Barrier(3)

    def commits_twice():
        with transaction.atomic():
            time.sleep(base.BULK_SECONDS)
        all_are_bulk.wait(30)
        with transaction.atomic():
            began.append(time.monotonic())

    for each in [elsewhere(commits_twice) for _ in range(3)]:
        each.result(30)
    assert min(later - earlier for earlier, later in pairwise(began)) >= patience


def test_every_reference_is_checked_by_the_database():
    for model in apps.get_models():
        with connection.cursor() as cursor:
            checked = connection.introspection.get_relations(cursor, model._meta.db_table)
        declared = {each.column for each in model._meta.concrete_fields if each.is_relation}
        if model is HeldPiece:
            # They are deleted one at a time after their upload, so that no commit is long.
            declared = set()
        assert set(checked) == declared, model


@on_sqlite
def test_collecting_garbage_does_not_wait_for_a_thread_that_waits_for_the_lock(elsewhere):
    has_waited, may_write = threading.Event(), threading.Event()

    def waits_twice():
        with transaction.atomic():
            has_waited.set()
        may_write.wait()
        return write("second")()

    gc.disable()
    try:
        with transaction.atomic():
            other = elsewhere(waits_twice)
            time.sleep(0.1)
        has_waited.wait()
        with transaction.atomic():
            may_write.set()
            time.sleep(0.1)
            gc.collect()
    finally:
        gc.enable()
    # Had the two blocked each other, this one would have given up.
    assert other.result().worker == "second"


@on_sqlite
def test_the_wal_starts_again_once_it_is_long(monkeypatch):
    monkeypatch.setattr(base, "LONG_WAL_BYTES", 2**18)
    connection.close()
    clear_traces()
    wal, sizes = Path(f"{connection.settings_dict['NAME']}-wal"), []
    for _ in range(20):
        with transaction.atomic():
            Event.objects.create(action="large", snapshot={"text": "x" * 2**18})
        sizes.append(wal.stat().st_size)
    connection.close()
    assert 2**18 < max(sizes) < 6 * 2**18


@on_sqlite
def test_clearing_traces_empties_the_wal(api):
    api.store([payment()])
    wal = Path(f"{connection.settings_dict['NAME']}-wal")
    assert wal.stat().st_size
    clear_traces()
    assert wal.stat().st_size == 0


@on_postgresql
def test_new_payments_are_stored_while_others_are_decided(api, elsewhere):
    with decision_transaction():
        rows = [payment("new"), payment("also new", status="declined")]
        assert elsewhere(lambda: api.store(rows)).result(30)["accepted"] == 2


def withdraw(api):
    api.post(f"batches/{Batch.objects.latest('pk').pk}/withdraw", expect=202)


@on_postgresql
@pytest.mark.parametrize(
    ("before", "change"),
    [
        (id, lambda api: api.store([payment(status="declined")])),
        (id, lambda api: api.store([payment(score=0.5)])),
        (id, lambda api: api.set_status("t1", "refunded")),
        (id, lambda api: api.post("policies", {"objective": "manual", "target": 0.1}, 201)),
        (id, lambda api: set_rate("EUR", date(2026, 1, 1), Decimal(2), actor="admin")),
        (id, withdraw),
        (withdraw, lambda api: api.store([payment()])),
    ],
    ids=["decline", "score", "status", "policy", "rate", "withdrawal", "resend of a withdrawn row"],
)
def test_what_bears_on_a_stored_payment_waits_for_the_decision_lock(api, elsewhere, before, change):
    api.flag_from(0.5)
    api.store([payment()])
    before(api)
    with decision_transaction():
        changing = elsewhere(lambda: change(api))
        eventually(lambda: changing.done() or waiting_for_locks())
        assert not changing.done()
    changing.result()
