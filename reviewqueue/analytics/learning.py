"""The stored payments as training sees them, and whether they can teach a model."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import (
    MICROSECONDS_A_DAY,
    Payments,
    Ruled,
    Source,
    from_microseconds,
)
from reviewqueue.database.reading import read_ids
from reviewqueue.transactions.models import Transaction
from scoring.arrays import UNKNOWN, Floats, Ints, Mask, count_of
from scoring.models.splits import CALIBRATION, time_folds
from scoring.models.training import Labels, shortfall
from scoring.models.verdicts import probability_right
from scoring.models.weights import SILENCE_FLOOR

# With more, training reads a sample.
MOST_PAYMENTS = 1_200_000


@dataclass(frozen=True)
class TrainingSet:
    """The payments (n,) that count and still have their inputs, in time order."""

    ids: Ints
    times: Ints
    amounts: Floats
    has_label: Mask
    # In a sample, those that every payment was equally likely to be among.
    is_even: Mask
    labels: Labels

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def frauds(self) -> int:
        return count_of(self.labels.counts, self.labels.is_fraud)

    @cached_property
    def obstacle(self) -> str | None:
        """Why no model can learn from the labels. None if one can."""
        return shortfall(self.labels)

    @cached_property
    def fitted(self) -> Labels:
        """An isolation forest needs no label, so every payment serves."""
        return replace(self.labels, reported=np.ones(len(self))) if self.obstacle else self.labels

    @cached_property
    def folds(self) -> Ints:
        if self.obstacle:
            return time_folds(np.zeros(len(self), bool), self.labels.recency * self.labels.counts)
        return self.labels.folds

    @property
    def is_fitted(self) -> Mask:
        """Those that the version's own model may have met."""
        return self.folds < CALIBRATION if self.obstacle else self.labels.known > 0

    def positions_of(self, ids: Ints) -> Ints:
        return np.asarray(pd.Index(self.ids).get_indexer(ids))

    def span_of(self, rows: Mask) -> tuple[datetime, datetime]:
        times = self.times[rows]
        return from_microseconds(times[0]), from_microseconds(times[-1])


def training_set(knowledge: Knowledge, most: int = MOST_PAYMENTS) -> TrainingSet:
    payments = knowledge.decisions.sample(np.ones(len(knowledge.decisions.days), bool), most)
    belief = _belief(payments)
    rows = np.flatnonzero(~np.isin(payments.ids, read_ids(Transaction.objects.erased())))
    rows = rows[np.argsort(payments.times[rows], kind="stable")]
    payments = payments.take(rows)
    known, has_label = knowledge.maturity(payments), payments.labels != UNKNOWN

    # One that waits for a decision may not have gone through, and is about to be scored.
    is_pending = ~payments.is_history & (payments.policies == 0)
    is_unheard = is_pending & ~has_label & (known.reported < SILENCE_FLOOR)
    awaited = (known.is_awaited & ~is_unheard) * np.maximum(known.reported, SILENCE_FLOOR)
    reported = np.where(known.is_labelled, 1, awaited)
    # A date in the future must not make every other payment look old.
    days = np.minimum(payments.times, knowledge.now) / MICROSECONDS_A_DAY
    ids, times, amounts, counts = (
        np.array(payments.array[name]) for name in ("ids", "times", "amounts", "counts")
    )
    labels = Labels(days, payments.is_fraud, reported, payments.has_verdict, belief[rows], counts)
    return TrainingSet(ids, times, amounts, has_label, payments.is_even, labels)


def _belief(payments: Payments) -> Floats:
    """1, except where only an analyst says that a payment with a calibrated score is fraud."""
    is_judged = payments.has_verdict | (payments.sources == Source.VERDICT.value)
    is_judged &= payments.policies > 0
    rows = np.flatnonzero(is_judged & (payments.scales == 0))
    reviewed, belief = payments.take(rows), np.ones(len(payments))
    # A new fraud is met by its pattern's checks, or in some week by one way into the queue.
    review_route = ~reviewed.flagged + 2 * (reviewed.ruled == Ruled.RAISED.value)
    by_week = 3 * (reviewed.days // 7) + review_route
    groups = np.where(reviewed.patterns > 0, -reviewed.patterns, by_week)
    right = probability_right(reviewed.scores, reviewed.is_fraud, groups)
    is_doubted = reviewed.is_fraud & (reviewed.sources == Source.VERDICT.value)
    is_doubted &= reviewed.charged_back == 0
    belief[rows[is_doubted]] = right[is_doubted]
    return belief
