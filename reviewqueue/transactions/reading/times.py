"""Reading times. A spelling that could mean two days is refused, never guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

from reviewqueue.transactions.reading.table import BadValue, quote

RELATIVE_START = datetime(2013, 9, 1, tzinfo=UTC)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(2100, 1, 1, tzinfo=UTC)

# Only up to 2033, so that 2026030112 is not taken for one.
_EPOCH_SECONDS = re.compile(r"[1-9][0-9]{8}(\.[0-9]+)?|1[0-9]{9}(\.[0-9]+)?")
_EPOCH_MILLISECONDS = re.compile(r"1[0-9]{12}")
_DAY_OR_MONTH_FIRST = re.compile(r"[0-9]{1,2}([/-])[0-9]{1,2}\1[0-9]{2,4}\b")
# `fromisoformat` alone would take 12.30 for 12:00:00.3.
_ISO = re.compile(
    r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}"
    r"([T ][0-9]{2}(:?[0-9]{2}(:?[0-9]{2}([.,][0-9]+)?)?)? ?([-+][0-9:]{2,5})?)?"
)
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S%z", " %I:%M %p", " %I:%M:%S %p")


class TimeReader:
    """Reads the times of one column. Those with no zone are in `zone`."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._formats = [date + clock for date in _DATES for clock in _CLOCKS]

    def __call__(self, text: str) -> datetime:
        if _EPOCH_SECONDS.fullmatch(text):
            moment = _after(EPOCH, Decimal(text))
        elif _EPOCH_MILLISECONDS.fullmatch(text):
            moment = _after(EPOCH, Decimal(text) / 1000)
        else:
            moment = self._written(text)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self._zone)
        if not EPOCH <= moment < END_OF_TIME:
            raise BadValue(f"{quote(text)} is not between 1970 and 2099.", "out_of_range")
        return moment

    def _written(self, text: str) -> datetime:
        spelled = re.sub(r" ?(UTC|GMT|Z)$", "+00:00", text.upper())
        if _ISO.fullmatch(spelled):
            with suppress(ValueError):
                return datetime.fromisoformat(spelled)
        if _DAY_OR_MONTH_FIRST.match(text):
            raise BadValue(
                f"Dates written like {quote(text)} may put the day or the month first. "
                "Write them as 2026-03-01 12:00:00.",
                "ambiguous",
            )
        spelled = " ".join(spelled.replace(",", " ").split())
        # Trying formats is slow, and every one of them has a year in it.
        if re.search(r"[0-9]{4}", spelled):
            for position, pattern in enumerate(self._formats):
                with suppress(ValueError):
                    moment = datetime.strptime(spelled, pattern)  # noqa: DTZ007
                    self._formats.insert(0, self._formats.pop(position))
                    return moment
        raise BadValue(f"{quote(text)} is not a time such as 2026-03-01T12:00:00Z.")


def read_relative_time(text: str) -> datetime:
    """Read seconds since a file's first row."""
    with suppress(ArithmeticError):
        seconds = Decimal(text.replace(",", "."))
        if 0 <= seconds < 10**9:
            return _after(RELATIVE_START, seconds)
    raise BadValue(f"{quote(text)} is not a number of seconds since the first row.")


def _after(start: datetime, seconds: Decimal) -> datetime:
    return start + timedelta(microseconds=int(seconds * 1_000_000))
