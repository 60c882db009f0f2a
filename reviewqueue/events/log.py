"""Writing the audit log."""

from collections.abc import Iterable, Mapping

from django.db import connection

from reviewqueue.events.models import Event

# Usernames have no spaces, so no user can pass for one of these.
COMMAND_LINE = "command line"
SYSTEM = "the system"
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
    Event.objects.bulk_create(
        Event(action=action, subject=subject, actor=actor, snapshot=dict(snapshot))
        for subject, snapshot in changes
    )
