"""The locks that order writers."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

from reviewqueue.database.sqlite.base import ranked
from reviewqueue.database.sqlite.log import checkpoint_if_due
from reviewqueue.database.sqlite.turns import Rank

MIGRATION_LOCK, _STORING_LOCK, _LABELS_LOCK, _FEED_LOCK, _SCREENING_LOCK = range(
    0x7271_0000, 0x7271_0005
)
MANY_ROWS = 1_000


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


@contextmanager
def unhurried(rows: int = 0) -> Iterator[None]:
    """On SQLite, writes inside this let requests go first, and if `rows` are many, jobs too."""
    with ranked(Rank.BATCH if rows >= MANY_ROWS else Rank.JOB):
        yield


def give_way() -> None:
    """Between back-to-back commits on SQLite, so that workers get a turn."""
    if connection.vendor == "sqlite":
        checkpoint_if_due()
        time.sleep(0.025)


def _lock_until_commit(lock: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
