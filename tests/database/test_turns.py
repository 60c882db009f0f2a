"""Who waits for whom."""

import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection, transaction

from reviewqueue.database.chunks import CHUNK_ROWS, rows_to_a_commit
from reviewqueue.database.locks import screening_transaction
from reviewqueue.database.sqlite import base, log
from reviewqueue.jobs.models import Heartbeat
from reviewqueue.transactions.models import Transaction
from tests.support.payments import payment
from tests.support.product import eventually

pytestmark = pytest.mark.django_db(transaction=True)
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="of SQLite's one lock")
on_postgresql = pytest.mark.skipif(connection.vendor == "sqlite", reason="of PostgreSQL's locks")


def beside(ending):
    return Path(f"{connection.settings_dict['NAME']}-{ending}")


@pytest.fixture
def elsewhere():
    """Starts a function on a connection of its own."""

    def run(work, is_urgent):
        with closing(connection):
            connection.is_urgent = is_urgent
            return work()

    with ThreadPoolExecutor() as pool:
        yield lambda work, is_urgent=False: pool.submit(run, work, is_urgent)
    beside("held-up").unlink(missing_ok=True)


def write(name):
    return lambda: Heartbeat.objects.create(worker=name)


@on_sqlite
def test_a_request_goes_ahead_of_workers_that_came_first_and_bulk_commits_shrink(elsewhere):
    assert rows_to_a_commit() == CHUNK_ROWS
    with transaction.atomic():
        writers = [elsewhere(write(f"worker {number}")) for number in range(4)]
        time.sleep(0.1)
        assert rows_to_a_commit() == CHUNK_ROWS
        writers.append(elsewhere(write("request"), is_urgent=True))
        eventually(lambda: rows_to_a_commit() < CHUNK_ROWS)
        # For any worker that was in the middle of a try.
        time.sleep(0.5)
    assert min((each.result() for each in writers), key=lambda row: row.pk).worker == "request"
    os.utime(beside("held-up"), (0, time.time() - base._LATELY_SECONDS - 1))
    assert rows_to_a_commit() == CHUNK_ROWS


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
def test_a_bulk_writer_keeps_the_log_short(api, monkeypatch):
    log.empty_the_log()
    monkeypatch.setattr(log, "LOG_BYTES", 100_000)
    sizes = []
    for batch in range(6):
        api.store([payment(f"{batch}-{number}", note="x" * 500) for number in range(500)])
        sizes.append(beside("wal").stat().st_size)
    assert sizes[-1] < 2 * sizes[0]


def waiting_for_locks():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_locks WHERE NOT granted AND database ="
            " (SELECT oid FROM pg_database WHERE datname = current_database())"
        )
        return cursor.fetchone()[0]


@on_postgresql
def test_new_payments_are_stored_while_others_are_screened(api, elsewhere):
    with screening_transaction():
        rows = [payment("new"), payment("also new", status="declined")]
        assert elsewhere(lambda: api.store(rows)).result(30)["accepted"] == 2


@on_postgresql
@pytest.mark.parametrize("news", [{"status": "declined"}, {"score": 0.5}])
def test_news_of_a_stored_payment_waits_for_the_screening(api, elsewhere, news):
    api.store([payment()])
    with screening_transaction():
        resend = elsewhere(lambda: api.store([payment(**news)]))
        eventually(waiting_for_locks)
        assert Transaction.objects.get().status == "authorised"
    assert resend.result()["duplicates"] == 1
