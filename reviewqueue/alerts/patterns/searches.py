"""Which days are to be searched. Payments set this off, not the clock."""

from collections.abc import Collection
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet

from reviewqueue.alerts.patterns.models import Pattern, Search, SearchStatus
from reviewqueue.alerts.patterns.samples import payments_between
from reviewqueue.database.selects import built_once
from reviewqueue.transactions.days import end_of, start_of, team_zone, today
from scoring.decisions.patterns.sample import WEEK, WEEKS
from scoring.decisions.patterns.search import MIN_DAYS, MIN_PAYMENTS

MOST_TRIED = 60


class DueSearch(NamedTuple):
    """The waiting days of one week, and the time of their last payment."""

    days: list[date]
    until: datetime


def note_days(days: Collection[date]) -> bool:
    """Whether any of these days of live payments is new. Call as they are decided."""
    new = [each for each in days if not _search_on(str(each)).rows()]
    # A date in the future is an error, and must not use up that day's search.
    if new := [each for each in new if each <= today()]:
        Search.objects.bulk_create((Search(day=each) for each in new), ignore_conflicts=True)
    return bool(new)


def waiting_searches() -> QuerySet[Search]:
    return Search.objects.filter(status=SearchStatus.WAITING)


def latest_search() -> Search | None:
    return Search.objects.filter(status=SearchStatus.DONE).order_by("-day").first()


def failed_search() -> Search | None:
    """The latest to fail, unless a later one has worked."""
    tried = Search.objects.filter(status__in=(SearchStatus.DONE, SearchStatus.FAILED))
    last = tried.order_by("-day").first()
    return last if last and last.status == SearchStatus.FAILED else None


def due_among(days: Collection[date]) -> DueSearch | None:
    """From the latest with enough payments behind it. None from before the last search."""
    latest, zone = latest_search(), team_zone()
    for day in sorted(days, reverse=True)[:MOST_TRIED]:
        if latest and day <= latest.day:
            break
        ends = (each - timedelta.resolution for each in (start_of(day, zone), end_of(day, zone)))
        live = payments_between(*ends).filter(decision__isnull=False).order_by("-occurred_at")
        until = live.values_list("occurred_at", flat=True).first()
        if until and _has_enough(until):
            return DueSearch([each for each in days if 0 <= (day - each).days < WEEK], until)
    return None


def forget_days(days: Collection[date]) -> None:
    """Payments of theirs are being withdrawn, so each is searched again when it next has one."""
    Search.objects.filter(day__in=days).delete()
    Pattern.objects.filter(counted_on__in=days).update(is_current=False)


def erase_patterns(before: date) -> None:
    """They quote values of payments that have been erased."""
    Pattern.objects.filter(counted_on__lt=before).update(
        conditions=[], payment_ids=[], is_current=False
    )


def _has_enough(until: datetime) -> bool:
    start, old, week = (until - timedelta(each) for each in (WEEK * WEEKS, MIN_DAYS, WEEK))
    return payments_between(start, old).exists() and all(
        payments_between(*ends)[:MIN_PAYMENTS].count() == MIN_PAYMENTS
        for ends in ((start, week), (week, until))
    )


@built_once
def _search_on(day: str) -> QuerySet[Search, Any]:
    return Search.objects.filter(day=day).values_list("pk")
