"""The locks that order writers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

MIGRATION_LOCK, _STORING_LOCK, _LABELS_LOCK, _FEED_LOCK, _SCREENING_LOCK = range(
    0x7271_0000, 0x7271_0005
)


@contextmanager
def pipeline_transaction() -> Iterator[None]:
    """A transaction that runs alone among those that store, score, convert or set a policy.

    So each sees what the last one did. Claims and verdicts do not take its locks. On SQLite every
    write transaction is already alone.
    """
    with storing_transaction():
        lock_screening()
        yield


@contextmanager
def storing_transaction() -> Iterator[None]:
    """For adding payments, whose ids then rise in commit order. Others are screened meanwhile."""
    with transaction.atomic():
        _lock_until_commit(_STORING_LOCK)
        yield


@contextmanager
def screening_transaction() -> Iterator[None]:
    """For scores, screenings and their alerts. Start neither of the two above inside it."""
    with transaction.atomic():
        lock_screening()
        yield


def lock_screening() -> None:
    """In a `storing_transaction`, take it before changing any row that is already there."""
    _lock_until_commit(_SCREENING_LOCK)


@contextmanager
def one_turn() -> Iterator[None]:
    """On SQLite, makes several transactions one, since each could wait behind a bulk commit."""
    with transaction.atomic() if connection.vendor == "sqlite" else nullcontext():
        yield


def lock_labels() -> None:
    """Make label ids rise in commit order, so that a reader who follows them misses none.

    Take it before locking any alert, as every other holder does.
    """
    _lock_until_commit(_LABELS_LOCK)


def lock_feed() -> None:
    _lock_until_commit(_FEED_LOCK)


def give_way() -> None:
    """Pause between back-to-back commits, or a verdict on SQLite would wait for the last one."""
    if connection.vendor == "sqlite":
        time.sleep(0.025)


def empty_the_log() -> None:
    """After an erasure: SQLite's log still holds the pages as they were."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            # Writers wait while this waits for readers, and a backup may be reading for minutes.
            cursor.execute("PRAGMA busy_timeout=1000")
            try:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                cursor.execute(f"PRAGMA busy_timeout={usual:d}")


def _lock_until_commit(lock: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
