"""Opening a backup without changing it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings

from reviewqueue.backups.creating import DATABASE_FILE, scratch_folder
from reviewqueue.backups.schema import attached_file
from reviewqueue.errors import Refusal
from reviewqueue.transactions.models import OrganisationSettings


@contextmanager
def copy_of_backup(folder: Path) -> Iterator[str]:
    """Yields the alias of a copy, since one from an earlier release must be migrated."""
    if not (folder / DATABASE_FILE).is_file():
        raise Refusal(f"{folder} is not a backup: it has no {DATABASE_FILE}.")
    with scratch_folder(settings.DATA_DIR) as scratch:
        _copy_checked(folder / DATABASE_FILE, copy := Path(scratch, DATABASE_FILE))
        with attached_file(copy) as alias:
            yield alias


def _copy_checked(path: Path, copy: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
            (finding,) = target.execute("PRAGMA quick_check(1)").fetchone()
            target.execute(f"SELECT 1 FROM {OrganisationSettings._meta.db_table}")
    except sqlite3.DatabaseError as error:
        finding = str(error)
    if finding != "ok":
        raise Refusal(f"{path} is damaged, or is not a backup: {' '.join(finding.split())}.")
