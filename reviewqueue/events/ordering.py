"""Events and messages in commit order, so that a reader who follows their places misses none."""

from typing import TypeVar

from django.db import connection, transaction
from django.db.models import F, Max, Min, QuerySet

from reviewqueue.database.locks import Lock, lock
from reviewqueue.events.models import Event, Message

Row = TypeVar("Row", Event, Message)


def feed(model: type[Row], *, after: int, up_to: int) -> QuerySet[Row]:
    """The rows between two places, in order. `last_place` says how far there are any."""
    column = place_column()
    return model.objects.filter(**{f"{column}__gt": after, f"{column}__lte": up_to}).order_by(
        column
    )


def written_after(model: type[Row], place: int) -> QuerySet[Row]:
    """For measuring a backlog. Unlike `last_place` it writes nothing, but it may miss a few."""
    if connection.vendor == "sqlite":
        return model.objects.filter(pk__gt=place)
    read = model.objects.filter(position__lte=place).order_by("-position")
    later = model.objects.filter(pk__gt=read.values_list("pk", flat=True).first() or 0)
    return later.exclude(position__lte=place)


def last_place(model: type[Row]) -> int:
    if connection.vendor == "postgresql":
        _place_new_rows(model)
    last: int | None = model.objects.aggregate(last=Max(place_column()))["last"]
    return last or 0


def place_of(row: Event | Message) -> int:
    return int(getattr(row, place_column()))


def place_column() -> str:
    # On SQLite one transaction writes at a time, so ids are in commit order already.
    return "pk" if connection.vendor == "sqlite" else "position"


def _place_new_rows(model: type[Row]) -> None:
    """Readers do this. Were writers to queue for a place instead, they could deadlock."""
    unplaced = model.objects.filter(position=None)
    if not unplaced.exists():
        return
    with transaction.atomic():
        lock(Lock.FEED)
        # Adding nothing keeps the planner from walking every id in search of an unplaced one.
        if (first := unplaced.aggregate(first=Min(F("pk") + 0))["first"]) is not None:
            last = model.objects.aggregate(last=Max("position"))["last"] or 0
            unplaced.filter(pk__gte=first).update(position=F("pk") + max(last + 1 - first, 0))
