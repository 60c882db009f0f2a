"""Filling an empty installation from a backup of this release or an earlier one."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import F

from reviewqueue.backups.schema import migrated_file
from reviewqueue.backups.tables import copied_models, copy_tables
from reviewqueue.backups.taking import DATABASE_FILE, KEYS, is_generated
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.events.models import Endpoint, Message
from reviewqueue.events.ordering import last_place
from reviewqueue.events.webhooks.endpoints import set_paused
from reviewqueue.jobs.dispatch import resend_all_jobs
from reviewqueue.jobs.models import Heartbeat
from reviewqueue.progress import Progress
from reviewqueue.transactions.models import Team
from reviewqueue.transactions.team import card_key_check


def restore(folder: Path, progress: Progress, *, actor: str) -> int:
    """All or nothing. Returns how many webhooks it paused."""
    if not (folder / DATABASE_FILE).is_file():
        raise Refusal(f"{folder} is not a backup: it has no {DATABASE_FILE}.")
    _require_empty()
    keys = [name for name in KEYS if is_generated(name) and (folder / name.lower()).is_file()]
    card_key = (
        (folder / "card_key").read_text().strip() if "CARD_KEY" in keys else settings.CARD_KEY
    )
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
        progress("Reading", 0, None)
        # A copy, since one from an earlier release must be migrated.
        _copy_checked(folder / DATABASE_FILE, copy := Path(scratch, DATABASE_FILE))
        with migrated_file(copy) as backup, transaction.atomic(backup), pipeline_transaction():
            _require_empty()
            _require_usable(backup, card_key)
            Team.objects.all().delete()
            copy_tables(backup, DEFAULT_DB_ALIAS, progress)
            paused = _start_afresh(actor)
            for name in keys:
                shutil.copy(folder / name.lower(), settings.DATA_DIR)
    return paused


def _require_empty() -> None:
    if any(each._base_manager.exists() for each in copied_models() if each is not Team):
        raise Conflict(
            "This installation has been used, and a restore overwrites nothing. Point "
            "REVIEWQUEUE_DATA_DIR, or REVIEWQUEUE_DATABASE_URL, at a new one that nothing serves."
        )


def _copy_checked(path: Path, copy: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
            (finding,) = target.execute("PRAGMA quick_check(1)").fetchone()
            target.execute(f"SELECT 1 FROM {Team._meta.db_table}")
    except sqlite3.DatabaseError as error:
        finding = str(error)
    if finding != "ok":
        raise Refusal(f"{path} is damaged, or is not a backup: {' '.join(finding.split())}.")


def _require_usable(backup: str, card_key: str) -> None:
    if Team.objects.using(backup).exclude(card_key_check=card_key_check(card_key)).exists():
        raise Refusal(
            "The backup was made under another card key. Set REVIEWQUEUE_CARD_KEY to that one, "
            "which is in its card_key file if it has one."
        )
    reordered = Message.objects.using(backup).filter(position__gt=F("pk"))
    if connection.vendor == "sqlite" and reordered.exists():
        raise Refusal("This backup's feed is in PostgreSQL's order. Restore it to PostgreSQL.")


def _start_afresh(actor: str) -> int:
    Heartbeat.objects.all().delete()
    resend_all_jobs()
    # Until messages from SQLite have places, every webhook would seem to be owed them all.
    last_place(Message)
    # A trial of a restore must not tell the real payment system anything.
    sending = list(Endpoint.objects.filter(is_paused=False))
    for endpoint in sending:
        set_paused(endpoint, True, actor=actor)
    record_event("backup.restored", TEAM, actor=actor)
    return len(sending)
