"""What really happened to live payments, under the policies that were in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import Review, Ruled, from_microseconds
from reviewqueue.policy.models import Policy
from reviewqueue.reports.dashboards.savings import Accounts, Savings, Subtotal, fraud_loss
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.transactions.days import FIRST_DAY
from scoring.arrays import Ints, Mask
from scoring.evaluation.estimates import Figures
from scoring.evaluation.intervals import Estimate

MOST_STEPS, STEP_DAYS = 60, (1, 7, 28, 364)
FIRST_MONDAY = 4
# Payments are mature once this share of their chargebacks should have come.
MATURE_FROM = 0.95


class AlertCounts(NamedTuple):
    """Of flagged payments. Plain counts, which need no estimate."""

    flagged: int
    reviewed: int
    # Of the reviewed, by their outcome or else their verdict.
    frauds: int
    waiting: int
    # With no verdict, and in need of none.
    declined: int

    @property
    def unreviewed(self) -> int:
        return self.flagged - self.reviewed - self.declined

    @property
    def left(self) -> int:
        """Those that left the queue with no answer."""
        return self.unreviewed - self.waiting


@dataclass(frozen=True)
class Group:
    """Some live payments. `figures` omit any that their own model had been trained on."""

    payments: int
    # Those that had any.
    days: int
    alerts: AlertCounts
    figures: Figures
    # Of the fraud on those with no verdict or outcome, the share that should have been reported.
    reported: float

    @property
    def is_maturing(self) -> bool:
        return self.reported < MATURE_FROM


@dataclass(frozen=True)
class Result(Group):
    savings: Savings
    known_loss: Subtotal

    @property
    def fraud_loss(self) -> Estimate:
        return fraud_loss(self.savings.lost, self.figures)


class TimeBucket(NamedTuple):
    """A stretch of the team's days, `days` of which had payments."""

    first: date
    last: date
    days: int


class Change(NamedTuple):
    at: datetime
    policy: Policy
    is_new_model: bool


def alert_counts(selection: Selection, groups: Ints, count: int) -> list[AlertCounts]:
    payments, flagged = selection.payments, selection.flagged & ~selection.payments.is_history
    reviewed = flagged & payments.has_verdict
    waits = flagged & payments.flagged & (payments.reviews <= Review.STALLED.value)
    declined = flagged & payments.was_declined & ~reviewed
    marked = flagged, reviewed, reviewed & payments.is_fraud, waits, declined
    return list(map(AlertCounts, *(selection.totals(groups, count, each) for each in marked)))


def groups_of(selection: Selection, groups: Ints, count: int) -> list[Group]:
    """Given each row's group (n,), or -1."""
    seen, days = selection.posterior.seen, selection.payments.days
    is_open = selection.payments.is_authorised & seen.is_silent & ~seen.has_verdict
    whole, come = (
        np.bincount(groups + 1, seen.counts * is_open * each, count + 1)[1:]
        for each in (1, seen.reported)
    )
    return list(
        map(
            Group,
            selection.totals(groups, count),
            np.bincount(
                np.unique(days * (count + 1) + groups + 1) % (count + 1), minlength=count + 1
            )[1:].tolist(),
            alert_counts(selection, groups, count),
            selection.figures(groups, count),
            np.divide(come, whole, np.ones(count), where=whole > 0).tolist(),
        )
    )


def results_of(accounts: Accounts, groups: Ints, count: int) -> list[Result]:
    found = groups_of(accounts.selection, groups, count)
    return [
        Result(**vars(group), savings=savings, known_loss=known)
        for group, savings, known in zip(
            found, accounts.savings(groups, count), accounts.known_lost(groups, count), strict=True
        )
    ]


def results_by_policy(policies: Sequence[Policy]) -> dict[Policy, Result]:
    """For those that decided any payment."""
    ids, knowledge = np.array([each.pk for each in policies]), Knowledge()
    days = knowledge.decisions.days
    days = days.take(
        (days.last_policies >= ids.min(initial=2**31)) & (days.first_policies <= ids.max(initial=0))
    )
    if not len(days):
        return {}
    start, end = map(from_microseconds, (days.first_times.min(), days.last_times.max() + 1))
    selection = Selection(Scope(start, end), knowledge=knowledge)
    groups = pd.Index(ids).get_indexer(selection.payments.policies)
    results = results_of(Accounts(selection), groups, len(ids))
    return {
        policy: result for policy, result in zip(policies, results, strict=True) if result.payments
    }


class Steps:
    """The days in scope that had payments, or weeks or longer where there would be too many."""

    def __init__(
        self, selection: Selection, rows: Mask | None = None, widths: tuple[int, ...] = STEP_DAYS
    ) -> None:
        self._selection, rows = selection, selection.in_scope if rows is None else rows
        days = np.unique(selection.payments.days[rows]) - FIRST_MONDAY
        width = next((w for w in widths if len(set(days // w)) <= MOST_STEPS), widths[-1])
        keys, counts = np.unique(days // width, return_counts=True)
        firsts = [FIRST_DAY + timedelta(key * width + FIRST_MONDAY) for key in keys.tolist()]
        self.buckets = [
            TimeBucket(first, first + timedelta(width - 1), count)
            for first, count in zip(firsts, counts.tolist(), strict=True)
        ]
        self.places = np.where(
            rows, keys.searchsorted((selection.payments.days - FIRST_MONDAY) // width), -1
        )

    def __len__(self) -> int:
        return len(self.buckets)

    @cached_property
    def workload(self) -> list[tuple[int, int, int, int | None]]:
        """Checks, rules' alerts, alerts reviewed, and the capacity at the step's end."""
        payments, count = self._selection.payments, len(self)
        is_check = ~payments.flagged & (payments.reviews != Review.NONE.value)
        by_rules = (payments.ruled == Ruled.RAISED.value) & ~payments.was_declined
        marked = is_check, by_rules, payments.times_reviewed > 0
        latest = np.zeros(count + 1, np.int32)
        np.maximum.at(latest, self.places + 1, payments.policies)
        capacities = dict(
            Policy.objects.filter(pk__in=latest.tolist()).values_list("pk", "daily_capacity")
        )
        sums = (self._selection.totals(self.places, count, each) for each in marked)
        return list(zip(*sums, map(capacities.get, latest[1:].tolist()), strict=True))


def changes_of_policy(selection: Selection) -> list[Change]:
    """Each policy but the first, where it falls among the payments in scope."""
    payments = selection.payments.take(selection.in_scope)
    used, places = np.unique(payments.policies, return_inverse=True)
    firsts, lasts = np.full(len(used), payments.times.max()), np.zeros(len(used), np.int64)
    np.minimum.at(firsts, places, payments.times)
    np.maximum.at(lasts, places, payments.times)
    ends = {
        pk: (from_microseconds(a), from_microseconds(b))
        for pk, a, b in zip(used.tolist(), firsts, lasts, strict=True)
    }
    start, end = from_microseconds(firsts.min()), from_microseconds(lasts.max())
    stored = Policy.objects.filter(pk__range=(used[0], used[-1])).select_related("version")
    policies, changes = list(stored.defer("predicted").order_by("number")), []
    for before, policy in pairwise(policies):
        at = policy.applied_at
        # Payments that are sent long after they happened meet a policy from their future.
        if policy.pk in ends and at > ends[policy.pk][1]:
            at = ends[policy.pk][0]
        if start < at <= end:
            changes.append(Change(at, policy, policy.version_id != before.version_id))
    return changes
