"""Taking a backup, as of one moment, while everything runs. It holds no key and no sign-in."""

import os
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from django.contrib.sessions.models import Session
from django.db import DEFAULT_DB_ALIAS, connections, transaction

from reviewqueue.backups.schema import attached_file, migrate
from reviewqueue.backups.tables import HELD_UPLOADS, copy_tables
from reviewqueue.errors import Refusal
from reviewqueue.progress import Progress, silent

DATABASE_FILE = "reviewqueue.sqlite3"
UNFINISHED = ".unfinished-"
FLUSH_SECONDS = 0.05


def back_up(folder: Path, progress: Progress = silent) -> None:
    """The folder appears only once it is whole."""
    if folder.exists():
        raise Refusal(f"{folder} exists already. Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with draft_backup(folder.parent, DEFAULT_DB_ALIAS, progress) as draft:
        draft.rename(folder)


@contextmanager
def draft_backup(parent: Path, alias: str, progress: Progress = silent) -> Iterator[Path]:
    """A whole backup of that database, which is removed unless it is moved."""
    with scratch_folder(parent) as scratch:
        (draft := Path(scratch, "backup")).mkdir(mode=0o700)
        write = _copy_sqlite if connections[alias].vendor == "sqlite" else _copy_postgresql
        with _flushed_as_it_grows(draft / DATABASE_FILE):
            write(alias, draft / DATABASE_FILE, progress)
        yield draft


def scratch_folder(parent: Path) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=UNFINISHED, dir=parent)


@contextmanager
def _flushed_as_it_grows(path: Path) -> Iterator[None]:
    """Gigabytes flushed at the end would hold up every commit on the same disk."""
    is_written = Event()

    def keep_flushing() -> None:
        while not is_written.wait(FLUSH_SECONDS):
            os.fsync(file.fileno())

    with path.open("xb") as file, ThreadPoolExecutor(1) as pool:
        flushing = pool.submit(keep_flushing)
        try:
            yield
        finally:
            is_written.set()
        flushing.result()
        os.fsync(file.fileno())


def _copy_sqlite(alias: str, path: Path, progress: Progress) -> None:
    progress("Copying", 0, None)
    with connections[alias].cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(path)])
    # A session's key is its cookie, and would sign its reader in to the running server.
    with closing(sqlite3.connect(path)) as copy:
        copy.executescript(f"PRAGMA secure_delete=ON; DELETE FROM {Session._meta.db_table}")
        # A database that is about to be upgraded may not have these yet.
        tables = {name for (name,) in copy.execute("SELECT name FROM sqlite_master")}
        for table in tables & {each._meta.db_table for each in HELD_UPLOADS}:
            copy.executescript(f"DELETE FROM {table}")


def _copy_postgresql(alias: str, path: Path, progress: Progress) -> None:
    with attached_file(path) as backup:
        migrate(backup)
        with transaction.atomic(backup), transaction.atomic(alias):
            with connections[alias].cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            copy_tables(alias, backup, progress)
