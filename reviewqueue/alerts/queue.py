"""The order of the queue, and paging through it."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.errors import Unreadable

QUEUE_ORDER = ("-priority", "pk")


@dataclass(frozen=True)
class Page:
    alerts: list[Alert]
    next_cursor: str | None


def alerts_in_full() -> QuerySet[Alert]:
    return Alert.objects.select_related(
        "transaction__batch", "policy__version", "held_by", "verdict__analyst"
    )


def queue_page(status: str, *, after: str | None, size: int) -> Page:
    """Alerts after a cursor: best first, or latest verdict first if they are decided.

    A cursor is a place in the order, not an offset, so others' work skips and repeats nothing.
    """
    key = "verdict_id" if status == AlertStatus.DECIDED else "priority"
    alerts = alerts_in_full().filter(status=status).order_by(f"-{key}", "pk")
    if after:
        try:
            place, last_id = after.split("_")
            value = float(place) if key == "priority" else int(place)
            alerts = alerts.filter(Q(**{f"{key}__lte": value})).exclude(
                Q(**{key: value}, pk__lte=int(last_id))
            )
        except ValueError:
            raise Unreadable("That is not a cursor from this list. Start from the top.") from None
    found = list(alerts[: size + 1])
    if len(found) <= size:
        return Page(found, None)
    last = found[size - 1]
    return Page(found[:size], f"{getattr(last, key)!r}_{last.pk}")
