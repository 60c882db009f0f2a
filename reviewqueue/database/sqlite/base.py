import fcntl
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
_PAUSE_SECONDS, _LATELY_SECONDS = 0.002, 300
_urgent_queue = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    # The web server sets it, since someone is waiting for each request. Others let those go first.
    is_urgent = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._in_turn)

    def close_if_unusable_or_obsolete(self) -> None:
        """Called around each request. Every thread would keep a batch's 64 MB of pages."""
        if self.connection is not None:
            self.connection.execute("PRAGMA shrink_memory")
        super().close_if_unusable_or_obsolete()

    def has_held_someone_up(self) -> bool:
        """Whether an urgent writer, in any process, has lately had to wait."""
        mark = self._beside("held-up")
        return mark.exists() and time.time() - mark.stat().st_mtime < _LATELY_SECONDS

    def _in_turn(
        self, execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any
    ) -> Any:
        """Waits for the write lock here, and not inside SQLite.

        Its pauses grow to 100 ms, so a verdict would miss the gaps in an import. And it keeps the
        connection locked meanwhile, which stops any thread that collects one of its cursors.
        """
        run = partial(execute, sql, values, many, context)
        if many or self.connection.in_transaction or not sql.startswith(_WRITES):
            return run()
        patience = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + patience
        self.connection.execute("PRAGMA busy_timeout=1")
        try:
            # Urgent writers share a lock on this file while they wait, which all processes can see.
            with self._beside("waiting").open("ab") as sign:
                return (self._first if self.is_urgent else self._after_others)(run, sign, deadline)
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={1000 * patience:d}")

    def _first(self, run: Callable[[], Any], sign: IO[bytes], deadline: float) -> Any:
        fcntl.flock(sign, fcntl.LOCK_SH)
        # One thread asks at a time, and the others queue behind it.
        with _urgent_queue:
            while time.monotonic() < deadline:
                with _unless_busy():
                    return run()
                self._beside("held-up").touch()
            return run()

    def _after_others(self, run: Callable[[], Any], sign: IO[bytes], deadline: float) -> Any:
        while time.monotonic() < deadline:
            if _is_clear(sign):
                with _unless_busy():
                    return run()
            time.sleep(_PAUSE_SECONDS)
        return run()

    def _beside(self, ending: str) -> Path:
        return Path(f"{self.settings_dict['NAME']}-{ending}")


@contextmanager
def _unless_busy() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        if getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
            raise


def _is_clear(sign: IO[bytes]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(sign, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(sign, fcntl.LOCK_UN)
        return True
    return False
