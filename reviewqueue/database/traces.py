"""The copies that a database keeps of values that have been erased."""

from django.db import connection

from reviewqueue.database.sqlite.log import empty_the_log


def clear_traces() -> None:
    """Call once the erasure has committed."""
    if connection.vendor == "sqlite":
        empty_the_log()
    elif not connection.in_atomic_block:
        # The planner's statistics quote some values of every column.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def rewrite_files() -> None:
    """Leave no old value in free space or an index. It locks the database, and needs its size."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM" if connection.vendor == "sqlite" else "VACUUM FULL ANALYZE")
    empty_the_log()
