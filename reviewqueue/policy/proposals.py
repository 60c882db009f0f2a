"""Choosing a threshold from an admin's inputs, and saying what it would do."""

from dataclasses import dataclass
from functools import cached_property
from math import floor

import numpy as np
import pandas as pd

from reviewqueue.errors import Conflict, Refusal
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis
from reviewqueue.registry.evidence import load_evidence
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.frames import payments_per_day
from scoring.arrays import FRAUD, Floats
from scoring.costs import Cost, CostCurve, Costs, lowest_threshold_flagging, top_share_threshold
from scoring.estimates import Estimate, proportion
from scoring.metrics import Ranking

TOP_SHARE = 0.01
# On a handful of frauds the cheapest threshold often flags nothing, and then no more are found.
MIN_FRAUDS_FOR_ANOMALY = 20


@dataclass(frozen=True)
class Outcome:
    """What a threshold would have done on a sample."""

    alerts: int
    precision: Estimate
    recall: Estimate
    cost: Cost


class Sample:
    """Labelled rows of evidence, priced at one set of costs."""

    def __init__(self, rows: pd.DataFrame, costs: Costs) -> None:
        self.scores: Floats = rows["score"].to_numpy()
        labels = rows["label"].to_numpy()
        self.payments, self.frauds = len(rows), int((labels == FRAUD).sum())
        self.curve = CostCurve(self.scores, labels == FRAUD, rows["amount"].to_numpy(), costs)
        self._ranking = Ranking(self.scores, labels)

    @property
    def has_both_classes(self) -> bool:
        return 0 < self.frauds < self.payments

    @property
    def cost_of_no_review(self) -> int:
        return self.curve.at(np.inf).total

    def at(self, threshold: float) -> Outcome:
        counts = self._ranking.at(threshold)
        return Outcome(
            alerts=counts.flagged,
            precision=proportion(counts.tp, counts.flagged),
            recall=proportion(counts.tp, self.frauds),
            cost=self.curve.at(threshold),
        )


class Proposal:
    """The threshold that these inputs lead to for a version. Nothing is stored.

    `chosen_on` holds the rows that the choice rests on, and `held_out` the version's test rows,
    which never take part in one. Either is None unless it has both fraud and legitimate labels.
    """

    def __init__(
        self, version: ModelVersion, inputs: Inputs, evidence: pd.DataFrame | None = None
    ) -> None:
        evidence = load_evidence(version) if evidence is None else evidence
        if evidence.empty:
            raise Conflict(f"Version {version.name} has scored no payment that could be flagged.")
        self.version, self.inputs = version, inputs
        self._scores: Floats = evidence["score"].to_numpy()
        fair = evidence[evidence["fair"]]
        samples = [Sample(fair[rows], inputs.costs) for rows in (~fair["test"], fair["test"])]
        self.chosen_on, self.held_out = (
            each if each.has_both_classes else None for each in samples
        )
        if version.is_anomaly and self.chosen_on and self.chosen_on.frauds < MIN_FRAUDS_FOR_ANOMALY:
            self.chosen_on = None
        self.threshold, self.basis = self._choose()

    @property
    def scored_payments(self) -> int:
        return len(self._scores)

    def alerts_per_day(self, threshold: float) -> float:
        return self.share_flagged(threshold) * self._payments_per_day

    def share_flagged(self, threshold: float) -> float:
        return float((self._scores >= threshold).mean())

    @cached_property
    def _payments_per_day(self) -> float:
        return payments_per_day()

    def _choose(self) -> tuple[float, Basis]:
        if (target := self.inputs.target) is not None:
            if self.version.is_calibrated and not 0 <= target <= 1:
                raise Refusal("This model's scores are chances, so a threshold is from 0 to 1.")
            wanted, basis = target, Basis.MANUAL
        elif self.chosen_on:
            wanted, basis = self.chosen_on.curve.cheapest(), Basis.COST
        else:
            wanted, basis = top_share_threshold(self._scores, TOP_SHARE), Basis.TOP_SHARE

        if (capacity := self.inputs.daily_capacity) is None:
            return wanted, basis
        most = floor(capacity * len(self._scores) / self._payments_per_day)
        if (self._scores >= wanted).sum() <= most:
            return wanted, basis
        lowest = lowest_threshold_flagging(self._scores, most)
        if self.chosen_on and basis == Basis.COST:
            return self.chosen_on.curve.cheapest(at_least=lowest), Basis.CAPACITY
        return lowest, Basis.CAPACITY
