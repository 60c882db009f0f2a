"""Telling trouble with the database, which passes, from a statement that will always fail."""

import sqlite3

from django.db import OperationalError

# PostgreSQL's class of errors for a statement that is too large or too complex.
PROGRAM_LIMIT_EXCEEDED = "54"


def is_outage(error: Exception) -> bool:
    """Whether the database was unreachable, busy or out of disk."""
    cause = error.__cause__
    is_bad_statement = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    is_too_large = str(getattr(cause, "sqlstate", "")).startswith(PROGRAM_LIMIT_EXCEEDED)
    return isinstance(error, OperationalError) and not (is_bad_statement or is_too_large)
