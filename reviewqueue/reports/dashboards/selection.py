"""The payments behind a dashboard, and the estimate that all its figures are read from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reviewqueue.analytics.categories import values_of
from reviewqueue.analytics.knowledge import CONTEXT_DAYS, Knowledge
from reviewqueue.analytics.past import PastKnowledge
from reviewqueue.analytics.payments import MICROSECONDS_A_DAY, Part, Payments, Span
from reviewqueue.analytics.refreshing import policies_of
from reviewqueue.analytics.selecting import Rollups
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import report_of
from reviewqueue.reports.dashboards.scope import Scope
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Floats, Ints, Mask
from scoring.decisions.cutoffs import ByScore, Cutoff
from scoring.evaluation.estimates import Figures, figures_by_group
from scoring.evaluation.metrics import Confusion
from scoring.evaluation.posterior import Posterior

# A category's values are read from the payments themselves, so of no more than this many.
MOST_WITH_CATEGORIES = 20_000


@dataclass(frozen=True)
class Backtest:
    """A version's scores for the payments that have no decision, and the cutoff that flags them."""

    version: ModelVersion
    policy: Policy | None
    cutoff: Cutoff
    # A threshold that was typed, and is tried on live payments too.
    is_tried: bool
    # Live payments too count by this version's scores alone.
    is_alone: bool

    @classmethod
    def of(cls, scope: Scope, active: Policy, threshold: float | None = None) -> "Backtest":
        version = scope.version or (scope.policy or active).version
        policy = scope.policy
        if not (policy and policy.version == version):
            policy = Policy.objects.filter(version=version).order_by("-number").first()
        if threshold is None and policy:
            cutoff = cutoff_of(policy)
        else:
            cutoff = Cutoff(
                ByScore(), report_of(version)["threshold"] if threshold is None else threshold
            )
        return cls(version, policy, cutoff, threshold is not None, bool(scope.version))

    @property
    def is_for_all(self) -> bool:
        return self.is_tried or self.is_alone


