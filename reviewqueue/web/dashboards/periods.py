"""The days that a dashboard is about."""

from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.utils.dateformat import format as formatted

from reviewqueue.transactions.days import end_of, month_after, month_before, start_of
from reviewqueue.web.parts.formats import day

PERIODS = {"7d": "7 days", "28d": "28 days", "month": "Last month", "all": "All"}
USUAL = "28d"


class Days(NamedTuple):
    """Both are included. None is no limit."""

    first: date | None = None
    last: date | None = None

    @classmethod
    def named(cls, period: str, today: date) -> "Days":
        if period == "month":
            return cls.month_of(month_before(today))
        return cls() if period == "all" else cls(today - timedelta(int(period[:-1]) - 1), today)

    @classmethod
    def month_of(cls, within: date) -> "Days":
        return cls(within.replace(day=1), month_after(within) - timedelta(1))

    def start(self, zone: ZoneInfo) -> datetime | None:
        return start_of(self.first, zone) if self.first else None

    def end(self, zone: ZoneInfo) -> datetime | None:
        return end_of(self.last, zone) if self.last else None

    @property
    def before(self) -> "Days":
        """As many days, or the month before a month."""
        if not (
            self.first
            and self.last
            and date(1970, 1, 1) < self.first <= self.last < date(3000, 1, 1)
        ):
            return Days()
        if self == Days.month_of(self.first):
            return Days.month_of(month_before(self.first))
        return Days(self.first - (self.last - self.first) - timedelta(1), self.first - timedelta(1))

    def __str__(self) -> str:
        first, last = (day(each) for each in self)
        if self.first and self.last and self.first != self.last:
            is_same_year = self.first.year == self.last.year
            return f"{formatted(self.first, 'j M') if is_same_year else first} to {last}"
        if first and last:
            return first
        return f"Since {first}" if first else f"Up to {last}" if last else "All days"
