"""Notes on alerts, payments and entities."""

from collections.abc import Sequence

from django.db import transaction

from reviewqueue.accounts.models import User
from reviewqueue.alerts.free_text import safe_to_store
from reviewqueue.alerts.models import Alert, Note
from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_event, record_events
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction


@transaction.atomic
def note_alerts(alerts: Sequence[Alert], text: str, *, actor: User) -> None:
    text = safe_to_store(text)
    notes = Note.objects.bulk_create(Note(alert=alert, text=text, author=actor) for alert in alerts)
    # The text stays out of the event, so that the audit log holds no personal data.
    changes = [
        (alert.subject, {"note": note.pk}) for alert, note in zip(alerts, notes, strict=True)
    ]
    record_events("alert.noted", changes, actor=actor.username)


def note_once(alerts: Sequence[Alert], text: str, *, actor: User) -> None:
    """Keep the note of a verdict that was not recorded, unless another tab has saved it."""
    same = Note.objects.filter(alert__in=alerts, author=actor, text=safe_to_store(text))
    noted = set(same.values_list("alert", flat=True))
    if text and (rest := [alert for alert in alerts if alert.pk not in noted]):
        note_alerts(rest, text, actor=actor)


@transaction.atomic
def note_entity(payment: Transaction, entity: EntityType, text: str, *, actor: User) -> None:
    value, text = getattr(payment, entity.column), safe_to_store(text)
    note = Note.objects.create(entity=entity.name, value=value, text=text, author=actor)
    details = {"entity": entity.name, "note": note.pk}
    record_event("entity.noted", payment.subject, actor=actor.username, **details)


@transaction.atomic
def note_payment(payment: Transaction, text: str, *, actor: User) -> None:
    note = Note.objects.create(transaction=payment, text=safe_to_store(text), author=actor)
    record_event("payment.noted", payment.subject, actor=actor.username, note=note.pk)


@transaction.atomic
def remove_entity_note(note: Note, *, actor: User) -> None:
    if not (actor.is_admin or note.author == actor):
        raise Refusal(f"Only {note.author.username} or an admin can remove this note.")
    record_event("entity.note_removed", f"note:{note.pk}", actor=actor.username, entity=note.entity)
    note.delete()
