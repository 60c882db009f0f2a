"""Live payments by the values of one category, ranked by loss."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.reports.dashboards.savings import Accounts, Subtotal, fraud_loss
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Selection
from scoring.evaluation.estimates import Figures
from scoring.evaluation.intervals import Estimate

MOST_VALUES = 15


@dataclass(frozen=True)
class Line:
    # None for all the other values together.
    value: str | None
    payments: int
    figures: Figures
    known_loss: Subtotal
    fraud_loss: Estimate

    @property
    def loss(self) -> float:
        return self.known_loss.amount if self.fraud_loss.value is None else self.fraud_loss.value


def breakdown(name: str, scope: Scope, knowledge: Knowledge) -> tuple[list[Line], bool]:
    """And whether it is from a sample."""
    selection = Selection(scope, knowledge=knowledge, by=name)
    payments, rows = selection.payments, selection.in_scope
    codes, values = selection.categories[0][rows], selection.categories[1]
    counts, is_lost = payments.counts[rows], (payments.is_fraud & payments.went_through)[rows]
    volumes, losses = (
        np.bincount(codes, counts * each) for each in (1, is_lost * payments.amounts[rows])
    )
    # Half by what is known to be lost. The busiest may hold as much that is not reported yet.
    by_loss = np.argsort(-losses, kind="stable")[: min(MOST_VALUES // 2, np.count_nonzero(losses))]
    shown = pd.unique(np.append(by_loss, np.argsort(-volumes, kind="stable")))[:MOST_VALUES]
    places = np.full(len(values), len(shown))
    places[shown] = np.arange(len(shown))
    groups, count = np.full(len(payments), -1), len(shown) + 1
    groups[rows] = places[codes]

    accounts, figures = Accounts(selection), selection.figures(groups, count)
    lines = [
        Line(value, total, found, known, fraud_loss(lost, found))
        for value, total, found, known, lost in zip(
            [*(values[each] for each in shown), None],
            selection.totals(groups, count),
            figures,
            accounts.known_lost(groups, count),
            accounts.lost(groups, count),
            strict=True,
        )
        if total
    ]
    return sorted(
        lines, key=lambda line: (line.value is None, -line.loss, -line.payments)
    ), selection.is_sampled
