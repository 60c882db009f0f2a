"""How much is known of each payment while chargebacks are still coming."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.utils import timezone

from reviewqueue.analytics.evidence.columns import MICROSECONDS_A_DAY, Columns
from reviewqueue.analytics.evidence.completeness import Chargebacks, Coverage, to_microseconds
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Floats, Ints, Mask
from scoring.evaluation.delays import Delay, delay_without_dates, learn_delay, prior_delay
from scoring.evaluation.knowledge import Record, Source

# A list whose first chargeback comes later than this after the first payment has lost its start.
LATE_START_DAYS = 60


class Maturity(NamedTuple):
    """For some payments (n,). One that is none of the three can never be known."""

    # By a verdict, an outcome that clears it, or labels that cover its day.
    is_labelled: Mask
    # It went through unreviewed, so only a chargeback can show it to be fraud.
    is_awaited: Mask
    # Its alert still holds it.
    is_held: Mask
    # The probability that a fraud on an awaited payment would have been reported by now.
    reported: Floats


@dataclass(frozen=True)
class Reporting:
    """The team's chargeback delay, and the times in days that its list of chargebacks covers."""

    delay: Delay
    since: float = -np.inf
    # The newest chargeback that matches a payment: a list that stopped coming proves nothing.
    until: float = -np.inf
    # Chargebacks with a wrong id report nothing.
    matched_share: float = 1.0
    complete_after: int | None = None

    def reported(self, times: Ints) -> Floats:
        paid, delay = times / MICROSECONDS_A_DAY, self.delay
        if self.complete_after is not None:
            delay = delay.complete_after(self.complete_after)
        share = delay.reported_by(self.until - paid) - delay.reported_by(self.since - paid)
        return self.matched_share * share


def learn_reporting(
    chargebacks: Chargebacks,
    coverage: Coverage,
    columns: Columns,
    record: Record,
    complete_after: int | None,
) -> Reporting:
    rows = chargebacks.rows
    if rows.empty or (rows := rows[rows["is_matched"]]).empty:
        return Reporting(prior_delay(), complete_after=complete_after)
    came, paid = (rows[name].to_numpy() / MICROSECONDS_A_DAY for name in ("time", "paid"))
    now = to_microseconds(timezone.now()) / MICROSECONDS_A_DAY
    until, began = min(came.max(), now), columns.times.min()
    wait = LATE_START_DAYS if complete_after is None else max(complete_after, 1)
    since = came.min() if came.min() > began / MICROSECONDS_A_DAY + wait else -np.inf

    # A date no later than the payment's is a copy of it.
    is_timed, prior = (came > paid) & (paid >= since), prior_delay()
    if 2 * np.count_nonzero(came > paid) < len(rows):
        ages = until - columns.times / MICROSECONDS_A_DAY
        listed = record.counts & (record.trust.take(columns.periods) == 0)
        listed &= until - ages >= since
        is_reported = (columns.labels == FRAUD) & (columns.sources != Source.VERDICT)
        prior = delay_without_dates(ages[listed & is_reported], ages[listed])
    delay = learn_delay((came - paid)[is_timed], until - paid[is_timed], prior)
    return Reporting(delay, since, until, len(rows) / (len(rows) + coverage.strays), complete_after)


def maturity_of(rows: Ints, record: Record, times: Ints, reporting: Reporting) -> Maturity:
    labels, is_held = record.labels.take(rows), record.is_held.take(rows)
    is_known, on_labelled_day = labels != UNKNOWN, record.trust.take(record.periods.take(rows)) > 0
    is_cleared_or_seen = (labels == LEGITIMATE) | record.has_verdict.take(rows)
    # A payment that was stopped or held could bring no chargeback, so its silence says nothing.
    is_labelled = is_known & (on_labelled_day | is_cleared_or_seen | is_held)
    is_open = ~(is_labelled | on_labelled_day)
    is_awaited = is_open & ~is_held & (is_known | record.went_through.take(rows))
    reported = reporting.reported(times.take(rows)) * is_awaited
    return Maturity(is_labelled, is_awaited, is_open & is_held, reported)
