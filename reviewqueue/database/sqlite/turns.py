"""Whose turn it is at SQLite's one write lock, agreed between processes through two files.

The files are only hints, so a write goes on without them.
"""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from django.db import OperationalError

PAUSE_SECONDS, MOST_PAUSES_FOR_OTHERS = 0.002, 125
HELD_UP_SECONDS, LATELY_SECONDS = 0.03, 300

T = TypeVar("T")

_front_queue = threading.Lock()


class Turns:
    """`write` must fail at once if the lock is taken. It is tried until `deadline`."""

    def __init__(self, database: str) -> None:
        # Those at the front share a lock on the first, and touch the second if they wait long.
        self._waiting, self._held_up = Path(f"{database}-waiting"), Path(f"{database}-held-up")

    def urgently(self, write: Callable[[], T], deadline: float) -> T:
        started = time.monotonic()

        def noting_the_wait() -> T:
            if time.monotonic() - started > HELD_UP_SECONDS:
                with suppress(OSError):
                    self._held_up.touch()
            return write()

        return self._from_the_front(noting_the_wait, deadline)

    def patiently(self, write: Callable[[], T], deadline: float) -> T:
        """Only for so long, since requests that overlap would never leave a gap."""
        pauses = 0
        while pauses < MOST_PAUSES_FOR_OTHERS and time.monotonic() < deadline:
            if self._is_anyone_at_the_front():
                pauses += 1
            else:
                with _unless_busy():
                    return write()
            time.sleep(PAUSE_SECONDS)
        return self._from_the_front(write, deadline)

    @contextmanager
    def at_the_front(self) -> Iterator[None]:
        """Meanwhile, patient writers hold back."""
        with ExitStack() as stack:
            with suppress(OSError):
                fcntl.flock(stack.enter_context(self._waiting.open("ab")), fcntl.LOCK_SH)
            yield

    def was_anyone_held_up_lately(self) -> bool:
        with suppress(OSError):
            return time.time() - self._held_up.stat().st_mtime < LATELY_SECONDS
        return False

    def _from_the_front(self, write: Callable[[], T], deadline: float) -> T:
        # One thread asks at a time, and the others queue behind it.
        with self.at_the_front(), _front_queue:
            while time.monotonic() < deadline:
                with _unless_busy():
                    return write()
            return write()

    def _is_anyone_at_the_front(self) -> bool:
        try:
            with self._waiting.open("ab") as sign:
                fcntl.flock(sign, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False


@contextmanager
def _unless_busy() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        if getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        # Django's error is in a cycle with its frames, which would keep a whole batch in memory.
        error.__traceback__ = None
