"""Numbers that rise only because time passes: ages, running totals, dates and counters."""

import re

import numpy as np

from scoring.arrays import Floats, Ints

NOBODY = -1
# Names arrive folded to lower case, so `accountAgeDays` has no word boundary left to go by.
_AGE = re.compile(
    r"(^|[\W_]|account|customer|user|card|email|device)age($|[\W_]|in|day|month|year)|tenure"
    r"|since[\W_]?(sign|regist|creat|join|open|first)|days[\W_]?old|lifetime|cumulative"
    r"|to[\W_]?date|so[\W_]?far"
)
MIN_RETURNS = 30
# Of the times that someone comes back, the share in which it may fall, and must rise.
MOST_FALLS, LEAST_RISES = 0.05, 0.2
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
    if len(steps) >= MIN_RETURNS and (steps < 0).mean() <= MOST_FALLS:
        rises = (steps > 0).mean()
        if rises >= LEAST_RISES and rises > 4 * (steps < 0).mean():
            return True
    return bool(_AGE.search(name.casefold())) or _climbs_steadily(values)


def _climbs_steadily(values: Floats) -> bool:
    """At every step, which noise does once in 720 times and a sudden change seldom."""
    if len(values) < SLICES * MIN_SLICE:
        return False
    steps = np.diff([each.mean() for each in np.array_split(values, SLICES)])
    return bool((steps > 0).all() and steps.max() < steps.sum() / 2)
