"""How a version's latest live payments differ from those that it was trained on."""

from dataclasses import dataclass

import numpy as np

from reviewqueue.registry.models import DailyTally, ModelVersion
from reviewqueue.registry.tallies import SCORE
from reviewqueue.registry.versions import reference_of
from reviewqueue.transactions.days import today
from scoring import drift, wording
from scoring.history import split_name
from scoring.intervals import wilson_interval

RECENT_DAYS, CHARTED_DAYS = 7, 90
# The alert rate has moved once it is surely this many times higher or lower than expected.
RATE_FACTOR = 1.5


@dataclass(frozen=True)
class Shift:
    title: str
    index: float
    has_moved: bool
    missing_before: float
    missing_now: float


@dataclass(frozen=True)
class Drift:
    days: list[DailyTally]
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
        return [self.score, *self.inputs] if self.score else []

    @property
    def moved(self) -> list[str]:
        names = [each.title for each in self.shifts if each.has_moved]
        return ["Alert rate", *names] if self.rate_has_moved else names


def drift_of(version: ModelVersion) -> Drift | None:
    """Over its latest seven days with live payments. None if it has had none."""
    # Or seven payments with a slip in their year would be the latest days for good.
    so_far = DailyTally.objects.filter(version=version, day__lte=today())
    days = list(so_far.order_by("-day")[:CHARTED_DAYS])
    if not (recent := days[:RECENT_DAYS]):
        return None
    shifts = {}
    for name, bins in reference_of(version).items():
        before, now = bins["counts"], np.sum([day.counts[name] for day in recent], axis=0).tolist()
        shifts[name] = Shift(
            wording.title(name),
            drift.stability_index(before, now),
            drift.has_moved(before, now),
            *(counts[-1] / sum(counts) for counts in (before, now)),
        )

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
