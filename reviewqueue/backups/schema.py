"""Where a database stands against this release's migrations."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from reviewqueue.errors import Refusal
from reviewqueue.transactions.models import OrganisationSettings

BACKUP = "backup"


def pending_migrations(alias: str = DEFAULT_DB_ALIAS) -> list[Migration]:
    """Refuses a database that is ahead, since this release would misread it."""
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    if loader.applied_migrations.keys() - loader.disk_migrations.keys():
        raise Refusal("This data has been opened by a later release. Use that one, or a later.")
    return [each for each, _ in executor.migration_plan(loader.graph.leaf_nodes())]


def is_behind() -> bool:
    return bool(pending_migrations())


def has_tables(alias: str = DEFAULT_DB_ALIAS) -> bool:
    return OrganisationSettings._meta.db_table in connections[alias].introspection.table_names()


def schema_mark() -> str:
    """The same for every release that has the same tables."""
    latest = sorted(MigrationLoader(None).graph.leaf_nodes())
    return hashlib.sha256(repr(latest).encode()).hexdigest()[:6]


def migrate(alias: str = DEFAULT_DB_ALIAS) -> None:
    if pending_migrations(alias):
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


@contextmanager
def attached_file(path: Path) -> Iterator[str]:
    """A SQLite file as a second database. Yields its alias."""
    added = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[BACKUP] = connections.configure_settings(added)[DEFAULT_DB_ALIAS]
    try:
        yield BACKUP
    finally:
        connections[BACKUP].close()
        del connections[BACKUP], connections.settings[BACKUP]
