"""Searching the audit log."""

from datetime import date

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from reviewqueue.alerts.models import Alert
from reviewqueue.events.models import Event
from reviewqueue.transactions.days import end_of, start_of, team_zone
from reviewqueue.transactions.models import Transaction

PAGE_SIZE = 100


def search_events(
    *, text: str, actor: str, kind: str, start: date | None, end: date | None, before: int | None
) -> list[Event]:
    """Latest first, and one more than a page if there are more. Both days are included."""
    events = Event.objects.order_by("-pk")
    if text:
        subjects = [text]
        if payment := Transaction.objects.filter(external_id=text).first():
            subjects.append(f"transaction:{payment.pk}")
            subjects += [alert.subject for alert in Alert.objects.filter(transaction=payment)]
        events = events.annotate(details=Cast("snapshot", TextField())).filter(
            Q(subject__in=subjects)
            | Q(action__icontains=text)
            | Q(actor__iexact=text)
            | Q(details__icontains=text)
        )
    conditions = {
        "actor__iexact": actor,
        "action__startswith": kind and f"{kind}.",
        "created_at__gte": start and start_of(start, team_zone()),
        "created_at__lt": end and end_of(end, team_zone()),
        "pk__lt": before,
    }
    return list(
        events.filter(**{key: value for key, value in conditions.items() if value})[: PAGE_SIZE + 1]
    )
