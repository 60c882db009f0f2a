"""SQLite's write-ahead log. On PostgreSQL these do nothing."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import connection, transaction

from reviewqueue.database.sqlite.base import ranked
from reviewqueue.database.sqlite.turns import Rank, Turns

logger = logging.getLogger(__name__)

# Any sooner, and an index page that every batch changes would be copied back for each.
CHECKPOINT_SECONDS = 1.0
SECONDS_AFTER_A_FAILURE = 15
# A shorter log is left to start afresh by itself, which it does if it is copied between writes.
LONG_LOG_PAGES = 4_000

_next_checkpoint = 0.0


class _Copying(NamedTuple):
    # False if a reader, or another checkpoint, kept it from copying all.
    is_done: bool
    pages: int


def checkpoint_if_due() -> None:
    """For bulk writers. Left to SQLite, this would fall to whoever commits next, a verdict too."""
    global _next_checkpoint
    if _may_checkpoint() and time.monotonic() >= _next_checkpoint:
        _next_checkpoint = _copy_back() + time.monotonic()


def checkpoint_in_the_background() -> None:
    """From now on, in place of this process's bulk writers, so that it overlaps their checking."""
    global _next_checkpoint

    def forever() -> None:
        while True:
            time.sleep(_copy_back())

    if connection.vendor == "sqlite":
        _next_checkpoint = math.inf
        threading.Thread(target=forever, daemon=True).start()


def empty_the_log() -> None:
    """After an erasure: the log still holds the pages as they were."""
    deadline = time.monotonic() + 1
    while _may_checkpoint() and time.monotonic() < deadline:
        # SQLite waits for readers, but not for another checkpoint.
        if _checkpoint("TRUNCATE", patience_ms=1000).is_done:
            return
        time.sleep(0.02)


def _copy_back() -> float:
    """Returns the seconds until it is next due."""
    try:
        with _between_batches():
            copying = _checkpoint("PASSIVE")
            if copying.is_done and copying.pages > LONG_LOG_PAGES:
                _start_afresh()
    except Exception as error:
        # What was committed is safe in the log.
        logger.warning("SQLite's log could not be copied back: %s", error)
        return SECONDS_AFTER_A_FAILURE
    return CHECKPOINT_SECONDS if copying.is_done else CHECKPOINT_SECONDS / 5


@contextmanager
def _between_batches() -> Iterator[None]:
    """A batch under way would change the same index pages, which would then be copied twice."""
    with ranked(Rank.JOB), _turns().waiting_as(Rank.JOB):
        with transaction.atomic():
            pass
        yield


def _start_afresh() -> None:
    """Jobs too hold back until the rest is copied. Requests write on."""
    deadline = time.monotonic() + 0.25
    with _turns().waiting_as(Rank.REQUEST):
        while time.monotonic() < deadline:
            # The second would copy too, but with every writer locked out.
            if _checkpoint("PASSIVE").is_done and _checkpoint("RESTART").is_done:
                return
            time.sleep(0.005)


def _turns() -> Turns:
    return Turns(connection.settings_dict["NAME"])


def _may_checkpoint() -> bool:
    return connection.vendor == "sqlite" and not connection.in_atomic_block


def _checkpoint(mode: str, *, patience_ms: int = 0) -> _Copying:
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        # Writers wait while this waits for readers, and a backup may be reading for minutes.
        cursor.execute(f"PRAGMA busy_timeout={patience_ms:d}")
        try:
            is_busy, written, copied = cursor.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual:d}")
    return _Copying(not is_busy and written == copied, written)
