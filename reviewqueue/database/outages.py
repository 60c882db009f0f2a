"""Telling trouble with the database, which passes, from a statement that will always fail."""

import sqlite3

from django.db import OperationalError

# A full disk can also show as a failure to write or to open the log.
SQLITE_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
)
# A failed connection, a deadlock, a full disk, too many connections and a shutdown.
POSTGRESQL_CODES = ("08", "40P01", "53100", "53300", "57P0")


def is_outage(error: Exception) -> bool:
    """Whether the database was unreachable, busy or out of disk."""
    if code := getattr(error.__cause__, "sqlite_errorcode", None):
        return code & 0xFF in SQLITE_CODES
    # A connection that drops brings no code.
    state = getattr(error.__cause__, "sqlstate", None)
    return isinstance(error, OperationalError) and (not state or state.startswith(POSTGRESQL_CODES))
