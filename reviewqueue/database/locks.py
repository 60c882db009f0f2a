"""The locks that order PostgreSQL's writers. On SQLite every write transaction is already alone.

Take them in the order of `Lock`, or writers can deadlock.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from enum import IntEnum
from itertools import islice
from zlib import crc32

from django.db import connection, transaction

# All sessions' locks share one table, which by default has room for 6,400.
MOST_KEYS = 1_000
_in_checkout = ContextVar("in_checkout", default=False)


class Lock(IntEnum):
    MIGRATION = 0x7271_0000
    STORING = 0x7271_0001
    # One for each id and entity of the payments being added, or one for all.
    KEYS = 0x7271_0005
    DECISIONS = 0x7271_0004
    # Single payments share it. Whoever changes what they rest on has it alone.
    CHECKOUT = 0x7271_0006
    LABELS = 0x7271_0002
    INPUT_FAULTS = 0x7271_0007
    # One for each hour.
    DECLINE_CAP = 0x7271_0008
    FEED = 0x7271_0003


class NeedsDecisionLock(Exception):
    """Rolls a `checkout_transaction` back, to be done again in a `pipeline_transaction`."""


@contextmanager
def pipeline_transaction() -> Iterator[None]:
    """A transaction that runs alone among those that store, score, convert or set a policy.

    So each sees what the last one did. Claims and verdicts do not take its locks.
    """
    with storing_transaction():
        lock_decisions()
        yield


@contextmanager
def storing_transaction(keys: Iterable[str] | None = None) -> Iterator[None]:
    """For adding a batch's payments, one batch at a time.

    A single payment waits only if it shares one of the `keys`, or they are over `MOST_KEYS`.
    """
    with transaction.atomic():
        lock(Lock.STORING)
        if keys is not None:
            _lock_keys(keys)
        yield


@contextmanager
def scoring_transaction() -> Iterator[None]:
    """For a batch's scores and first decisions, and other work that checkout can go on beside."""
    with transaction.atomic():
        lock(Lock.DECISIONS)
        yield


@contextmanager
def decision_transaction() -> Iterator[None]:
    """For changing decisions and their alerts, while no payment is being decided."""
    with transaction.atomic():
        lock_decisions()
        yield


@contextmanager
def checkout_transaction(keys: Iterable[str] | None = None) -> Iterator[None]:
    """For adding or deciding single payments. Any number of these run side by side."""
    token = _in_checkout.set(connection.vendor == "postgresql")
    try:
        with transaction.atomic():
            if keys is not None:
                _lock_keys(keys)
            lock(Lock.CHECKOUT, is_shared=True)
            yield
    finally:
        _in_checkout.reset(token)


@contextmanager
def migration_lock() -> Iterator[None]:
    """For PostgreSQL. A second connection's transaction holds it, since migrations commit.

    A session's lock would leak behind PgBouncer, and waiting for one could use up its pool.
    """
    with closing(connection.copy()) as other, other.cursor() as cursor:
        other.set_autocommit(False)
        while True:
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [Lock.MIGRATION.value])
            if cursor.fetchone()[0]:
                break
            other.rollback()
            time.sleep(0.1)
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
        other.rollback()


def lock_decisions() -> None:
    """When adding payments, take it before changing any row that is already there."""
    if _in_checkout.get():
        # Two that each waited to have their shared lock alone would deadlock.
        raise NeedsDecisionLock
    lock(Lock.DECISIONS)
    lock(Lock.CHECKOUT)


def lock_labels() -> None:
    """Make label ids rise in commit order, so that a reader who follows them misses none.

    Take it before locking any alert, as every other holder does.
    """
    lock(Lock.LABELS)


def lock(which: Lock, *, is_shared: bool = False) -> None:
    """Until the transaction ends."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_xact_lock{'_shared' * is_shared}({which:d})")


def lock_each(which: Lock, numbers: Iterable[int]) -> None:
    """One lock for each number below 2**31, until the transaction ends."""
    if connection.vendor == "postgresql":
        listed = ",".join(map(str, sorted(set(numbers))))
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT count(pg_advisory_xact_lock({which:d}, x)) FROM unnest(%s::int[]) AS x",
                [f"{{{listed}}}"],
            )


def _lock_keys(keys: Iterable[str]) -> None:
    if connection.vendor == "postgresql":
        some = list(islice(keys, MOST_KEYS + 1))
        lock(Lock.KEYS, is_shared=(are_few := len(some) <= MOST_KEYS))
        if are_few:
            lock_each(Lock.KEYS, (crc32(each.encode()) >> 1 for each in some))
