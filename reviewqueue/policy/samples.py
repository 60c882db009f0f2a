"""Scored payments with what is known of them, and what a cutoff would have done there."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reviewqueue.analytics.evidence.maturity import Maturity
from reviewqueue.analytics.evidence.versions import Evidence
from scoring.arrays import FRAUD, Floats, Ints, Mask
from scoring.decisions.costs import Cost, CostCurve, Costs, cost_of
from scoring.decisions.cutoffs import Cutoff, Measure
from scoring.evaluation.estimates import MOST_UNSUPPORTED
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.metrics import Curve
from scoring.evaluation.projection import (
    FraudRows,
    given_silence,
    precision_of,
    recall_of,
    reported_by_band,
)

# With less of the fraud reported, one chargeback would stand for over twenty.
LEAST_REPORTED = 0.05
NEEDS_CHARGEBACKS = "It needs chargebacks for these days. Verdicts cannot show what was missed."


@dataclass(frozen=True)
class CutoffResult:
    """What a cutoff would have done on a sample."""

    alerts: int
    caught: FraudRows
    missed: FraudRows
    precision: Estimate
    recall: Estimate

    def cost(self, costs: Costs) -> Cost:
        caught, missed = (
            costs.loss(each.amounts) * each.weights for each in (self.caught, self.missed)
        )
        false_alarms = max(self.alerts - self.caught.total, 0)
        return cost_of(
            costs, alerts=self.alerts, false_alarms=false_alarms, caught=caught, missed=missed
        )


@dataclass(frozen=True)
class Sample:
    """Payments (n,), by their `rows` in the evidence. `weights` is as in `FraudRows`, or 0."""

    rows: Ints
    scores: Floats
    amounts: Ints
    is_fraud: Mask
    weights: Floats
    # Those whose day says what was missed: by its labels, or by enough chargebacks.
    shows_missed: Mask
    # Of the fraud on unreviewed payments, the share that has been reported, where that is used.
    reported_share: float = 1.0
    # How many more frauds one chargeback could stand for. A fraud that is missed may be a new one,
    # which only the last week has, and of which hardly any is reported.
    most_to_come: float = 0.0
    most_missed_to_come: float = 0.0
    _curves: dict[Measure, Curve] = field(default_factory=dict)

    @classmethod
    def of(cls, evidence: Evidence, within: Mask, *, with_backlog: bool = False) -> "Sample":
        """Alerts that still wait count by their probability only `with_backlog`."""
        snapshot, rows = evidence.snapshot, np.flatnonzero(within)
        known, periods = snapshot.maturity(rows), snapshot.columns.periods.take(rows)
        scores, is_fraud = evidence.scores.take(rows), snapshot.columns.labels.take(rows) == FRAUD
        is_reviewed, weights = snapshot.record.has_verdict.take(rows), is_fraud.astype(np.float64)

        kept = known.is_labelled | known.is_awaited
        if with_backlog and evidence.version.is_calibrated:
            # Never more than the model says, and less if its reviewed alerts fell short of that.
            borne_out = (is_fraud[is_reviewed].sum() + 1) / (scores[is_reviewed].sum() + 1)
            weights[known.is_held] = scores[known.is_held] * min(borne_out, 1)
            kept |= known.is_held & _on_days_with(is_reviewed | is_fraud, periods)
            kept &= ~_on_days_with(known.is_held & ~kept, periods)
        else:
            kept &= ~_on_days_with_a_backlog(
                known, snapshot.columns.by_threshold.take(rows), periods
            )

        awaited, amounts = known.is_awaited & kept, snapshot.columns.amounts.take(rows)
        sample = cls(rows, scores, amounts, is_fraud, weights, np.ones(len(rows), bool))
        if not awaited.any():
            return sample.where(kept)
        if (share := float(known.reported[awaited].mean())) < LEAST_REPORTED:
            sample = replace(sample, shows_missed=~_on_days_with(awaited, periods))
            return sample.where(kept & (sample.shows_missed | _on_days_with(is_reviewed, periods)))

        shares = np.maximum(
            reported_by_band(scores, known.reported, awaited)[awaited], LEAST_REPORTED
        )
        weights[awaited] /= shares
        if snapshot.attack_risks is not None:
            risks = snapshot.attack_risks.take(rows) * awaited
            for risk in np.unique(risks[risks > 0]):
                at = np.flatnonzero(risks == risk)
                by_checks = np.where(is_fraud[at], 1, given_silence(risks[at], known.reported[at]))
                # Either may see little of an attack: chargebacks at first, and checks later on.
                if by_checks.sum() > weights[at].sum():
                    weights[at] = by_checks
        days = snapshot.days.take(rows)
        in_last_week = known.reported[awaited & (days > days[awaited].max() - 7)].mean()
        return replace(
            sample,
            reported_share=share,
            most_to_come=float(1 / shares.min() - 1),
            most_missed_to_come=float(1 / max(min(in_last_week, shares.min()), LEAST_REPORTED) - 1),
        ).where(kept)

    def where(self, kept: Mask) -> "Sample":
        arrays = {name: getattr(self, name)[kept] for name in _ARRAYS}
        return replace(self, **arrays, _curves={})

    def scored_by(self, evidence: Evidence) -> "Sample":
        return replace(self, scores=evidence.scores.take(self.rows), _curves={})

    @property
    def payments(self) -> int:
        return len(self.scores)

    @cached_property
    def frauds(self) -> int:
        """The known ones."""
        return int(np.count_nonzero(self.is_fraud))

    @cached_property
    def sees_all(self) -> bool:
        """If not, missed fraud is only what is known, and so is a floor."""
        return bool(self.shows_missed.all())

    @cached_property
    def for_recall(self) -> "Sample | None":
        part = self if self.sees_all else self.where(self.shows_missed)
        return part if part.frauds else None

    @cached_property
    def _fraud_rows(self) -> Ints:
        return np.flatnonzero(self.weights)

    def at(self, cutoff: Cutoff) -> CutoffResult:
        rows, most_to_come = self._fraud_rows, self.most_to_come
        frauds = FraudRows(self.amounts[rows], self.weights[rows], self.is_fraud[rows])
        is_caught = cutoff.flags(self.scores[rows], frauds.amounts)
        if curve := self._curves.get(cutoff.measure):
            alerts = int(curve.alerts(np.array([cutoff.threshold]))[0])
        else:
            alerts = int(np.count_nonzero(cutoff.flags(self.scores, self.amounts)))

        recall, is_shown = Estimate(missing=NEEDS_CHARGEBACKS), self.shows_missed[rows]
        if (is_shown & frauds.is_known).any() or self.sees_all:
            found, lost = (frauds.where(is_shown & side) for side in (is_caught, ~is_caught))
            recall = recall_of(found, lost, most_to_come, self.most_missed_to_come)
            recall = replace(recall, is_partial=not self.sees_all)
        caught = frauds.where(is_caught)
        precision = precision_of(caught, alerts, most_to_come)
        return CutoffResult(alerts, caught, frauds.where(~is_caught), precision, recall)

    def curve(self, measure: Measure, costs: Costs) -> CostCurve:
        if measure not in self._curves:
            self._curves[measure] = Curve(measure.values(self.scores, self.amounts), self.weights)
        return CostCurve(self._curves[measure], self.amounts, costs)

    def within(self, cutoff: Cutoff) -> "Sample":
        """Without the legitimate payments that it passes, which cost nothing."""
        return self.where((self.weights > 0) | cutoff.flags(self.scores, self.amounts))


_ARRAYS = ("rows", "scores", "amounts", "is_fraud", "weights", "shows_missed")


def _on_days_with(marked: Mask, periods: Ints) -> Mask:
    return np.bincount(periods[marked], minlength=periods.max(initial=0) + 1).take(periods) > 0


def _on_days_with_a_backlog(known: Maturity, is_alerted: Mask, periods: Ints) -> Mask:
    """What is known of such a day's alerts is their top, which makes any threshold look good."""
    left, alerts = (
        np.bincount(periods[each], minlength=periods.max(initial=0) + 1)
        for each in (known.is_held & is_alerted, is_alerted)
    )
    return (left > MOST_UNSUPPORTED * alerts).take(periods)
