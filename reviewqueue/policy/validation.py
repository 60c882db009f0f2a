"""The recent payments that a threshold is chosen and judged on."""

from dataclasses import dataclass, field
from datetime import datetime
from math import floor

import numpy as np
from django.utils import timezone

from reviewqueue.analytics.evidence.columns import MICROSECONDS_A_DAY
from reviewqueue.analytics.evidence.completeness import from_microseconds, to_microseconds
from reviewqueue.analytics.evidence.snapshot import RECENT_DAYS
from reviewqueue.analytics.evidence.versions import Evidence
from reviewqueue.errors import Conflict
from reviewqueue.policy.samples import Sample
from scoring.arrays import FRAUD, Floats, Ints, Mask
from scoring.decisions.cutoffs import Cutoff, Measure

# On a handful of frauds the cheapest threshold often flags nothing, and then no more are found.
FEWEST_FRAUDS_UNPROVEN = 20
# The days that count, and how many frauds or payments are reached back for if those hold fewer.
EVIDENCE_DAYS, ENOUGH_FRAUDS, ENOUGH_VOLUME = 90, 200, 5_000
VOLUME_ROWS = 500_000


@dataclass(frozen=True)
class Volume:
    """The latest scored payments, labelled or not, by which alerts a day are foreseen."""

    scores: Floats
    amounts: Ints
    payments: int
    payments_per_day: float
    _sorted: dict[Measure, Floats] = field(default_factory=dict)

    def ascending(self, measure: Measure) -> Floats:
        if measure not in self._sorted:
            self._sorted[measure] = np.sort(measure.values(self.scores, self.amounts))
        return self._sorted[measure]

    def flagged(self, cutoff: Cutoff) -> int:
        if (values := self._sorted.get(cutoff.measure)) is not None:
            return len(values) - int(np.searchsorted(values, cutoff.threshold))
        return int(np.count_nonzero(cutoff.flags(self.scores, self.amounts)))

    def share_flagged(self, cutoff: Cutoff) -> float:
        return self.flagged(cutoff) / self.payments

    def alerts_per_day(self, cutoff: Cutoff) -> float:
        return self.share_flagged(cutoff) * self.payments_per_day

    def most_within(self, daily_capacity: int) -> int:
        return floor(daily_capacity * self.payments / self.payments_per_day)

    def within(self, cutoff: Cutoff) -> "Volume":
        """The same for any cutoff that flags no more than this one, and quicker."""
        kept = np.flatnonzero(cutoff.flags(self.scores, self.amounts))
        return Volume(self.scores[kept], self.amounts[kept], self.payments, self.payments_per_day)


class ValidationSet:
    """All that a version's threshold rests on.

    The choice uses `chosen_on`, and never `held_out`: the imported history among the version's test
    payments. Live ones always count, so that yesterday's verdicts do. Either is None unless it has
    both fraud and legitimate payments.
    """

    def __init__(self, evidence: Evidence, *, also_held_out: Mask | None = None) -> None:
        self.evidence, self.version, snapshot = evidence, evidence.version, evidence.snapshot
        columns, usable = snapshot.columns, evidence.usable
        self.scored_payments = int(np.count_nonzero(usable))
        if not self.scored_payments:
            raise Conflict(
                f"Version {self.version.name} has scored no payment that could be flagged."
            )
        latest = usable & _recent(columns.times, usable, RECENT_DAYS, usable, ENOUGH_VOLUME)
        self.latest = np.flatnonzero(latest)[-VOLUME_ROWS:]
        self.volume = Volume(
            evidence.scores.take(self.latest),
            columns.amounts.take(self.latest),
            len(self.latest),
            snapshot.payments_per_day,
        )
        frauds = usable & (columns.labels == FRAUD)
        self.recent = usable & _recent(columns.times, frauds, EVIDENCE_DAYS, frauds, ENOUGH_FRAUDS)
        is_held_out = evidence.test & columns.is_history
        if also_held_out is not None:
            is_held_out |= also_held_out
        self.samples = {
            "chosen_on": Sample.of(evidence, self.recent & ~is_held_out, with_backlog=True),
            "held_out": Sample.of(evidence, self.recent & is_held_out),
        }
        chosen_on, held_out = self.samples.values()
        is_unproven = self.version.is_anomaly or chosen_on.for_recall is None
        self.chosen_on = _if_mixed(chosen_on, FEWEST_FRAUDS_UNPROVEN if is_unproven else 1)
        self.held_out = _if_mixed(held_out, 1)

    def span_of(self, sample: Sample) -> tuple[datetime, datetime]:
        times = self.evidence.snapshot.columns.times.take(sample.rows)
        return from_microseconds(times.min()), from_microseconds(times.max())


def _recent(times: Ints, ending: Mask, days: int, counted: Mask, enough: int) -> Mask:
    """From so many days before the last of `ending`, or from far enough back to count enough."""
    theirs = times[counted]
    if len(theirs) <= enough:
        return np.ones(len(times), bool)
    end = min(int(times[ending].max()), to_microseconds(timezone.now()))
    start = min(end - days * MICROSECONDS_A_DAY, np.partition(theirs, -enough)[-enough])
    recent: Mask = times >= start
    return recent


def _if_mixed(sample: Sample, fewest_frauds: int) -> Sample | None:
    return sample if fewest_frauds <= sample.frauds < sample.payments else None
