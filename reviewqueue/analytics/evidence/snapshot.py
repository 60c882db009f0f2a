"""Every stored payment at one moment, and what follows from its labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reviewqueue.analytics.evidence.attacks import attack_risks
from reviewqueue.analytics.evidence.columns import Columns, Review, Ruled
from reviewqueue.analytics.evidence.completeness import (
    Chargebacks,
    Coverage,
    Period,
    to_microseconds,
)
from reviewqueue.analytics.evidence.extras import Extras
from reviewqueue.analytics.evidence.maturity import (
    Maturity,
    Reporting,
    learn_reporting,
    maturity_of,
)
from reviewqueue.transactions.days import FIRST_DAY, today
from scoring.arrays import LEGITIMATE, UNKNOWN, Floats, Ints, Mask
from scoring.evaluation.knowledge import Knowledge, Record, weigh

RECENT_DAYS = 28
# Early days that hold no more than this between them are date errors, or stragglers.
STRAY_SHARE = 0.01


class Cursors(NamedTuple):
    """How far each stream has been read. In each, these numbers rise in commit order."""

    event: int = 0
    score: int = 0
    label: int = 0
    payment: int = 0


@dataclass(frozen=True)
class Snapshot:
    columns: Columns
    cursors: Cursors
    chargebacks: Chargebacks
    coverage: Coverage
    # None until an admin has said after how many days outcomes are complete.
    complete_after: int | None
    extras: Extras

    @property
    def complete_period(self) -> Period | None:
        return None if self.complete_after is None else self.coverage.complete

    @cached_property
    def counts(self) -> Mask:
        """The payments that may teach or judge a model."""
        return self.columns.is_reviewable & self.columns.is_converted

    @cached_property
    def days(self) -> Ints:
        """The team's days since 1970."""
        return self.columns.periods >> 1

    @cached_property
    def record(self) -> Record:
        columns = self.columns
        is_alerted = columns.by_threshold | (columns.ruled == Ruled.RAISED.value)
        return Record(
            counts=self.counts,
            periods=columns.periods,
            labels=columns.labels,
            sources=columns.sources,
            is_flagged=is_alerted,
            is_held=is_alerted & (columns.reviews <= Review.STALLED.value),
            went_through=columns.went_through,
            bands=columns.bands,
            weights=columns.weights,
            is_drawn=~is_alerted & (columns.patterns == 0) & (columns.reviews != Review.NONE.value),
            has_verdict=columns.reviews >= Review.FRAUD.value,
        )

    @cached_property
    def reporting(self) -> Reporting:
        return learn_reporting(
            self.chargebacks, self.coverage, self.columns, self.record, self.complete_after
        )

    @cached_property
    def attack_risks(self) -> Floats | None:
        return attack_risks(self.columns)

    def maturity(self, rows: Ints) -> Maturity:
        return maturity_of(rows, self.record, self.columns.times, self.reporting)

    @cached_property
    def knowledge(self) -> Knowledge:
        columns, completeness = self.columns, None
        if self.complete_period:
            start, end = map(to_microseconds, self.complete_period)
            is_old = columns.times <= to_microseconds(self.coverage.mature_until)
            completeness = is_old, (columns.times >= start) & (columns.times <= end)
        known = weigh(self.record, completeness)
        if not (completeness and self.coverage.hidden):
            return known
        is_silent = self.counts & (columns.labels == UNKNOWN) & (known.labels == LEGITIMATE)
        hidden = np.zeros(len(columns))
        if is_silent.any():
            hidden[is_silent] = self.coverage.hidden_among(columns.times[is_silent])
        return replace(known, hidden=hidden)

    @cached_property
    def payments_per_day(self) -> float:
        """The mean of the latest 28 days, up to today, that had any reviewable payments."""
        by_day = np.bincount(self.days[self.columns.is_reviewable])
        so_far = by_day[: (today() - FIRST_DAY).days + 1]
        by_day = so_far if so_far.any() else by_day
        counts = by_day[by_day > 0][-RECENT_DAYS - 2 :]
        counts = counts[counts.cumsum() > STRAY_SHARE * counts.sum()]
        # The first and the last day may be cut short.
        return float(counts[1:-1].mean() if len(counts) > 2 else counts.max(initial=0))
