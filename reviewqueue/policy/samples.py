"""The payments that a threshold is chosen and judged on."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from math import floor

import numpy as np

from reviewqueue.errors import Conflict
from reviewqueue.evidence.completeness import from_microseconds
from reviewqueue.evidence.versions import Evidence
from scoring.arrays import FRAUD, Floats, Ints, Mask
from scoring.costs import Cost, CostCurve, Costs, cost_of
from scoring.cutoffs import Cutoff, Measure
from scoring.intervals import Estimate, proportion
from scoring.metrics import Curve

# On a handful of frauds the cheapest threshold often flags nothing, and then no more are found.
MIN_FRAUDS_FOR_ANOMALY = 20
VOLUME_ROWS = 500_000


@dataclass(frozen=True)
class Catch:
    """What a cutoff would have done on a sample, with its frauds' amounts."""

    false_alarms: int
    caught: Ints
    missed: Ints

    @property
    def alerts(self) -> int:
        return self.false_alarms + len(self.caught)

    @property
    def precision(self) -> Estimate:
        return proportion(len(self.caught), self.alerts)

    @property
    def recall(self) -> Estimate:
        return proportion(len(self.caught), len(self.caught) + len(self.missed))

    def cost(self, costs: Costs) -> Cost:
        caught, missed = costs.loss(self.caught), costs.loss(self.missed)
        return cost_of(costs, false_alarms=self.false_alarms, caught=caught, missed=missed)


@dataclass(frozen=True)
class Sample:
    """Fairly labelled payments."""

    scores: Floats
    amounts: Ints
    is_fraud: Mask
    _curves: dict[Measure, Curve] = field(default_factory=dict)

    @classmethod
    def of(cls, evidence: Evidence, rows: Mask) -> "Sample":
        at, facts = np.flatnonzero(rows), evidence.facts
        is_fraud = facts.knowledge.labels.take(at) == FRAUD
        return cls(evidence.scores.take(at), facts.columns.amounts.take(at), is_fraud)

    @property
    def payments(self) -> int:
        return len(self.scores)

    @cached_property
    def _fraud_rows(self) -> Ints:
        return np.flatnonzero(self.is_fraud)

    @property
    def frauds(self) -> int:
        return len(self._fraud_rows)

    def at(self, cutoff: Cutoff) -> Catch:
        amounts = self.amounts.take(self._fraud_rows)
        is_caught = cutoff.flags(self.scores.take(self._fraud_rows), amounts)
        if curve := self._curves.get(cutoff.measure):
            false_alarms = curve.at(cutoff.threshold).fp
        else:
            flagged = np.count_nonzero(cutoff.flags(self.scores, self.amounts))
            false_alarms = int(flagged - is_caught.sum())
        return Catch(false_alarms, amounts[is_caught], amounts[~is_caught])

    def curve(self, measure: Measure, costs: Costs) -> CostCurve:
        if measure not in self._curves:
            self._curves[measure] = Curve(measure.values(self.scores, self.amounts), self.is_fraud)
        return CostCurve(self._curves[measure], self.amounts, costs)

    def within(self, cutoff: Cutoff) -> "Sample":
        """Without the legitimate payments that it passes, which cost nothing."""
        kept = np.flatnonzero(self.is_fraud | cutoff.flags(self.scores, self.amounts))
        return Sample(self.scores[kept], self.amounts[kept], self.is_fraud[kept])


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


class Grounds:
    """All that a version's threshold rests on.

    The choice uses `chosen_on`, and never `held_out`, which is at least the version's test rows.
    Either is None unless it has both fraud and legitimate labels.
    """

    def __init__(self, evidence: Evidence, *, also_held_out: Mask | None = None) -> None:
        self.evidence, self.version, facts = evidence, evidence.version, evidence.facts
        self.scored_payments = int(np.count_nonzero(evidence.usable))
        if not self.scored_payments:
            raise Conflict(
                f"Version {self.version.name} has scored no payment that could be flagged."
            )
        self.latest = latest = np.flatnonzero(evidence.usable)[-VOLUME_ROWS:]
        self.volume = Volume(
            evidence.scores.take(latest),
            facts.columns.amounts.take(latest),
            len(latest),
            facts.payments_per_day,
        )
        fair = evidence.usable & facts.judges_thresholds
        is_held_out = evidence.test if also_held_out is None else evidence.test | also_held_out
        self.rows = {"chosen_on": fair & ~is_held_out, "held_out": fair & is_held_out}
        self.chosen_on = self._sample("chosen_on", MIN_FRAUDS_FOR_ANOMALY * self.version.is_anomaly)
        self.held_out = self._sample("held_out", 0)

    def span_of(self, name: str) -> tuple[datetime, datetime]:
        times = self.evidence.facts.columns.times[self.rows[name]]
        return from_microseconds(times.min()), from_microseconds(times.max())

    def _sample(self, name: str, fewest_frauds: int) -> Sample | None:
        sample = Sample.of(self.evidence, self.rows[name])
        return sample if max(fewest_frauds, 1) <= sample.frauds < sample.payments else None