class Selection:
    """Live payments by their decisions, and with a `backtest` history too.

    `payments` are cells, exact on each side of the `cutoffs`. With `most`, those of the period
    are a sample instead. They reach back before it, so count only those `in_scope`. `by` names a
    category whose values differ in how much fraud they have.
    """

    def __init__(
        self,
        scope: Scope,
        backtest: Backtest | None = None,
        *,
        knowledge: Knowledge | None = None,
        cutoffs: Iterable[Cutoff] = (),
        most: int | None = None,
        by: str = "",
    ) -> None:
        self.scope, self.backtest, self.knowledge = scope, backtest, knowledge or Knowledge()
        self._by = by or (scope.category.name if scope.category else "")
        self.most = MOST_WITH_CATEGORIES if self._by else most
        self._cutoffs = [*cutoffs]
        version = backtest.version if backtest else scope.version
        self._policies = policies_of(version) if version else []
        # Rows from each, with only those kept that belong here.
        self.sources: dict[Rollups, Payments] = {}
        every = self._read(self.knowledge.decisions, self._with_context(), is_for_backtest=False)
        is_undecided = (every.policies == 0) | (every.parts == Part.FIT.value)
        if backtest and (backtest.is_alone or (is_undecided & scope.holds(every)).any()):
            self._read(self.knowledge.scores_of(backtest.version), scope.span, is_for_backtest=True)
        self.payments = Payments.joined(self.sources.values())
        self.in_scope = self.holds(self.payments)
        if category := scope.category:
            codes, values = (
                self.categories if category.name == self._by else self._values_of(category.name)
            )
            is_wanted = [each.casefold() == category.value.casefold() for each in values]
            self.in_scope &= np.append(is_wanted, False).astype(bool)[codes]
        self.flagged = self.flags(self.payments)

    @property
    def is_sampled(self) -> bool:
        in_period = self.scope.span.holds(self.payments.times)
        return bool(self.most and self.payments.counts[in_period].max(initial=1) > 1)

    @property
    def share_of_a_day(self) -> float:
        """What a payment in scope stands for in a day, of which a category is only a part."""
        return self.knowledge.payments_per_day / self.payments.count(
            self.scope.holds(self.payments)
        )

    def belongs(self, payments: Payments) -> Mask:
        is_decided, is_its = payments.policies > 0, np.isin(payments.policies, self._policies)
        if not (backtest := self.backtest):
            return is_decided
        if backtest.is_alone:
            live, other = is_its & (payments.parts == Part.NONE.value), np.ones(len(payments), bool)
        else:
            # One that waited for its model, and was then trained on, counts by its backtest.
            live = is_decided & (payments.parts != Part.FIT.value)
            other = ~is_decided | (is_its & backtest.version.is_calibrated)
        other = other & (payments.parts != Part.CALIBRATION.value)
        rows: Mask = np.where(payments.is_backtest, other, live)
        return rows

    def holds(self, payments: Payments, *, on_any_day: bool = False) -> Mask:
        """By all of the scope but its category."""
        rows = (replace(self.scope, start=None) if on_any_day else self.scope).holds(payments)
        if self.scope.version and not self.backtest:
            rows &= np.isin(payments.policies, self._policies)
        return rows

    @cached_property
    def categories(self) -> tuple[Ints, list[str]]:
        """Each row's place among the category's values, or -1 outside the period, and those."""
        return self._values_of(self._by)

    def is_replayed(self, payments: Payments) -> Mask:
        """Those that count by the backtest's cutoff, and not by what was done."""
        replayed: Mask = payments.is_backtest | bool(self.backtest and self.backtest.is_for_all)
        return replayed

    def flags(self, payments: Payments) -> Mask:
        if not self.backtest:
            return np.array(payments.flagged)
        by_cutoff = self.backtest.cutoff.flags(payments.scores, payments.amounts)
        return np.where(self.is_replayed(payments), by_cutoff, payments.flagged)

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(
            self.knowledge.observations(self.payments),
            is_sampled=self.is_sampled,
            categories=self.categories[0] if self._by else None,
        )

    @property
    def whole(self) -> Ints:
        """As groups: 0 for all in scope."""
        return self.in_scope.astype(np.int64) - 1

    @cached_property
    def is_judged(self) -> Mask:
        """A row that a model was fitted on is no evidence for that model."""
        judged: Mask = self.payments.parts != Part.FIT.value
        return judged

    def figures(self, groups: Ints, count: int) -> list[Figures]:
        """For each of `count` groups, given each row's group (n,) or -1."""
        groups = np.where(self.is_judged, groups, -1)
        found = figures_by_group(self.posterior, groups, count, self.flagged)
        if not (coverage := self.knowledge.coverage).strays:
            return found
        times = (self.payments.times[groups == each] for each in range(count))
        day = MICROSECONDS_A_DAY
        spans = (Span(at.min() - day, at.max() + day) if len(at) else Span(0, 0) for at in times)
        return [
            Figures(each.flagged, each.passed, coverage.strays_in(span))
            for each, span in zip(found, spans, strict=True)
        ]

    def counts(self, groups: Ints, count: int) -> list[Confusion]:
        rows = np.flatnonzero((groups >= 0) & self.is_judged)
        kinds = 3 * self.flagged + self.knowledge.labels(self.payments) + 1
        sums = np.bincount((6 * groups + kinds)[rows], self.payments.counts[rows], 6 * count)
        return [
            Confusion(*(each[flagged][label + 1] for flagged, label in _CONFUSION))
            for each in sums.round().astype(int).reshape(count, 2, 3).tolist()
        ]

    def totals(self, groups: Ints, count: int, values: Mask | Floats | bool = True) -> list[int]:
        """How many payments of each group are marked, or the sum of their values."""
        sums = np.bincount(groups + 1, self.payments.counts * values, count + 1)[1:]
        return [round(each) for each in sums.tolist()]

    def _values_of(self, name: str) -> tuple[Ints, list[str]]:
        codes, rows = np.full(len(self.payments), -1), self.scope.span.holds(self.payments.times)
        codes[rows], values = pd.factorize(values_of(name, self.payments.take(rows)))
        return codes, list(values)

    def _with_context(self) -> Span:
        span, days = self.scope.span, self.knowledge.days
        if not (in_span := days.meet(span)).any():
            return span
        # From a day's beginning, so that no page need be opened for it.
        last = min(int(days.last_times[in_span].max()), self.knowledge.now)
        is_needed = days.last_times > last - CONTEXT_DAYS * MICROSECONDS_A_DAY
        return Span(min(span.start, int(days.first_times[is_needed].min())), span.end)

    def _read(self, rollups: Rollups, span: Span, *, is_for_backtest: bool) -> Payments:
        backtest, cutoffs = self.backtest, self._cutoffs
        if backtest and (is_for_backtest or backtest.is_for_all):
            cutoffs = [*cutoffs, backtest.cutoff]
        if isinstance(self.knowledge, PastKnowledge):
            every = self.knowledge.cells(span)
        elif self.most:
            drawn, before = self.scope.span, Span(span.start, self.scope.span.start)
            days = rollups.days.meet(drawn)
            # Once a sample is needed anyway, a smaller one is quicker and nearly as good.
            fits = rollups.days.payments[days].sum() <= self.most
            every = rollups.sample(days, self.most if fits or not self._by else self.most // 2)
            every = Payments.joined(
                [every.take(drawn.holds(every.times)), rollups.cells(before, before)]
            )
        else:
            every = rollups.cells(
                span, self.scope.span, cutoffs=cutoffs, times=[self.scope.span.start]
            )
        self.sources[rollups] = every.take(self.belongs(every))
        return every


# The fields of a `Confusion`, as whether a payment is flagged, and its label.
_CONFUSION = ((1, FRAUD), (1, LEGITIMATE), (0, FRAUD), (0, LEGITIMATE), (1, UNKNOWN), (0, UNKNOWN))
