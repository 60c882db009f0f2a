"""Whose turn it is at SQLite's one write lock, agreed between processes through files.

The files are only hints, so a write goes on without them.
"""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import TypeVar

from django.db import OperationalError


class Rank(IntEnum):
    """The order in which writers go."""

    REQUEST = 0
    # A worker that waits for the lock leaves its core idle, and the backlog grows.
    JOB = 1
    BATCH = 2


PAUSE_SECONDS = 0.002
# Only so many, since writers that overlap would never leave a gap.
MOST_PAUSES_FOR = {Rank.REQUEST: 125, Rank.JOB: 500}
HELD_UP_SECONDS, LATELY_SECONDS = 0.03, 300

T = TypeVar("T")

_front_queue = threading.Lock()


class Turns:
    def __init__(self, database: str) -> None:
        # Writers share a lock on their rank's sign while they wait.
        self._signs = {
            rank: Path(f"{database}-{rank.name.lower()}-waits") for rank in MOST_PAUSES_FOR
        }
        self._held_up = Path(f"{database}-held-up")

    def take(self, rank: Rank, write: Callable[[], T], deadline: float) -> T:
        """`write` must fail at once if the lock is taken. It is tried until `deadline`."""
        if rank is Rank.REQUEST:
            return self._from_the_front(self._noting_the_wait(write), deadline)
        pauses_left = {each: most for each, most in MOST_PAUSES_FOR.items() if each < rank}
        with self.waiting_as(rank):
            # Out of patience with jobs, a batch still lets requests go first.
            while pauses_left[Rank.REQUEST] and time.monotonic() < deadline:
                heeded = (each for each, left in pauses_left.items() if left)
                if (ahead := next(filter(self._is_anyone_waiting_as, heeded), None)) is None:
                    with _unless_busy():
                        return write()
                else:
                    pauses_left[ahead] -= 1
                time.sleep(PAUSE_SECONDS)
        return self._from_the_front(write, deadline)

    @contextmanager
    def waiting_as(self, rank: Rank) -> Iterator[None]:
        """Meanwhile, those who go after it hold back."""
        with ExitStack() as stack:
            if sign := self._signs.get(rank):
                with suppress(OSError):
                    fcntl.flock(stack.enter_context(sign.open("ab")), fcntl.LOCK_SH)
            yield

    def was_anyone_held_up_lately(self) -> bool:
        with suppress(OSError):
            return time.time() - self._held_up.stat().st_mtime < LATELY_SECONDS
        return False

    def _noting_the_wait(self, write: Callable[[], T]) -> Callable[[], T]:
        started = time.monotonic()

        def noting() -> T:
            if time.monotonic() - started > HELD_UP_SECONDS:
                with suppress(OSError):
                    self._held_up.touch()
            return write()

        return noting

    def _from_the_front(self, write: Callable[[], T], deadline: float) -> T:
        # One thread asks at a time, and the others queue behind it.
        with self.waiting_as(Rank.REQUEST), _front_queue:
            while time.monotonic() < deadline:
                with _unless_busy():
                    return write()
            return write()

    def _is_anyone_waiting_as(self, rank: Rank) -> bool:
        try:
            with self._signs[rank].open("ab") as sign:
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
