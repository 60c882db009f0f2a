"""Who waits for whom."""

import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection, transaction

from reviewqueue.alerts.models import Screening
from reviewqueue.database.chunks import INGEST_ROWS, rows_to_a_commit
from reviewqueue.database.locks import MANY_ROWS, screening_transaction
from reviewqueue.database.sqlite import log, turns
from reviewqueue.database.sqlite.turns import Rank
from reviewqueue.jobs.models import Heartbeat
from reviewqueue.registry.models import Score
from reviewqueue.transactions.models import Batch, Transaction
from reviewqueue.transactions.rates import set_rate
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

    def run(work, rank):
        with closing(connection):
            connection.rank = rank
            return work()

    with ThreadPoolExecutor() as pool:
        yield lambda work, rank=Rank.JOB: pool.submit(run, work, rank)
    beside("held-up").unlink(missing_ok=True)


def write(name):
    return lambda: Heartbeat.objects.create(worker=name)


PAIRS = [(Rank.REQUEST, Rank.JOB), (Rank.REQUEST, Rank.BATCH), (Rank.JOB, Rank.BATCH)]


@on_sqlite
@pytest.mark.parametrize(("first", "later"), PAIRS)
def test_a_writer_goes_ahead_of_lower_ranks_that_came_first(elsewhere, monkeypatch, first, later):
    monkeypatch.setitem(turns.MOST_PAUSES_FOR, first, 10**6)
    with transaction.atomic():
        writers = [elsewhere(write(f"later {number}"), later) for number in range(4)]
        time.sleep(0.1)
        writers.append(elsewhere(write("first"), first))
        eventually(lambda: connection.turns._is_anyone_waiting_as(first))
        # For any writer that was in the middle of a try.
        time.sleep(0.5)
    assert min((each.result() for each in writers), key=lambda row: row.pk).worker == "first"


@on_sqlite
@pytest.mark.parametrize(("first", "later"), PAIRS)
def test_a_writer_gets_through_higher_ranks_that_never_let_up(elsewhere, monkeypatch, first, later):
    monkeypatch.setitem(turns.MOST_PAUSES_FOR, first, 10)
    with connection.turns.waiting_as(first):
        assert elsewhere(write("later"), later).result(30).pk


@on_sqlite
def test_a_batch_that_is_tired_of_waiting_for_jobs_still_goes_after_a_request(
    elsewhere, monkeypatch
):
    monkeypatch.setitem(turns.MOST_PAUSES_FOR, Rank.REQUEST, 10**6)
    monkeypatch.setitem(turns.MOST_PAUSES_FOR, Rank.JOB, 1)
    with connection.turns.waiting_as(Rank.JOB), transaction.atomic():
        writers = [elsewhere(write(f"batch {number}"), Rank.BATCH) for number in range(3)]
        time.sleep(0.3)
        writers.append(elsewhere(write("verdict"), Rank.REQUEST))
        time.sleep(0.5)
    assert min((each.result() for each in writers), key=lambda row: row.pk).worker == "verdict"


@on_sqlite
@pytest.mark.parametrize("fields", [{}, {"score": 0.5}])
@pytest.mark.parametrize(("rows", "waits"), [(1, 0), (MANY_ROWS, 1)])
def test_only_a_large_commit_waits_for_jobs(api, monkeypatch, fields, rows, waits):
    taken, take = [], turns.Turns.take
    monkeypatch.setattr(
        turns.Turns, "take", lambda self, rank, *rest: taken.append(rank) or take(self, rank, *rest)
    )
    api.store([payment(f"t{number}", **fields) for number in range(rows)])
    assert taken.count(Rank.BATCH) == waits


@on_sqlite
def test_commits_shrink_for_a_while_once_a_request_is_held_up_but_not_a_batch(api, elsewhere):
    def hold_up(work):
        with transaction.atomic():
            other = elsewhere(work, Rank.REQUEST)
            time.sleep(0.5)
        other.result()

    api.get("alerts")
    hold_up(lambda: api.store([payment()]))
    assert rows_to_a_commit() == INGEST_ROWS
    hold_up(write("request"))
    assert rows_to_a_commit() < INGEST_ROWS
    os.utime(beside("held-up"), (0, time.time() - turns.LATELY_SECONDS - 1))
    assert rows_to_a_commit() == INGEST_ROWS


