"""Telling a spike in an hourly count from a busy hour."""

from collections.abc import Mapping

from scipy.special import gammainc

DAYS_REMEMBERED = 14
# A spike is this many times the usual, and would come by luck in so few hours.
LEAST_MULTIPLE, BY_LUCK = 3, 1e-3


def usual_count(counts: Mapping[int, int], hour: int, days: int) -> float:
    """Around this time of day, over so many days before. `counts` is by hour, and 0 if missing."""
    near = [hour - 24 * day + shift for day in range(1, days + 1) for shift in (-1, 0, 1)]
    # One more, so that an hour that has always been quiet is not taken to be certainly so.
    return (sum(counts.get(each, 0) for each in near) + 1) / max(len(near), 3)


def is_spike(count: int, usual: float) -> bool:
    """Against a Poisson count with the usual mean.

    >>> is_spike(5, usual=0.1), is_spike(5, usual=1.5), is_spike(250, usual=100)
    (True, False, False)
    """
    return count >= LEAST_MULTIPLE * usual and bool(gammainc(count, usual) < BY_LUCK)
