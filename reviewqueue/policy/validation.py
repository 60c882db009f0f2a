"""The recent payments that a threshold is chosen and judged on."""

from dataclasses import dataclass, field
from datetime import datetime
from math import floor

import numpy as np

from reviewqueue.analytics.payments import from_microseconds
from reviewqueue.analytics.versions import Evidence
from reviewqueue.errors import Conflict
from reviewqueue.policy.samples import Sample
from scoring.arrays import Floats, Mask, count_of
from scoring.decisions.actions import SAMPLED_SHARE
from scoring.decisions.cutoffs import Cutoff, Measure
from scoring.evaluation.metrics import Ranked

# On a handful of frauds the cheapest threshold often flags nothing, and then no more are found.
FEWEST_FRAUDS_UNPROVEN = 20


@dataclass(frozen=True)
class Volume:
    """The latest scored payments, labelled or not, by which alerts a day are foreseen."""

    scores: Floats
    amounts: Floats
    counts: Floats
    payments: int
    payments_per_day: float
    _ranked: dict[Measure, Ranked] = field(default_factory=dict)

    def ranked(self, measure: Measure) -> Ranked:
        if measure not in self._ranked:
            self._ranked[measure] = Ranked(measure.values(self.scores, self.amounts), self.counts)
        return self._ranked[measure]

    def flagged(self, cutoff: Cutoff) -> int:
        """With the declined."""
        if not cutoff.declining and (ranked := self._ranked.get(cutoff.measure)):
            return count_of(ranked.reaching(np.array([cutoff.threshold])))
        return count_of(self.counts, cutoff.flags(self.scores, self.amounts))

    def declined(self, cutoff: Cutoff) -> float:
        """Without those that would be reviewed instead."""
        if not cutoff.declining:
            return 0
        return (1 - SAMPLED_SHARE) * count_of(
            self.counts, cutoff.declines(self.scores, self.amounts)
        )

    def alerts(self, cutoff: Cutoff) -> float:
        """Those left for analysts."""
        return self.flagged(cutoff) - self.declined(cutoff)

    def share_flagged(self, cutoff: Cutoff) -> float:
        return self.flagged(cutoff) / self.payments

    def alerts_per_day(self, cutoff: Cutoff) -> float:
        return self.alerts(cutoff) / self.payments * self.payments_per_day

    def declines_per_day(self, cutoff: Cutoff) -> float:
        return self.declined(cutoff) / self.payments * self.payments_per_day

    def most_within(self, daily_capacity: int) -> int:
        return floor(daily_capacity * self.payments / self.payments_per_day)

    def within(self, cutoff: Cutoff) -> "Volume":
        """The same for any cutoff that flags no more than this one, and quicker."""
        kept = np.flatnonzero(cutoff.flags(self.scores, self.amounts))
        scores, amounts, counts = (each[kept] for each in (self.scores, self.amounts, self.counts))
        return Volume(scores, amounts, counts, self.payments, self.payments_per_day)


class ValidationSet:
    """All that a version's threshold rests on.

    The choice uses `chosen_on`, and never `held_out`: the imported history among the version's test
    payments. Live ones always count, so that yesterday's verdicts do. Either is None unless it has
    both fraud and legitimate payments.
    """

    def __init__(self, evidence: Evidence, *, also_held_out: Mask | None = None) -> None:
        self.evidence, self.version, payments = evidence, evidence.version, evidence.payments
        self.scored_payments = payments.count(evidence.usable)
        if not self.scored_payments:
            raise Conflict(
                f"Version {self.version.name} has scored no payment that could be flagged."
            )
        self.latest = np.flatnonzero(evidence.latest)
        scores, amounts, counts = (
            each[self.latest] for each in (payments.scores, payments.amounts, payments.counts)
        )
        a_day = evidence.knowledge.payments_per_day
        self.volume = Volume(scores, amounts, counts, count_of(counts), a_day)
        self.recent, is_held_out = evidence.recent, evidence.test & payments.is_history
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
        times = self.evidence.payments.times[sample.rows]
        return from_microseconds(times.min()), from_microseconds(times.max())


def _if_mixed(sample: Sample, fewest_frauds: int) -> Sample | None:
    return sample if fewest_frauds <= sample.frauds < sample.payments else None
