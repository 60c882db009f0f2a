"""Taking a backup, as of one moment, while everything runs."""

import os
import shutil
import tempfile
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, transaction

from reviewqueue.backups.schema import migrated_file
from reviewqueue.backups.tables import copy_tables
from reviewqueue.errors import Refusal
from reviewqueue.progress import Progress, silent

DATABASE_FILE = "reviewqueue.sqlite3"
KEYS = ("CARD_KEY", "SECRET_KEY")


def back_up(folder: Path, progress: Progress = silent) -> None:
    """The folder appears only once it is whole."""
    if folder.exists():
        raise Refusal(f"{folder} exists already. Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder.parent) as scratch:
        (draft := Path(scratch, "backup")).mkdir(mode=0o700)
        _write_database(draft / DATABASE_FILE, progress)
        for name in KEYS:
            # One from the environment is the operator's to keep, apart from the data.
            if is_generated(name):
                shutil.copy(settings.DATA_DIR / name.lower(), draft)
        for each in draft.iterdir():
            with each.open("rb") as file:
                os.fsync(file.fileno())
        draft.rename(folder)


def is_generated(key: str) -> bool:
    return not os.environ.get(f"REVIEWQUEUE_{key}")


def _write_database(path: Path, progress: Progress) -> None:
    if connection.vendor == "sqlite":
        progress("Copying", 0, None)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])
        return
    with migrated_file(path) as backup, transaction.atomic(backup), transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        copy_tables(DEFAULT_DB_ALIAS, backup, progress)
