"""SQLite's write-ahead log. On PostgreSQL these do nothing."""

import logging
import time

from django.db import OperationalError, connection

logger = logging.getLogger(__name__)

# With a longer log, an index page that every batch changes is copied back less often.
CHECKPOINT_SECONDS = 2.0

_next_checkpoint = 0.0


def checkpoint_if_due() -> None:
    """For bulk writers. Left to SQLite, this would fall to whoever commits next, a verdict too."""
    global _next_checkpoint
    if not _may_checkpoint() or time.monotonic() < _next_checkpoint:
        return
    try:
        # Most is copied while others go on writing. They wait only for what they added meanwhile.
        if _checkpoint("PASSIVE") or _checkpoint("PASSIVE"):
            _checkpoint("RESTART", patience_ms=150)
            _next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
    except OperationalError as error:
        # What the caller committed is safe in the log.
        logger.warning("SQLite's log could not be copied back: %s", error)


def empty_the_log() -> None:
    """After an erasure: the log still holds the pages as they were."""
    if _may_checkpoint():
        _checkpoint("TRUNCATE", patience_ms=1000)


def _may_checkpoint() -> bool:
    return connection.vendor == "sqlite" and not connection.in_atomic_block


def _checkpoint(mode: str, *, patience_ms: int = 0) -> bool:
    """False if a reader, or another checkpoint, kept it from copying all."""
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        # Writers wait while this waits for readers, and a backup may be reading for minutes.
        cursor.execute(f"PRAGMA busy_timeout={patience_ms:d}")
        try:
            is_busy, written, copied = cursor.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual:d}")
    return bool(not is_busy and written == copied)
