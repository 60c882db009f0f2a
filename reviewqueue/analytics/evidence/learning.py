"""The stored payments as training sees them, and whether they can teach a model."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
from django.utils import timezone

from reviewqueue.analytics.evidence.columns import MICROSECONDS_A_DAY, Ruled
from reviewqueue.analytics.evidence.completeness import from_microseconds, to_microseconds
from reviewqueue.analytics.evidence.snapshot import Snapshot
from reviewqueue.database.reading import read_frame
from reviewqueue.transactions.models import Transaction
from scoring.arrays import FRAUD, UNKNOWN, Floats, Ints, Mask
from scoring.evaluation.knowledge import Source
from scoring.models.splits import CALIBRATION, time_folds
from scoring.models.training import Labels, shortfall
from scoring.models.verdicts import probability_right
from scoring.models.weights import SILENCE_FLOOR


@dataclass(frozen=True)
class TrainingSet:
    """The payments (n,) that count and still have their inputs, in time order."""

    ids: Ints
    times: Ints
    amounts: Ints
    has_label: Mask
    labels: Labels

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def frauds(self) -> int:
        return int(self.labels.is_fraud.sum())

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
            return time_folds(np.zeros(len(self), bool), self.labels.recency)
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


def training_set(snapshot: Snapshot) -> TrainingSet:
    columns = snapshot.columns
    erased = read_frame(Transaction.objects.erased(), id="pk")["id"].to_numpy(np.int64)
    rows = np.flatnonzero(snapshot.counts & ~np.isin(columns.ids, erased))
    rows = rows[np.argsort(columns.times.take(rows), kind="stable")]
    times, labels = columns.times.take(rows), columns.labels.take(rows)
    known = snapshot.maturity(rows)

    # One that waits for a decision may not have gone through, and is about to be scored.
    is_pending = ~columns.is_history.take(rows) & (columns.policies.take(rows) == 0)
    is_unheard = is_pending & (labels == UNKNOWN) & (known.reported < SILENCE_FLOOR)
    awaited = (known.is_awaited & ~is_unheard) * np.maximum(known.reported, SILENCE_FLOOR)
    reported = np.where(known.is_labelled, 1, awaited)
    # A date in the future must not make every other payment look old.
    days = np.minimum(times, to_microseconds(timezone.now())) / MICROSECONDS_A_DAY
    is_reviewed = snapshot.record.has_verdict.take(rows)
    return TrainingSet(
        columns.ids.take(rows),
        times,
        columns.amounts.take(rows),
        labels != UNKNOWN,
        Labels(days, labels == FRAUD, reported, is_reviewed, _belief(snapshot).take(rows)),
    )


def _belief(snapshot: Snapshot) -> Floats:
    """1, except where only an analyst says that a payment with a calibrated score is fraud."""
    columns, belief = snapshot.columns, np.ones(len(snapshot.columns))
    rows = np.flatnonzero(snapshot.record.has_verdict & columns.is_probability)
    is_fraud = columns.labels[rows] == FRAUD
    # A new fraud is met by its pattern's checks, or in some week by one way into the queue.
    review_route = snapshot.record.is_drawn[rows] + 2 * (columns.ruled[rows] == Ruled.RAISED.value)
    by_week = 3 * (snapshot.days[rows] // 7) + review_route
    groups = np.where(columns.patterns[rows] > 0, -columns.patterns[rows], by_week)
    right = probability_right(columns.live_scores[rows], is_fraud, groups)
    is_doubted = is_fraud & (columns.sources[rows] == Source.VERDICT)
    is_doubted &= columns.charged_back_seconds[rows] == 0
    belief[rows[is_doubted]] = right[is_doubted]
    return belief
