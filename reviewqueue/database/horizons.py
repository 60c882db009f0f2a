"""Following a table by id, though on PostgreSQL a lower id can commit after a higher one.

A writer notes the last id that it sees in an advisory lock, which others can read before it
commits. The horizon is the lowest of those: no id up to it is still to come.
"""

import time
from zlib import crc32

from django.db import connection
from django.db.models import Model

LONGEST_WAIT_SECONDS = 1
# A lock's key has the table above these bits, and the id in them.
_ID_BITS = 44


def hold_horizon(model: type[Model]) -> int:
    """Call before adding rows, in their transaction. Their ids will be above the one returned."""
    key = f"({_tag(model)}::bigint << {_ID_BITS}) + id"
    noted = f", pg_advisory_xact_lock_shared({key})" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id{noted} FROM (SELECT {last_id_sql(model)} AS id) AS last")
        return int(cursor.fetchone()[0])


def horizon(model: type[Model]) -> int:
    """An id up to which any later query finds every row that there will ever be.

    It waits a little for commits under way, so that what has just been stored is within it.
    """
    deadline, wanted = time.monotonic() + LONGEST_WAIT_SECONDS, None
    with connection.cursor() as cursor:
        while True:
            cursor.execute(f"SELECT {horizon_sql(model)}, {last_id_sql(model)}")
            reached, last = cursor.fetchone()
            wanted = min(last, wanted or last)
            if reached >= wanted or time.monotonic() >= deadline:
                return int(reached)
            time.sleep(0.005)


def horizon_sql(model: type[Model]) -> str:
    if connection.vendor == "sqlite":
        return last_id_sql(model)
    key = "((classid::bigint << 32) + objid::bigint)"
    # The last id is as of the statement's start, and the locks are read after that.
    return f"""least({last_id_sql(model)}, (
        SELECT min({key} & {2**_ID_BITS - 1}) FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1 AND {key} >> {_ID_BITS} = {_tag(model)}
        AND pid <> pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    ))"""


def last_id_sql(model: type[Model]) -> str:
    return f"(SELECT coalesce(max(id), 0) FROM {model._meta.db_table})"


def _tag(model: type[Model]) -> int:
    return crc32(model._meta.db_table.encode()) % 2**18 + 1
