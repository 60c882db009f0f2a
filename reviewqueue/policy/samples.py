"""Scored payments with what is known of them, and what a cutoff would have done there."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewqueue.analytics.versions import Evidence
from scoring.arrays import Floats, Ints, Mask, count_of
from scoring.decisions.actions import SAMPLED_SHARE, Pricing
from scoring.decisions.costs import Cost, CostCurve, Costs, cost_of
from scoring.decisions.cutoffs import Cutoff, Measure
from scoring.evaluation.estimates import NEEDS_CHARGEBACKS, figures_from_each, parts
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.metrics import Curve
from scoring.evaluation.weighting import onto_known_frauds

# With less of the fraud reported, one chargeback would stand for over twenty.
LEAST_REPORTED = 0.05
# A day on which more of the alerts wait has a backlog.
MOST_WAITING = 0.1


class Rates(NamedTuple):
    precision: Estimate
    recall: Estimate


@dataclass(frozen=True)
class Sample:
    """Payments (n,), by their `rows` in the evidence. Each accounts for `weights` frauds."""

    evidence: Evidence
    rows: Ints
    scores: Floats
    amounts: Floats
    counts: Floats
    is_fraud: Mask
    weights: Floats
    # Those whose day says what was missed: by its labels, or by enough chargebacks.
    shows_missed: Mask
    # Of the fraud on unreviewed payments, the share that has been reported, where that is used.
    reported_share: float = 1.0
    _curves: dict[Measure, Curve] = field(default_factory=dict)

    @classmethod
    def of(cls, evidence: Evidence, within: Mask, *, with_backlog: bool = False) -> "Sample":
        """Declines count by their probability, and `with_backlog` so do alerts that wait."""
        rows, knowledge = np.flatnonzero(within), evidence.knowledge
        payments = evidence.payments.take(rows)
        known = knowledge.maturity(payments, knowledge.recent_reporting)
        is_fraud, is_reviewed, periods = payments.is_fraud, payments.has_verdict, payments.periods
        scores, amounts, counts = map(
            np.array, (payments.scores, payments.amounts, payments.counts)
        )

        waits = known.is_held & ~payments.was_declined
        kept = known.is_labelled | known.is_awaited | (known.is_held & ~waits)
        if with_backlog and evidence.version.is_calibrated:
            kept |= waits & _on_days_with(is_reviewed | is_fraud, periods)
            kept &= ~_on_days_with(waits & ~kept, periods)
        else:
            kept &= ~_on_days_with_a_backlog(waits, payments.flagged, counts, periods)
        awaited, shows_missed, share = known.is_awaited & kept, np.ones(len(rows), bool), 1.0
        if awaited.any():
            share = float(np.average(known.reported[awaited], weights=counts[awaited]))
        if share < LEAST_REPORTED:
            shows_missed, share = ~_on_days_with(awaited, periods), 1.0
            kept &= shows_missed | _on_days_with(is_reviewed, periods)
            awaited = np.zeros(len(rows), bool)

        weights, is_doubtful = counts * is_fraud, kept & (awaited | is_reviewed | known.is_held)
        if is_doubtful.any():
            weights[is_doubtful] = (counts * evidence.posterior.probabilities[rows])[is_doubtful]
        # A pattern's checks, and not the scores, say how much fraud it holds.
        for alike in (kept & is_reviewed, awaited & (payments.patterns == 0)):
            weights[alike] = onto_known_frauds(scores[alike], weights[alike], is_fraud[alike])
            weights[alike] *= is_fraud[alike] | with_backlog
        sample = cls(
            evidence, rows, scores, amounts, counts, is_fraud, weights, shows_missed, share
        )
        return sample.where(kept)

    def where(self, kept: Mask) -> "Sample":
        arrays = {name: getattr(self, name)[kept] for name in _ARRAYS}
        return replace(self, **arrays, _curves={})

    def scored_by(self, evidence: Evidence) -> "Sample":
        """Given the same payments with another version's scores."""
        return replace(self, scores=evidence.payments.scores[self.rows], _curves={})

    @property
    def payments(self) -> int:
        return count_of(self.counts)

    @cached_property
    def frauds(self) -> int:
        """The known ones."""
        return count_of(self.counts, self.is_fraud)

    @cached_property
    def sees_all(self) -> bool:
        """If not, missed fraud is only what is known, and so is a floor."""
        return bool(self.shows_missed.all())

    @cached_property
    def for_recall(self) -> "Sample | None":
        part = self if self.sees_all else self.where(self.shows_missed)
        return part if part.frauds else None

    def alerts(self, cutoff: Cutoff) -> int:
        if not cutoff.declining and (curve := self._curves.get(cutoff.measure)):
            return count_of(curve.alerts(np.array([cutoff.threshold])))
        return count_of(self.counts, cutoff.flags(self.scores, self.amounts))

    def cost(self, cutoff: Cutoff, costs: Costs) -> Cost:
        rows, alerts = self._fraud_rows, self.alerts(cutoff)
        is_caught, weights = cutoff.flags(self.scores[rows], self.amounts[rows]), self.weights[rows]
        losses, false_alarms = (
            costs.loss(self.amounts[rows]) * weights,
            alerts - float(weights @ is_caught),
        )
        declined = cutoff.declines(self.scores, self.amounts) * (1 - SAMPLED_SHARE)
        sales = float(declined @ ((self.counts - self.weights) * self.amounts))
        return cost_of(
            costs,
            alerts=alerts - float(declined @ self.counts),
            false_alarms=max(false_alarms, 0),
            caught=losses[is_caught],
            missed=losses[~is_caught],
            false_declines=max(round(cutoff.declining.margin * sales), 0)
            if cutoff.declining
            else 0,
        )

    def priced(self, cutoff: Cutoff, pricing: Pricing) -> Floats:
        """What each row adds to the total cost, with the analysts' mistakes."""
        sides = (each(self.scores, self.amounts) for each in (cutoff.flags, cutoff.declines))
        return pricing.of(self.weights, self.amounts, self.counts).given(*sides)

    def fraud_share(self, rows: Mask) -> Estimate:
        groups = np.full(len(self.evidence.payments), -1)
        groups[self.rows[rows]] = 0
        return parts(self.evidence.posterior, groups, 1)[0].fraud_share

    def rates(self, cutoff: Cutoff) -> Rates:
        return self._rates(cutoff.flags(self.scores, self.amounts).astype(np.int64), 2)[0]

    def rates_at(self, measure: Measure, thresholds: Floats) -> list[Rates]:
        """At each of these ascending thresholds, estimated as the dashboards' are."""
        places = thresholds.searchsorted(measure.values(self.scores, self.amounts), side="right")
        return self._rates(places, len(thresholds) + 1)

    def _rates(self, places: Ints, count: int) -> list[Rates]:
        """With the rows from each place up flagged, given each row's (n,) among `count`."""
        groups = np.full(len(self.evidence.payments), -1)
        groups[self.rows] = places + count * ~self.shows_missed
        found = parts(self.evidence.posterior, groups, count * (1 if self.sees_all else 2))
        shown = figures_from_each(found[:count])
        if self.sees_all:
            return [Rates(each.precision, each.recall) for each in shown]
        every = figures_from_each(
            [a + b for a, b in zip(found[:count], found[count:], strict=True)]
        )
        return [
            Rates(
                whole.precision,
                replace(part.recall, is_partial=True) if self.for_recall else _NO_RECALL,
            )
            for whole, part in zip(every, shown, strict=True)
        ]

    def curve(self, measure: Measure, costs: Costs) -> CostCurve:
        if measure not in self._curves:
            values = measure.values(self.scores, self.amounts)
            self._curves[measure] = Curve(values, self.weights, self.counts)
        return CostCurve(self._curves[measure], self.amounts, costs)

    def within(self, cutoff: Cutoff) -> "Sample":
        """Without the legitimate payments that it passes, which cost nothing."""
        return self.where((self.weights > 0) | cutoff.flags(self.scores, self.amounts))

    @cached_property
    def _fraud_rows(self) -> Ints:
        return np.flatnonzero(self.weights)


_ARRAYS = ("rows", "scores", "amounts", "counts", "is_fraud", "weights", "shows_missed")
_NO_RECALL = Estimate(missing=NEEDS_CHARGEBACKS)


def _on_days_with(marked: Mask, periods: NDArray[np.int32]) -> Mask:
    return np.bincount(periods[marked], minlength=periods.max(initial=0) + 1).take(periods) > 0


def _on_days_with_a_backlog(
    waits: Mask, flagged: Mask, counts: Floats, periods: NDArray[np.int32]
) -> Mask:
    """What is known of such a day's alerts is their top, which makes any threshold look good."""
    left, alerts = (np.bincount(periods, counts * each) for each in (waits, flagged))
    has_backlog: Mask = (left > MOST_WAITING * alerts).take(periods)
    return has_backlog
