"""The order of the queue, and paging through it."""

import re
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.errors import Unreadable

QUEUE_ORDER = ("-priority", "pk")
_CURSOR = re.compile(r"(?P<place>-?[0-9]{1,18}(\.[0-9]+)?(e[-+][0-9]{1,3})?)_(?P<id>[0-9]{1,18})")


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
        cursor = _CURSOR.fullmatch(after)
        if not cursor or (key != "priority" and not cursor["place"].isdigit()):
            raise Unreadable("That is not a cursor from this list. Start from the top.")
        place = float(cursor["place"]) if key == "priority" else int(cursor["place"])
        passed = Q(**{key: place}, pk__lte=int(cursor["id"]))
        alerts = alerts.filter(**{f"{key}__lte": place}).exclude(passed)
    found = list(alerts[: size + 1])
    if len(found) <= size:
        return Page(found, None)
    last = found[size - 1]
    return Page(found[:size], f"{getattr(last, key)!r}_{last.pk}")