@pytest.mark.parametrize("rank", Rank)
def test_a_write_goes_on_without_the_files_that_order_writers(tmp_path, rank):
    unusable = turns.Turns(tmp_path / "missing" / "database")
    assert unusable.take(rank, lambda: time.sleep(0.05) or "done", time.monotonic() + 9) == "done"


@on_sqlite
def test_sqlite_checks_the_references_that_postgresql_does_not():
    """A migration that rebuilds one of these tables would drop its keys, and must put them back."""
    with connection.cursor() as cursor:
        checked = {
            (model, column)
            for model in (Transaction, Score, Screening)
            for column in connection.introspection.get_relations(cursor, model._meta.db_table)
        }
    assert checked == {
        (Transaction, "batch_id"),
        *((Score, "transaction_id"), (Score, "version_id")),
        *((Screening, "transaction_id"), (Screening, "policy_id")),
    }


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
    monkeypatch.setattr(log, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(log, "_next_checkpoint", 0)
    sizes = []
    for batch in range(6):
        api.store([payment(f"{batch}-{number}", note="x" * 500) for number in range(500)])
        sizes.append(beside("wal").stat().st_size)
    assert sizes[-1] < 2 * sizes[0]


@on_sqlite
def test_a_servers_log_is_copied_back_on_another_thread_which_outlives_a_failure(api, monkeypatch):
    threads, checkpoint, ended = [], log._checkpoint, threading.Event()

    def failing_at_first(mode, **patience):
        threads.append(threading.current_thread())
        if len(threads) == 1:
            raise OperationalError("database or disk is full")
        return checkpoint(mode, **patience)

    def sleep(seconds):
        if len(threads) > 1:
            connection.close()
            ended.set()
            threading.Event().wait()

    monkeypatch.setattr(log, "_checkpoint", failing_at_first)
    monkeypatch.setattr(log, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    monkeypatch.setattr(log, "_next_checkpoint", 0)
    log.checkpoint_in_the_background()
    assert ended.wait(30)
    api.store([payment()])
    assert threading.current_thread() not in threads


@on_sqlite
def test_the_log_is_copied_back_between_one_batch_and_the_next(elsewhere, monkeypatch):
    monkeypatch.setitem(turns.MOST_PAUSES_FOR, Rank.JOB, 10**6)
    seen, checkpoint = [], log._checkpoint

    def slowly(mode, **patience):
        time.sleep(0.2)
        seen.append([each.worker for each in Heartbeat.objects.all()])
        return checkpoint(mode, **patience)

    monkeypatch.setattr(log, "_checkpoint", slowly)
    with transaction.atomic():
        write("under way")()
        copying = elsewhere(log._copy_back, Rank.REQUEST)
        eventually(lambda: connection.turns._is_anyone_waiting_as(Rank.JOB))
        next_batch = elsewhere(write("next"), Rank.BATCH)
        time.sleep(0.3)
    assert copying.result() and next_batch.result()
    assert seen[0] == ["under way"]
    assert rows_to_a_commit() == INGEST_ROWS


@on_sqlite
def test_a_bulk_writer_does_not_give_way_to_its_own_checkpoint(elsewhere, monkeypatch):
    monkeypatch.setitem(turns.MOST_PAUSES_FOR, Rank.JOB, 10**6)
    assert elsewhere(log._copy_back, Rank.BATCH).result(30) <= log.CHECKPOINT_SECONDS


@on_sqlite
def test_emptying_the_log_waits_out_another_checkpoint(api, monkeypatch):
    api.store([payment()])
    refusals, checkpoint = [log._Copying(False, -1)], log._checkpoint
    monkeypatch.setattr(
        log,
        "_checkpoint",
        lambda mode, **patience: refusals.pop() if refusals else checkpoint(mode, **patience),
    )
    log.empty_the_log()
    assert beside("wal").stat().st_size == 0


@on_sqlite
def test_a_checkpoint_that_fails_does_not_fail_the_batch(api, monkeypatch, caplog):
    def full(*_, **__):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(log, "_checkpoint", full)
    monkeypatch.setattr(log, "_next_checkpoint", 0)
    assert api.store([payment()])["accepted"] == 1
    assert Batch.objects.get().is_stored and "could not be copied back" in caplog.text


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
def test_what_bears_on_a_stored_payment_waits_for_the_screening(api, elsewhere, before, change):
    api.flag_from(0.5)
    api.store([payment()])
    before(api)
    with screening_transaction():
        changing = elsewhere(lambda: change(api))
        eventually(lambda: changing.done() or waiting_for_locks())
        assert not changing.done()
    changing.result()
