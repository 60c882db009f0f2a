"""Numbers that rise only because time passes: ages, running totals, dates and counters."""

import re

import numpy as np

from scoring.arrays import Floats, Ints

NOBODY = -1
# Names arrive folded to lower case, so `accountAgeDays` has no word boundary left to go by.
_AGE = re.compile(
    r"(^|[\W_]|account|customer|user|card|email|device)age($|[\W_]|in|day|month|year)|tenure"
    r"|since[\W_]?(sign|regist|creat|join|open|first)|days[\W_]?(old|known)|lifetime|cumulative"
    r"|to[\W_]?date|so[\W_]?far"
)
MIN_RISES = 30
# Of the times that someone comes back, the share in which it may fall, as after a reset.
MOST_FALLS = 0.05
SLICES, MIN_SLICE = 6, 50


def rises_with_time(name: str, values: Floats, people: Ints) -> bool:
    """Given values (n,) in time order, and a code for who paid each or `NOBODY`.

    >>> rises_with_time("orders", np.arange(100.0) // 10, np.arange(100) % 10)
    True
    >>> rises_with_time("items", np.arange(100.0) % 7, np.arange(100) % 10)
    False
    """
    values, people = values[~np.isnan(values)], people[~np.isnan(values)]
    order = np.argsort(people, kind="stable")
    is_return = (np.diff(people[order]) == 0) & (people[order][1:] != NOBODY)
    steps = np.diff(values[order])[is_return]
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if rises >= max(MIN_RISES, 4 * falls) and falls <= MOST_FALLS * len(steps):
        return True
    return is_named_as_an_age(name) or _climbs_steadily(values)


def is_named_as_an_age(name: str) -> bool:
    return bool(_AGE.search(name.casefold()))


def follows_the_calendar(values: Floats) -> bool:
    """Whether values (n,) in time order come in long runs, as weekdays and months do.

    >>> follows_the_calendar(np.arange(700.0) // 50 % 7), follows_the_calendar(np.arange(700.0) % 7)
    (True, False)
    """
    present = values[~np.isnan(values)]
    counts = np.unique(present, return_counts=True)[1]
    changes_by_chance = len(present) - (counts**2).sum() / max(len(present), 1)
    is_few = np.count_nonzero(np.diff(present)) < changes_by_chance / 5
    return bool(len(counts) > 1 and changes_by_chance >= MIN_SLICE and is_few)


def _climbs_steadily(values: Floats) -> bool:
    """At every step, which noise does once in 720 times and a sudden change seldom."""
    if len(values) < SLICES * MIN_SLICE:
        return False
    steps = np.diff([each.mean() for each in np.array_split(values, SLICES)])
    return bool((steps > 0).all() and steps.max() < steps.sum() / 2)
