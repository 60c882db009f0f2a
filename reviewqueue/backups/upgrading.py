"""Bringing the database up to this release.

A migration that takes card data out of stored rows sets `removes_card_data = True`. What it took
out is then also cleared from the database's free space, and from the backups of earlier upgrades.
"""

import shutil
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from reviewqueue.backups.card_key import key_fits, require_card_key
from reviewqueue.backups.creating import DATABASE_FILE, UNFINISHED, back_up, draft_backup
from reviewqueue.backups.reading import copy_of_backup
from reviewqueue.backups.schema import has_tables, migrate, pending_migrations, schema_mark
from reviewqueue.database.traces import rewrite_files
from reviewqueue.errors import Refusal

BEFORE_UPGRADE = "before-upgrade-"
# Made before the migrations and removed last, so that the next start finishes after a crash.
CLEANING_DUE = "cleaning-due"


def upgrade(say: Callable[[str], None]) -> None:
    """Only one process may call this at a time."""
    cleaning_due = settings.DATA_DIR / CLEANING_DUE
    if pending := pending_migrations():
        if has_tables():
            require_card_key()
            if connection.vendor == "sqlite":
                _back_up_first(say)
            if any(getattr(each, "removes_card_data", False) for each in pending):
                cleaning_due.touch()
        migrate()
    if cleaning_due.exists():
        require_card_key()
        _clean_up(say)
        cleaning_due.unlink()


def _back_up_first(say: Callable[[str], None]) -> None:
    """Once a day for each release, or an upgrade that keeps failing would fill the disk."""
    folder = settings.DATA_DIR / f"{BEFORE_UPGRADE}{timezone.now():%Y-%m-%d}-{schema_mark()}"
    if not folder.exists():
        say(f"Backing up to {folder}, and then upgrading the database.")
        back_up(folder)


def _clean_up(say: Callable[[str], None]) -> None:
    say("Clearing card data from the database's files.")
    for leftover in settings.DATA_DIR.glob(f"{UNFINISHED}*"):
        shutil.rmtree(leftover)
    rewrite_files()
    for folder in sorted(settings.DATA_DIR.glob(f"{BEFORE_UPGRADE}*/")):
        try:
            _clean_backup(folder)
        except Refusal as refusal:
            say(f"{refusal} It may hold card numbers, so delete it.")
        else:
            say(f"{folder} is cleaned too, so only this release or a later one can restore it.")
    say("Backups that you took yourself may still hold card numbers and keys. Replace them.")


def _clean_backup(folder: Path) -> None:
    with copy_of_backup(folder) as copy:
        if not key_fits(settings.CARD_KEY, copy):
            raise Refusal(f"{folder} was made under another card key.")
        migrate(copy)
        with draft_backup(folder.parent, copy) as draft:
            for name in ("card_key", "secret_key", f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm"):
                (folder / name).unlink(missing_ok=True)
            (draft / DATABASE_FILE).replace(folder / DATABASE_FILE)
