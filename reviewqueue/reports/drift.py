"""How a version's latest live payments differ from those that it was trained on."""

from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Max, Sum

from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.columns import input_title
from reviewqueue.registry.models import DailyTally, ModelVersion
from reviewqueue.registry.tallies import SCORE
from reviewqueue.registry.versions import reference_of
from reviewqueue.transactions.days import today
from scoring.evaluation import drift
from scoring.evaluation.intervals import wilson_interval
from scoring.features.ageing import is_named_as_an_age
from scoring.features.history import split_name

RECENT_DAYS, CHARTED_DAYS = 7, 90
# The alert rate has moved once it is surely this many times higher or lower than expected.
RATE_FACTOR = 1.5


class Day(NamedTuple):
    day: date
    payments: int
    alerts: int
    expected_alerts: float


@dataclass(frozen=True)
class Shift:
    title: str
    index: float
    has_moved: bool
    # It has shifted, but only as time alone would shift it.
    has_aged: bool
    missing_before: float
    missing_now: float


@dataclass(frozen=True)
class Drift:
    days: list[Day]
    payments: int
    alerts: int
    expected_alerts: float
    score: Shift | None
    # Those that moved come first, and among them the payment's own before its history.
    inputs: list[Shift]

    @property
    def is_judged(self) -> bool:
        return self.payments >= drift.MIN_PAYMENTS

    @property
    def rate_has_moved(self) -> bool:
        low, high = (end * self.payments for end in wilson_interval(self.alerts, self.payments))
        expected = self.expected_alerts
        is_off = low > expected * RATE_FACTOR or high < expected / RATE_FACTOR
        return self.is_judged and self.alerts != round(expected) and is_off

    @property
    def shifts(self) -> list[Shift]:
        return [self.score, *self.inputs] if self.score else self.inputs

    @property
    def steady(self) -> list[Shift]:
        return [each for each in self.inputs if not (each.has_moved or each.has_aged)]

    @property
    def notable(self) -> list[Shift]:
        steady = self.steady
        return [each for each in self.shifts if each not in steady]

    @property
    def moved(self) -> list[str]:
        names = [each.title for each in self.shifts if each.has_moved]
        return ["Alert rate", *names] if self.rate_has_moved else names


def drift_of(version: ModelVersion) -> Drift | None:
    """Over the seven days with live payments up to its latest. None if it has had none.

    Versions may change daily, so those days count whichever version scored them.
    """
    # Or seven payments with the wrong year would be the latest days for good.
    so_far, policy = DailyTally.objects.filter(day__lte=today()), active_policy()
    if not (policy and policy.version == version):
        last = so_far.filter(version=version).aggregate(last=Max("day"))["last"]
        so_far = so_far.filter(day__lte=last) if last else so_far.none()
    by_day = (
        so_far.values_list("day")
        .annotate(*(Sum(each) for each in Day._fields[1:]))
        .order_by("-day")
    )
    days = list(map(Day._make, by_day[:CHARTED_DAYS]))
    if not (recent := days[:RECENT_DAYS]):
        return None
    tallies, shifts = list(so_far.filter(day__gte=recent[-1].day)), {}
    own = [each for each in tallies if each.version_id == version.pk]
    for name, bins in reference_of(version).items():
        # Bins with no key are this version's alone.
        key, theirs = bins.get("key", name), tallies if "key" in bins else own
        counts = [each.counts[key] for each in theirs if key in each.counts]
        # Fewer can show no shift, and would pass for steady.
        if sum(map(sum, counts)) >= drift.MIN_PAYMENTS:
            shifts[name] = _shift(name, bins, np.sum(counts, axis=0).tolist())

    def cause_first(name: str) -> tuple[bool, bool, float]:
        return not shifts[name].has_moved, split_name(name) is not None, -shifts[name].index

    return Drift(
        days=days[::-1],
        payments=sum(day.payments for day in recent),
        alerts=sum(day.alerts for day in recent),
        expected_alerts=sum(day.expected_alerts for day in recent),
        score=shifts.pop(SCORE, None),
        inputs=[shifts[name] for name in sorted(shifts, key=cause_first)],
    )


def _shift(name: str, bins: dict[str, Any], now: list[int]) -> Shift:
    before = bins["counts"]
    has_shifted = drift.has_moved(before, now)
    # A reference from an earlier release does not say, so its name has to.
    ages = bins["ages"] if "ages" in bins else is_named_as_an_age(name)
    has_jumped = bins.get("has_ceiling") and drift.has_jumped(before, now)
    has_aged = has_shifted and ages and not (has_jumped or drift.has_fallen(before, now))
    return Shift(
        input_title(name),
        drift.stability_index(before, now),
        has_shifted and not has_aged,
        has_aged,
        *(counts[-1] / sum(counts) for counts in (before, now)),
    )
