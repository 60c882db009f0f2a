"""What really happened to live payments, under the policies that were in force."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewqueue.analytics.evidence.columns import Review, Ruled
from reviewqueue.analytics.evidence.completeness import from_microseconds
from reviewqueue.analytics.evidence.ledger import current_snapshot
from reviewqueue.policy.models import Policy
from reviewqueue.reports.dashboards.savings import Savings, SavingsEntries
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.transactions.days import FIRST_DAY
from scoring.arrays import Ints
from scoring.evaluation.estimates import Figures, figures
from scoring.evaluation.tallies import Tally, tally

MOST_STEPS, STEP_DAYS = 100, (1, 7, 28, 364)
_FIRST_MONDAY = 4


@dataclass(frozen=True)
class Group:
    """Some live payments. `figures` omit any that a rule suppressed or their model trained on."""

    payments: int
    flagged: int
    figures: Figures
    # Outcomes may still come, so known fraud may yet rise.
    is_maturing: bool


class TimeBucket(NamedTuple):
    """A stretch of the team's days, `days` of which had payments."""

    first: date
    last: date
    days: int


class Change(NamedTuple):
    at: datetime
    policy: Policy
    is_new_model: bool


class LivePerformance:
    def __init__(self, scope: Scope) -> None:
        self.snapshot = current_snapshot()
        # Read after the snapshot, so that every policy that it names is here.
        self.policies = list(Policy.objects.select_related("version").order_by("number"))
        columns = self.snapshot.columns
        self.decided = scope.rows(self.snapshot) & (columns.policies > 0)
        if scope.version:
            is_its = np.zeros(self.policies[-1].pk + 1, bool)
            is_its[[each.pk for each in self.policies if each.version == scope.version]] = True
            self.decided &= is_its.take(columns.policies)
        self.rows = np.flatnonzero(self.decided)

    @property
    def has_placeholder_costs(self) -> bool:
        used = np.bincount(self.snapshot.columns.policies[self.entries.rows]).nonzero()[0]
        return any(each.costs_are_placeholders and each.pk in used for each in self.policies)

    @cached_property
    def entries(self) -> SavingsEntries:
        return SavingsEntries(self.snapshot, self.decided, self.policies)

    @cached_property
    def steps(self) -> list[TimeBucket]:
        """Those with payments: days, or weeks or longer where there would be too many."""
        keys, days = np.unique(self._step_of(self._days), return_counts=True)
        firsts = [FIRST_DAY + timedelta(key * self._width + _FIRST_MONDAY) for key in keys.tolist()]
        return [
            TimeBucket(first, first + timedelta(self._width - 1), count)
            for first, count in zip(firsts, days.tolist(), strict=True)
        ]

    def by_step(self) -> list[Group]:
        return self._groups(self._places(self.rows), len(self.steps))

    def savings_by_step(self) -> list[Savings]:
        return self.entries.by_group(self._places(self.entries.rows), len(self.steps))

    def workload_by_step(self) -> list[tuple[int, int, int, int | None]]:
        """Spot checks, rules' alerts, alerts reviewed, and the capacity at the step's end."""
        columns, count = self.snapshot.columns, len(self.steps)
        rows = self.entries.rows[columns.reviews[self.entries.rows] != Review.NONE.value]
        places, by_rule = self._places(rows), columns.ruled[rows] == Ruled.RAISED.value
        counts = (
            np.bincount(places[which], minlength=count).tolist()
            for which in (
                ~columns.by_threshold[rows] & ~by_rule,
                by_rule,
                columns.times_reviewed[rows] > 0,
            )
        )
        latest = np.zeros(count, np.int32)
        np.maximum.at(latest, self._places(self.rows), columns.policies.take(self.rows))
        capacities = {each.pk: each.daily_capacity for each in self.policies}
        return list(zip(*counts, map(capacities.get, latest.tolist()), strict=True))

    def by_policy(self) -> dict[Policy, tuple[Group, Savings]]:
        """Those that decided any of these payments."""
        policies, count = self.snapshot.columns.policies, self.policies[-1].pk + 1
        groups = self._groups(policies.take(self.rows).astype(np.int64), count)
        savings = self.entries.by_group(policies[self.entries.rows].astype(np.int64), count)
        return {
            each: (groups[each.pk], savings[each.pk])
            for each in self.policies
            if groups[each.pk].payments
        }

    def changes(self) -> list[Change]:
        """Each policy but the first, where it falls among these payments."""
        columns, count = self.snapshot.columns, self.policies[-1].pk + 1
        times, policies = columns.times.take(self.rows), columns.policies.take(self.rows)
        # Payments come in runs under one policy, so only each run's ends need be compared.
        starts = np.flatnonzero(np.diff(policies, prepend=0))
        first, last = np.full(count, times.max()), np.zeros(count, np.int64)
        np.minimum.at(first, policies[starts], np.minimum.reduceat(times, starts))
        np.maximum.at(last, policies[starts], np.maximum.reduceat(times, starts))
        start, end = from_microseconds(times.min()), from_microseconds(times.max())

        changes = []
        for before, policy in zip(self.policies, self.policies[1:], strict=False):
            at = policy.applied_at
            # Payments that are sent long after they happened meet a policy from their future.
            if last[policy.pk] and at > from_microseconds(last[policy.pk]):
                at = from_microseconds(first[policy.pk])
            if start < at <= end:
                changes.append(Change(at, policy, policy.version != before.version))
        return changes

    def _groups(self, places: Ints, count: int) -> list[Group]:
        columns = self.snapshot.columns
        is_left_out = columns.was_trained_on | (columns.ruled == Ruled.SUPPRESSED.value)
        sides = columns.by_threshold.view(np.int8) + 2 * is_left_out.view(np.int8)
        tallies = tally(
            self.snapshot.knowledge.of(self.rows), 4 * places + sides.take(self.rows), 4 * count
        )
        return [_group(*tallies[4 * place : 4 * place + 4]) for place in range(count)]

    @cached_property
    def _days(self) -> Ints:
        return np.flatnonzero(np.bincount(self.snapshot.days.take(self.rows)))

    @cached_property
    def _width(self) -> int:
        fitting = (
            w for w in STEP_DAYS if len(set((self._days - _FIRST_MONDAY) // w)) <= MOST_STEPS
        )
        return next(fitting, STEP_DAYS[-1])

    def _step_of(self, days: Ints) -> Ints:
        return (days - _FIRST_MONDAY) // self._width

    def _places(self, rows: Ints) -> Ints:
        by_day = np.zeros(self._days[-1] + 1, np.int64)
        by_day[self._days] = np.unique(self._step_of(self._days), return_inverse=True)[1]
        return by_day.take(self.snapshot.days.take(rows))


def _group(passed: Tally, flagged: Tally, passed_left_out: Tally, flagged_left_out: Tally) -> Group:
    every = passed + flagged + passed_left_out + flagged_left_out
    return Group(
        payments=every.rows,
        flagged=flagged.rows + flagged_left_out.rows,
        figures=figures(flagged, passed),
        is_maturing=every.mature_frauds.rows < every.rows,
    )
