"""Writing the audit log."""

from collections.abc import Iterable, Mapping

from django.db import connection
from django.utils import timezone

from reviewqueue.database.writing import insert_columns
from reviewqueue.events.models import Event
from reviewqueue.events.receipts import write_receipt

# Usernames have no spaces, so no user can pass for one of these.
COMMAND_LINE = "command line"
SYSTEM = "the system"
SCHEDULE = "the schedule"
# The subject of changes to the whole installation.
TEAM = "team:1"


def record_event(action: str, subject: str, *, actor: str, **snapshot: object) -> None:
    record_events(action, [(subject, snapshot)], actor=actor)


def record_events(
    action: str, changes: Iterable[tuple[str, Mapping[str, object]]], *, actor: str
) -> None:
    """Record one event for each (subject, snapshot)."""
    if not connection.in_atomic_block:
        raise RuntimeError("An event must commit together with its change.")
    if not (changed := list(changes)):
        return
    write_receipt(action)
    columns: dict[str, list[object]] = {
        "subject": [subject for subject, _ in changed],
        "snapshot": [dict(snapshot) for _, snapshot in changed],
    }
    insert_columns(Event, columns, action=action, actor=actor, created_at=timezone.now())
