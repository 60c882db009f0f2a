"""A period of live payments against the period before it."""

from dataclasses import dataclass, replace
from datetime import datetime
from math import hypot
from typing import NamedTuple

import numpy as np

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.reports.dashboards.live_performance import Result, Steps, TimeBucket, results_of
from reviewqueue.reports.dashboards.savings import Accounts
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Selection
from scoring.evaluation.estimates import parts
from scoring.evaluation.intervals import Estimate


class Week(NamedTuple):
    """The frauds among a week's payments that went through."""

    days: TimeBucket
    reported: int
    expected: Estimate


@dataclass(frozen=True)
class Overview:
    accounts: Accounts
    now: Result
    # None if it had no live payments.
    before: Result | None

    def weeks(self) -> list[Week]:
        """With the weeks before the period, whose chargebacks show how the estimate firms up."""
        selection = self.accounts.selection
        payments, in_scope = selection.payments, selection.in_scope
        rows = in_scope if selection.most else selection.holds(payments, on_any_day=True)
        steps = Steps(selection, rows, widths=(7, 28, 364))
        found = parts(
            selection.posterior, np.where(self.accounts.is_lost, steps.places, -1), len(steps)
        )
        # With those that a check found, as in the list that the count opens.
        reported = selection.totals(
            steps.places, len(steps), self.accounts.is_lost & payments.is_fraud
        )
        return [
            Week(days, known, part.frauds.estimate() if part.is_seen else Estimate())
            for days, known, part in zip(steps.buckets, reported, found, strict=True)
        ]


def overview(scope: Scope, since: datetime | None, knowledge: Knowledge) -> Overview | None:
    """The period before runs from `since`. None if there is no live payment in scope."""
    selection = Selection(scope, knowledge=knowledge)
    if not selection.in_scope.any():
        return None
    (now,), before = results_of(accounts := Accounts(selection), selection.whole, 1), None
    # With an estimate of its own, so that it reads as it does when it is opened.
    if since and (
        earlier := overview(replace(scope, start=since, end=scope.start), None, knowledge)
    ):
        before = earlier.now
    return Overview(accounts, now, before)


def direction(now: Estimate, before: Estimate) -> int | None:
    """1 or -1 if it moved by more than luck explains, 0 if not, and None if either is unknown."""
    if now.value is None or before.value is None:
        return None
    higher, lower = (now, before) if now.value > before.value else (before, now)
    assert higher.value is not None and lower.value is not None
    reach = hypot(higher.value - (higher.low or 0), (lower.high or 0) - lower.value)
    return int(np.sign(now.value - before.value)) if higher.value - lower.value > reach else 0
