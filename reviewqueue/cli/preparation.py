"""Bringing the database up to date before any command runs."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from reviewqueue.transactions.team import verify_card_key

_MIGRATION_LOCK = 0x7271_0000


def prepare_database() -> None:
    with _alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
        verify_card_key()


@contextmanager
def _alone() -> Iterator[None]:
    """Servers and workers often start together, and only one may migrate."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
        return
    with (settings.DATA_DIR / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with connection.cursor() as cursor:
            # It lasts in the file, and changing it fails at once if anyone else is connecting.
            cursor.execute("PRAGMA journal_mode=WAL")
        yield
