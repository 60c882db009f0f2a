"""SQLite has one write lock, and its own way of waiting for it would starve a short write.

It sleeps for up to 100 ms between tries, and so misses the gaps between an import's commits. Here a
connection tries every millisecond. One that has just held the lock for long first stays away for a
part of that time, and for a while tries as seldom, so that the others go first. All of them give
way to checkout.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from reviewqueue.database.priority import (
    IN_USE_SECONDS,
    LONGEST_PRIORITY_SECONDS,
    claim_priority,
    is_checkout,
    seconds_since_checkout,
)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.001, 0.025
PAUSE_FOR_EACH_SECOND_HELD = 0.25
SECONDS_OF_YIELDING = 0.5
LONG_WAL_BYTES, BULK_SECONDS, SECONDS_TO_TRY_AGAIN = 64 * 2**20, 0.04, 1
# A batch must keep its changed pages until it commits. A reader has the system's cache, and each
# of a server's threads would hold on to the most memory that it had ever used.
WRITERS_CACHE_KB, READERS_CACHE_KB = 65_536, 2_048
_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
# A writer gives way to checkout for only so long, so among many one would always be impatient.
_next_bulk_writer = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    _locked_at = _pause = _away_until = 0.0
    _owes_checkpoint = False
    # Shared by a process's threads, or each would hold up the rest in turn during a backup.
    _next_checkpoint = 0.0

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._wait_for_lock)

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # A log that starts again is cut back to this, so a longer file is due a checkpoint.
        self.connection.execute(f"PRAGMA journal_size_limit={LONG_WAL_BYTES}")

    def commit(self) -> None:
        super().commit()
        now = time.monotonic()
        self._pause = min((now - self._locked_at) * PAUSE_FOR_EACH_SECOND_HELD, LONGEST_PAUSE)
        held, has_checkout = now - self._locked_at, seconds_since_checkout() < IN_USE_SECONDS
        # Beside checkout each bulk commit is copied before the next, so that no copy is long.
        self._owes_checkpoint = has_checkout and held > BULK_SECONDS / 8
        # Left to a bulk writer if there is one, since nobody is waiting for its answer.
        longest = LONG_WAL_BYTES * (5 if has_checkout else 1 if held > BULK_SECONDS else 3)
        # What was committed is safe in the log, whatever becomes of this.
        with suppress(OSError, sqlite3.OperationalError):
            size = Path(f"{self.settings_dict['NAME']}-wal").stat().st_size
            if size > longest and now >= self._next_checkpoint:
                DatabaseWrapper._next_checkpoint = now + SECONDS_TO_TRY_AGAIN
                time.sleep(self._pause)
                if self.checkpoint("RESTART"):
                    DatabaseWrapper._next_checkpoint = 0
        self._away_until = time.monotonic() + self._pause

    def copy_wal(self) -> None:
        """A checkpoint that waits for no reader. Call it first thing in a transaction.

        That holds the write lock, which rules out the bug named below.
        """
        name = self.settings_dict["NAME"]
        # What was committed is safe in the log, whatever becomes of this.
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(name)) as other:
            other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def checkpoint(self, mode: Literal["RESTART", "TRUNCATE"]) -> bool:
        """Copy the write-ahead log into the database. False if a reader or a writer was in the way.

        These kinds of checkpoint hold the write lock. SQLite's own do not, so beside busy writers
        they never let the log start again, and before 3.51.3 can lose commits ("WAL-reset bug").
        """
        # Writers wait while this waits for readers, and a backup may be reading for minutes.
        with self._busy_timeout(0.1):
            return not self.connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0]

    def close_if_unusable_or_obsolete(self) -> None:
        """Called around each request, which does not pay for the one before it."""
        self._pause = self._away_until = 0
        self._owes_checkpoint = False
        if self.connection is not None and not is_checkout.get():
            self.connection.execute(f"PRAGMA cache_size=-{READERS_CACHE_KB}")
        super().close_if_unusable_or_obsolete()

    def _wait_for_lock(
        self, execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any
    ) -> Any:
        if many or self.connection.in_transaction or not sql.startswith(_WRITES):
            return execute(sql, values, many, context)
        write = partial(execute, sql, values, many, context)
        deadline = time.monotonic() + self._patience
        if is_checkout.get():
            return self._when_free(write, deadline)
        if (away := self._away_until - time.monotonic()) > 0:
            time.sleep(away)
        with _next_bulk_writer if self._owes_checkpoint else nullcontext():
            if sql.startswith("BEGIN") and self._owes_checkpoint:
                self._when_free(write, deadline)
                try:
                    self.copy_wal()
                finally:
                    self.connection.rollback()
            return self._when_free(write, deadline)

    def _when_free(self, write: Callable[[], Any], deadline: float) -> Any:
        began, is_first = time.monotonic(), is_checkout.get()
        self.connection.execute(f"PRAGMA cache_size=-{WRITERS_CACHE_KB}")
        with self._busy_timeout(0):
            while True:
                while not is_first and _must_give_way(began):
                    time.sleep(SHORTEST_PAUSE)
                try:
                    self._locked_at = time.monotonic()
                    return write()
                except OperationalError as error:
                    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
                    waited = time.monotonic() - began
                    if code != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    # Django's error is in a cycle with its frames, which would keep a whole batch.
                    error.__traceback__ = None
                if is_first:
                    claim_priority()
                is_yielding = waited < SECONDS_OF_YIELDING and not is_first
                time.sleep(max(self._pause * is_yielding, SHORTEST_PAUSE))

    @property
    def _patience(self) -> float:
        return float(self.settings_dict["OPTIONS"]["timeout"])

    @contextmanager
    def _busy_timeout(self, seconds: float) -> Iterator[None]:
        self.connection.execute(f"PRAGMA busy_timeout={1000 * seconds:.0f}")
        try:
            yield
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={1000 * self._patience:.0f}")


def _must_give_way(waiting_since: float) -> bool:
    is_patient = time.monotonic() - waiting_since < LONGEST_PRIORITY_SECONDS
    return is_patient and seconds_since_checkout() < 0
