"""SQLite has one write lock, and its own way of waiting for it would starve a short write.

It sleeps for up to 100 ms between tries, and so misses the gaps between an import's commits. Here a
connection tries every millisecond. One that has just held the lock for long first stays away for a
part of that time, and then tries as seldom, so that the others go first.
"""

import sqlite3
import time
from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

SHORTEST_PAUSE, LONGEST_PAUSE = 0.001, 0.025
PAUSE_FOR_EACH_SECOND_HELD = 0.25
_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    _locked_at = _pause = _away_until = 0.0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._wait_for_lock)

    def commit(self) -> None:
        super().commit()
        now = time.monotonic()
        self._pause = min((now - self._locked_at) * PAUSE_FOR_EACH_SECOND_HELD, LONGEST_PAUSE)
        self._away_until = now + self._pause

    def close_if_unusable_or_obsolete(self) -> None:
        """Called around each request, which does not pay for the one before it."""
        self._pause = self._away_until = 0
        if self.connection is not None:
            # Every thread would keep a batch's 64 MB of pages.
            self.connection.execute("PRAGMA shrink_memory")
        super().close_if_unusable_or_obsolete()

    def _wait_for_lock(
        self, execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any
    ) -> Any:
        if many or self.connection.in_transaction or not sql.startswith(_WRITES):
            return execute(sql, values, many, context)
        if (away := self._away_until - time.monotonic()) > 0:
            time.sleep(away)
        patience = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + patience
        self.connection.execute("PRAGMA busy_timeout=0")
        try:
            while True:
                try:
                    self._locked_at = time.monotonic()
                    return execute(sql, values, many, context)
                except OperationalError as error:
                    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
                    if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    # Django's error is in a cycle with its frames, which would keep a whole batch.
                    error.__traceback__ = None
                time.sleep(max(self._pause, SHORTEST_PAUSE))
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={1000 * patience:d}")
