"""SQLite's write-ahead log. On PostgreSQL these do nothing."""

from pathlib import Path

from django.db import connection

# With a longer log, an index page that every batch changes is copied back less often.
LOG_BYTES = 160_000_000


def checkpoint_if_long() -> None:
    """For bulk writers. Left to SQLite, this would fall to whoever commits next, a verdict too."""
    if _may_checkpoint() and _log_bytes() > LOG_BYTES:
        with connection.cursor() as cursor:
            # The log starts afresh only once a pass has caught up with the other writers.
            for _ in range(3):
                _, written, copied = cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                if written == copied:
                    return


def empty_the_log() -> None:
    """After an erasure: the log still holds the pages as they were."""
    if _may_checkpoint():
        with connection.cursor() as cursor:
            (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            # Writers wait while this waits for readers, and a backup may be reading for minutes.
            cursor.execute("PRAGMA busy_timeout=1000")
            try:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                cursor.execute(f"PRAGMA busy_timeout={usual:d}")


def _may_checkpoint() -> bool:
    return connection.vendor == "sqlite" and not connection.in_atomic_block


def _log_bytes() -> int:
    log = Path(f"{connection.settings_dict['NAME']}-wal")
    return log.stat().st_size if log.exists() else 0
