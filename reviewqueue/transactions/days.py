"""The team's days. Whatever counts or filters by day cuts at midnight in the team's zone."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from django.utils import timezone

from reviewqueue.events.log import TEAM
from reviewqueue.events.models import Event
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Ints

FIRST_DAY = date(1970, 1, 1)
_A_DAY = 86_400


def team_zone() -> ZoneInfo:
    return ZoneInfo(current_organisation().time_zone)


def team_zone_at(moment: datetime) -> ZoneInfo:
    """By the audit log, which has every change of it."""
    changes = Event.objects.filter(subject=TEAM, snapshot__has_key="time_zone")
    if not changes.filter(created_at__gt=moment).exists():
        return team_zone()
    last = changes.filter(created_at__lte=moment).order_by("pk").last()
    return ZoneInfo(last.snapshot["time_zone"] if last else "UTC")


def today() -> date:
    return day_of(timezone.now(), team_zone())


def day_of(moment: datetime, zone: ZoneInfo) -> date:
    return moment.astimezone(zone).date()


def start_of(day: date, zone: ZoneInfo) -> datetime:
    # The calendar's very first and last days have no UTC time in some zones.
    return datetime.combine(min(max(day, date(2, 1, 1)), date(9998, 1, 1)), time.min, zone)


def end_of(day: date, zone: ZoneInfo) -> datetime:
    """The start of the next, which is not always 24 hours on."""
    return start_of(day, zone) + timedelta(days=1)


def month_after(day: date) -> date:
    """Its first day."""
    return (day.replace(day=28) + timedelta(4)).replace(day=1)


def month_before(day: date) -> date:
    return (day.replace(day=1) - timedelta(1)).replace(day=1)


def day_numbers(seconds: Ints, zone: ZoneInfo) -> Ints:
    """For Unix times, their days in the zone, counted from `FIRST_DAY`."""
    # No zone is more than a day from UTC, so only these days' midnights are needed.
    days = np.unique(np.unique(seconds // _A_DAY)[:, None] + (-1, 0, 1))
    starts = [start_of(FIRST_DAY + timedelta(day), zone).timestamp() for day in days.tolist()]
    numbers: Ints = np.maximum(days[np.searchsorted(starts, seconds, side="right") - 1], 0)
    return numbers
