import sqlite3
import threading
import time

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_waiting = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    # Between tries. The web server makes it 0, so that it goes first: someone is waiting for it.
    pause_seconds = 0.005

    def close_if_unusable_or_obsolete(self) -> None:
        """Called around each request. Every thread would keep a batch's 64 MB of pages."""
        if self.connection is not None:
            self.connection.execute("PRAGMA shrink_memory")
        super().close_if_unusable_or_obsolete()

    def _start_transaction_under_autocommit(self) -> None:
        """SQLite's own pauses grow to 100 ms, so a verdict would miss the gaps in an import."""
        patience = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + patience
        self.connection.execute("PRAGMA busy_timeout=1")
        try:
            # One thread asks at a time, and the others queue behind it.
            with _waiting:
                while not self._has_begun(give_up=time.monotonic() > deadline):
                    time.sleep(self.pause_seconds)
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={1000 * patience:d}")

    def _has_begun(self, *, give_up: bool) -> bool:
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except OperationalError as error:
            code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
            if give_up or code != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True
