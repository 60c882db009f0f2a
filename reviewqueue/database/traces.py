"""The copies that a database keeps of values that have been erased."""

import time

from django.db import connection

WAL_TRIES = 5


def clear_traces() -> None:
    """Call once the erasure has committed."""
    if connection.vendor == "sqlite":
        _empty_wal()
    elif not connection.in_atomic_block:
        # The planner's statistics quote some values of every column.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def rewrite_files() -> None:
    """Leave no old value in free space or an index. It locks the database, and needs its size."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM" if connection.vendor == "sqlite" else "VACUUM FULL ANALYZE")
    _empty_wal()


def _empty_wal() -> None:
    """SQLite's WAL still holds the pages as they were.

    It is the only checkpoint that we ask for. It holds the write lock, so no commit can reset the
    WAL under it, which is what loses commits before SQLite 3.51.3 (the "WAL-reset bug").
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        # Writers wait while this waits for readers, and a backup may be reading for minutes.
        cursor.execute("PRAGMA busy_timeout=300")
        try:
            for _ in range(WAL_TRIES):
                is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not is_busy:
                    return
                time.sleep(0.1)
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual:d}")
