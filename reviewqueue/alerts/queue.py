"""Lists of alerts: their views, filters and order, and paging through them."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import alerts_in_full, is_not_aside
from reviewqueue.alerts.models import WAITING, Alert, AlertStatus
from reviewqueue.errors import Unreadable
from reviewqueue.transactions.entities import payments_named, payments_with
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation

VIEWS = {
    "open": "Open",
    "mine": "Mine",
    "aside": "Put aside",
    "escalated": "Escalated",
    "overdue": "Overdue",
    "expired": "Expired",
    "declined": "Declined",
    "decided": "Decided",
    "all": "All",
}
# Name: its title, and the key that comes before the id.
SORTS = {
    "best": ("Most urgent first", "-priority"),
    "amount": ("Largest amount", "-amount"),
    "score": ("Highest score", "-score"),
    "oldest": ("Oldest", "raised_at"),
    "newest": ("Newest", "-raised_at"),
}
_USUAL_ORDER = {
    "decided": "-verdict_id",
    "overdue": "raised_at",
    "declined": "-raised_at",
    "all": "-raised_at",
}
NOBODY = "nobody yet"


@dataclass(frozen=True)
class Listing:
    """A list as its URL describes it. Amounts are in the reporting currency."""

    view: str = "open"
    sort: str = ""
    search: str = ""
    min_amount: int | None = None
    max_amount: int | None = None
    min_score: float | None = None
    holder: str = ""
    queue: int | None = None
    user: User | None = None
    overdue: Q = field(default_factory=lambda: Q(pk__in=[]))

    @property
    def key(self) -> str:
        return SORTS[self.sort][1] if self.sort else _USUAL_ORDER.get(self.view, "-priority")

    @property
    def is_whole_queue(self) -> bool:
        """Whether it is every open alert, in whatever order."""
        return self == Listing(sort=self.sort, user=self.user, overdue=self.overdue)

    def alerts(self) -> QuerySet[Alert]:
        bounds = {
            "sum__gte": self.min_amount,
            "sum__lte": self.max_amount,
            "rank__gte": self.min_score,
            "queue": self.queue,
        }
        # Adding zero keeps a filter from being taken for the index, which would mean a full sort.
        alerts = Alert.objects.alias(sum=F("amount") + 0, rank=F("score") + 0.0).filter(
            self._in_view(),
            **{lookup: value for lookup, value in bounds.items() if value is not None},
        )
        if self.holder == NOBODY:
            alerts = alerts.filter(assigned_to=None).exclude(held_until__gt=timezone.now())
        elif self.holder:
            alerts = alerts.filter(
                _with(User.objects.filter(username=self.holder).first(), or_decided=True)
            )
        if self.search:
            alerts = alerts.filter(pk__in=_matching(self.search))
        return alerts.order_by(self.key, "pk")

    def after(self, alert: Alert) -> QuerySet[Alert]:
        """The rest of the list. No alert is skipped or repeated, unless a hold moves it."""
        return self._after(getattr(alert, self.key.lstrip("-")), alert.pk)

    def arrivals(self, newest: int, next_cursor: str | None) -> QuerySet[Alert]:
        """Alerts raised since `newest` that belong on the first page, and so on no other."""
        new = self.alerts().filter(pk__gt=newest)
        if next_cursor:
            later = self._after(*_read_cursor(next_cursor, self.key)).filter(pk__gt=newest)
            new = new.exclude(pk__in=later.order_by().values("pk"))
        return new

    def page(self, cursor: str | None, size: int) -> "Page":
        alerts = self._after(*_read_cursor(cursor, self.key)) if cursor else self.alerts()
        # Ids first: with the joins in the same query, a planner may sort the whole list.
        ids = list(alerts.values_list("pk", flat=True)[: size + 1])
        by_id = alerts_in_full().in_bulk(ids[:size])
        found = [by_id[pk] for pk in ids[:size]]
        if len(ids) <= size:
            return Page(found, None)
        place = getattr(found[-1], self.key.lstrip("-"))
        return Page(
            found, f"{place.isoformat() if isinstance(place, datetime) else place}_{found[-1].pk}"
        )

    def counts(self) -> dict[str, int]:
        """How many each view holds, whatever the filters, but for those that only ever grow."""
        views = ("open", "mine", "aside", "escalated", "overdue", "expired")
        return {
            view: Alert.objects.filter(replace(self, view=view)._in_view()).count()
            for view in views
        }

    def _in_view(self) -> Q:
        match self.view:
            case "all":
                return Q()
            case "mine":
                return _with(self.user)
            case "overdue":
                return self.overdue
            case "aside":
                # Each is assigned to whoever put it aside, and that index finds the few.
                return Q(assigned_to__gt=0, status__in=WAITING, queued_at__gt=timezone.now())
            case "open":
                return Q(status=AlertStatus.OPEN) & is_not_aside()
        return Q(status=self.view)

    def _after(self, place: Any, last_id: int) -> QuerySet[Alert]:
        if place is None:
            return self.alerts()
        key, onward = self.key.lstrip("-"), "lte" if self.key.startswith("-") else "gte"
        passed = Q(**{key: place}, pk__lte=last_id)
        return self.alerts().filter(**{f"{key}__{onward}": place}).exclude(passed)


@dataclass(frozen=True)
class Page:
    alerts: list[Alert]
    next_cursor: str | None


def open_by_queue() -> dict[int | None, int]:
    return dict(Listing().alerts().order_by().values_list("queue").annotate(Count("pk")))


def _with(user: User | None, *, or_decided: bool = False) -> Q:
    if user is None:
        return Q(pk__in=[])
    theirs = Q(held_by=user, held_until__gt=timezone.now()) | Q(assigned_to=user)
    return theirs | Q(verdict__analyst=user) if or_decided else theirs


def _matching(text: str) -> QuerySet[Alert, Any]:
    """The alerts with this number, or whose payment has this id, entity or last four digits."""
    types = current_organisation().all_entity_types
    payments = (
        Transaction.objects.filter(external_id=text)
        .values("pk")
        .union(
            *(payments_named(each, text).values("pk") for each in types),
            payments_with("card_last4", text).values("pk"),
            all=True,
        )
    )
    alerts = Alert.objects.filter(transaction__in=payments).values("pk")
    if number := re.fullmatch(r"#?([0-9]{1,15})", text):
        return alerts.union(Alert.objects.filter(pk=number[1]).values("pk"))
    return alerts


def _read_cursor(cursor: str, key: str) -> tuple[Any, int]:
    place, _, last_id = cursor.rpartition("_")
    try:
        if re.fullmatch(r"[0-9]{1,18}", last_id):
            if key.endswith("_at"):
                return datetime.fromisoformat(place).astimezone(
                    timezone.get_default_timezone()
                ), int(last_id)
            if key in ("-priority", "-score") and re.fullmatch(r"[-+.e0-9]{1,25}", place):
                return float(place), int(last_id)
            if re.fullmatch(r"[0-9]{1,18}", place):
                return int(place), int(last_id)
    except (ValueError, OverflowError):
        pass
    raise Unreadable("That is not a cursor from this list. Start from the top.")
