import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import connection
from django.db.backends.sqlite3 import base

from reviewqueue.database.sqlite.turns import Rank, Turns

_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    # The web server raises it, since someone is waiting for each request.
    rank = Rank.JOB

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.execute_wrappers.append(self._in_turn)

    def close_if_unusable_or_obsolete(self) -> None:
        """Called around each request. Every thread would keep a batch's 64 MB of pages."""
        if self.connection is not None:
            self.connection.execute("PRAGMA shrink_memory")
        super().close_if_unusable_or_obsolete()

    @property
    def turns(self) -> Turns:
        return Turns(self.settings_dict["NAME"])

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
        self.connection.execute("PRAGMA busy_timeout=1")
        try:
            return self.turns.take(self.rank, run, time.monotonic() + patience)
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={1000 * patience:d}")


@contextmanager
def ranked(rank: Rank) -> Iterator[None]:
    """For this thread's writes. PostgreSQL takes no notice."""
    this: Any = connection
    was, this.rank = getattr(this, "rank", None), rank
    try:
        yield
    finally:
        this.rank = was
