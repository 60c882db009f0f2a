"""Carrying out a form once, however often it arrives and at whichever server.

Every change records an event in its own transaction, and the receipt is written beside that. So
the two commit together, and a form that changed nothing leaves no receipt and can be sent again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from uuid import uuid4

from django.db import connection
from django.utils import timezone

from reviewqueue.events.models import Receipt

# A tab may be left open over a holiday.
KEPT_FOR = timedelta(days=30)

_in_hand: ContextVar[tuple[str, str] | None] = ContextVar("form", default=None)


class AlreadyDone(Exception):
    """Not a Refusal, which a view would catch."""


@contextmanager
def once(digest: str) -> Iterator[None]:
    """Inside it, a change raises AlreadyDone and rolls back if another request has the receipt."""
    token = _in_hand.set((digest, uuid4().hex))
    try:
        yield
    finally:
        _in_hand.reset(token)


def write_receipt(action: str) -> None:
    if not (form := _in_hand.get()):
        return
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        # On PostgreSQL this waits for a copy that has yet to commit.
        cursor.execute(
            "INSERT INTO events_receipt (digest, attempt, action, created_at)"
            " VALUES (%s, %s, %s, %s) ON CONFLICT (digest) DO UPDATE SET attempt = excluded.attempt"
            " WHERE events_receipt.attempt = excluded.attempt",
            [*form, action, now],
        )
        if not cursor.rowcount:
            raise AlreadyDone


def earlier_receipt() -> Receipt | None:
    """The one that another request wrote for the form in hand."""
    if not (form := _in_hand.get()):
        return None
    return Receipt.objects.filter(digest=form[0]).exclude(attempt=form[1]).first()


def prune_receipts() -> None:
    # Looked for first, since a delete takes SQLite's write lock even if it finds nothing.
    if (old := Receipt.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)).exists():
        old.delete()
