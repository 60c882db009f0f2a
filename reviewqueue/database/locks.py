"""The locks that order writers."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

MIGRATION_LOCK, _STORING_LOCK, _LABELS_LOCK, _FEED_LOCK, _DECISION_LOCK = range(
    0x7271_0000, 0x7271_0005
)


@contextmanager
def pipeline_transaction() -> Iterator[None]:
    """A transaction that runs alone among those that store, score, convert or set a policy.

    So each sees what the last one did. Claims and verdicts do not take its locks. On SQLite every
    write transaction is already alone.
    """
    with storing_transaction():
        lock_decisions()
        yield


@contextmanager
def storing_transaction() -> Iterator[None]:
    """For adding payments, whose ids then rise in commit order. Others are decided meanwhile."""
    with transaction.atomic():
        _lock_until_commit(_STORING_LOCK)
        yield


@contextmanager
def decision_transaction() -> Iterator[None]:
    """For scores, decisions and their alerts. Start neither of the two above inside it."""
    with transaction.atomic():
        lock_decisions()
        yield


def lock_decisions() -> None:
    """In a `storing_transaction`, take it before changing any row that is already there."""
    _lock_until_commit(_DECISION_LOCK)


def lock_labels() -> None:
    """Make label ids rise in commit order, so that a reader who follows them misses none.

    Take it before locking any alert, as every other holder does.
    """
    _lock_until_commit(_LABELS_LOCK)


def lock_feed() -> None:
    _lock_until_commit(_FEED_LOCK)


def _lock_until_commit(lock: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
