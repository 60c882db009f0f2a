"""Bringing the database up to date before any command runs."""

import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from django.utils import timezone

from reviewqueue.backups.schema import is_behind, migrate, schema_mark
from reviewqueue.backups.taking import back_up
from reviewqueue.database.locks import MIGRATION_LOCK
from reviewqueue.transactions.models import Team
from reviewqueue.transactions.team import verify_card_key


def prepare_database() -> None:
    with _alone():
        _upgrade()
        verify_card_key()


def prepare_tables() -> None:
    """For a restore, which brings its own card key."""
    with _alone():
        _upgrade()


def needs_upgrade() -> bool:
    return is_behind() and Team._meta.db_table in connection.introspection.table_names()


def _upgrade() -> None:
    if is_behind():
        if connection.vendor == "sqlite" and needs_upgrade():
            _back_up_first()
        migrate()


def _back_up_first() -> None:
    """Once a day for each release, or an upgrade that keeps failing would fill the disk."""
    folder = settings.DATA_DIR / f"before-upgrade-{timezone.now():%Y-%m-%d}-{schema_mark()}"
    if not folder.exists():
        print(f"Backing up to {folder}, and then upgrading the database.", file=sys.stderr)
        back_up(folder)


@contextmanager
def _alone() -> Iterator[None]:
    """Servers and workers often start together, and only one may migrate."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
        return
    with (settings.DATA_DIR / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with connection.cursor() as cursor:
            # It lasts in the file, and changing it fails at once if anyone else is connecting.
            cursor.execute("PRAGMA journal_mode=WAL")
        yield
