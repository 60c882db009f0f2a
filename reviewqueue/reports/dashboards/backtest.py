"""A backtest of one cutoff on a version's scores, whatever was in force when the payments came."""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from reviewqueue.analytics.evidence.completeness import Period
from reviewqueue.analytics.evidence.versions import evidence_for, with_live_scores
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import report_of
from reviewqueue.reports.dashboards.scope import Scope
from scoring.arrays import FRAUD, Floats, Ints, Mask
from scoring.decisions.cutoffs import ByScore, Cutoff
from scoring.evaluation.estimates import Figures, figures, figures_from_each, fraud_share
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.knowledge import Knowledge
from scoring.evaluation.metrics import spread_thresholds
from scoring.evaluation.ranks import daily_top
from scoring.evaluation.tallies import Tally, places_among, tally

CURVE_POINTS, SAMPLED_SCORES = 50, 200_000
PROBABILITY_BANDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9)
RANK_BANDS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)


class Band(NamedTuple):
    """Scores from `low` up to, but not including, `high`. None is no limit."""

    low: float | None
    high: float | None
    mean_score: float
    tally: Tally
    fraud_share: Estimate


class BacktestSummary(NamedTuple):
    version: ModelVersion
    policy: Policy | None
    cutoff: Cutoff
    is_tried: bool
    spans_versions: bool
    payments: int
    test_payments: int
    includes_chosen_on: bool
    complete_period: Period | None


class Backtest:
    """Over the payments in scope that were scored by a fit that had not met them."""

    def __init__(self, scope: Scope, active: Policy, threshold: float | None = None) -> None:
        self.version = scope.version or (scope.policy or active).version
        self.policy = _policy_for(self.version, scope.policy)
        self.is_tried = threshold is not None
        if threshold is None and self.policy:
            self.cutoff = cutoff_of(self.policy)
        else:
            chosen = report_of(self.version)["threshold"] if threshold is None else threshold
            self.cutoff = Cutoff(ByScore(), chosen)
        self.evidence = evidence_for(self.version)
        # Probabilities mean the same whichever version gave them, and it may change every day.
        earlier = Policy.objects.filter(version__is_calibrated=True).exclude(version=self.version)
        is_unfiltered = self.version.is_calibrated and not (scope.version or scope.policy)
        self._others = list(earlier.values_list("pk", flat=True)) if is_unfiltered else []
        if self._others:
            self.evidence = with_live_scores(self.evidence, self._others)
        self.snapshot = self.evidence.snapshot
        self._scope, self._in_scope = scope, scope.rows(self.snapshot)
        self.rows = np.flatnonzero(self.evidence.unseen & self._in_scope)
        self.scores: Floats = self.evidence.scores.take(self.rows)

    @cached_property
    def known(self) -> Knowledge:
        return self.snapshot.knowledge.of(self.rows)

    @cached_property
    def flagged(self) -> Mask:
        return self.flags(self.rows)

    def flags(self, rows: Ints) -> Mask:
        columns = self.snapshot.columns
        flags = self.cutoff.flags(self.evidence.scores.take(rows), columns.amounts.take(rows))
        if self.is_tried or not self._others:
            return flags
        # Today's threshold on an earlier version's scores would be a policy that never ran.
        return np.where(columns.policies.take(rows) > 0, columns.by_threshold.take(rows), flags)

    def summary(self) -> BacktestSummary:
        return BacktestSummary(
            self.version,
            self.policy,
            self.cutoff,
            self.is_tried,
            bool(self._others),
            len(self.rows),
            int(np.count_nonzero(self.evidence.test & self._in_scope)),
            self._includes_chosen_on(),
            self.snapshot.complete_period,
        )

    @property
    def frauds_let_through(self) -> int:
        """The live frauds that were not flagged under the policies in force at the time."""
        columns = self.snapshot.columns
        passed = self._in_scope & (columns.policies > 0) & ~columns.by_threshold
        return int(np.count_nonzero(passed & (columns.labels == FRAUD)))

    def _includes_chosen_on(self) -> bool:
        """Whether the threshold was tuned to any labels that are judged here."""
        policy = self.policy
        if self.is_tried or not policy or not policy.is_tuned:
            return False
        calibration = np.count_nonzero(self.evidence.calibration)
        return bool(policy.predicted["chosen_on"]["payments"] > calibration)

    def a_day(self, payments: int) -> float:
        """So many of these payments, as a daily number at the recent volume."""
        return payments * self._days_worth

    def figures(self) -> Figures:
        passed, flagged = tally(self.known, self.flagged, 2)
        return figures(flagged, passed)

    def curve(self) -> dict[float, Figures]:
        """The figures at thresholds across the scores, lowest first."""
        thresholds = spread_thresholds(self._sampled_scores, CURVE_POINTS)
        if isinstance(self.cutoff.measure, ByScore):
            thresholds = np.union1d(thresholds, [self.cutoff.threshold])
        groups = tally(self.known, places_among(thresholds, self.scores), len(thresholds) + 1)
        return dict(zip(thresholds.tolist(), figures_from_each(groups), strict=True))

    def bands(self) -> list[Band]:
        """Those that hold any payment, lowest first."""
        edges = np.array(PROBABILITY_BANDS)
        if not self.version.is_calibrated:
            edges = np.unique(np.quantile(self._sampled_scores, RANK_BANDS, method="lower"))
        places, ends = places_among(edges, self.scores), [None, *edges.tolist(), None]
        sums = np.bincount(places, self.scores, len(edges) + 1).tolist()
        return [
            Band(ends[place], ends[place + 1], sums[place] / each.rows, each, fraud_share(each))
            for place, each in enumerate(tally(self.known, places, len(edges) + 1))
            if each.rows
        ]

    def daily_top(self, most: int) -> tuple[Ints, Ints]:
        """Positions among these payments of each day's highest scores, and their ranks from 0."""
        return daily_top(self.snapshot.days.take(self.rows), self.scores, most)

    def at_top(self, sizes: list[int]) -> dict[int, Tally]:
        """For each of these ascending numbers, that many of each day's highest scores."""
        top, ranks = self.daily_top(sizes[-1])
        groups = tally(self.known.of(top), np.searchsorted(sizes, ranks, side="right"), len(sizes))
        return dict(zip(sizes, accumulate(groups), strict=True))

    @cached_property
    def _days_worth(self) -> float:
        """What one of these payments stands for in a day, of which a category is only a part."""
        whole = len(self.rows)
        if self._scope.category:
            of_any = replace(self._scope, category=None).rows(self.snapshot)
            whole = int(np.count_nonzero(self.evidence.unseen & of_any))
        return self.snapshot.payments_per_day / whole

    @cached_property
    def _sampled_scores(self) -> Floats:
        return np.sort(self.scores[:: len(self.scores) // SAMPLED_SCORES + 1])


def _policy_for(version: ModelVersion, chosen: Policy | None) -> Policy | None:
    if chosen and chosen.version == version:
        return chosen
    return Policy.objects.filter(version=version).order_by("-number").first()
