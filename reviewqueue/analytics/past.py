"""What was known at a past moment."""

from datetime import datetime
from functools import cached_property

import numpy as np
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from reviewqueue.analytics.chargebacks import Chargebacks
from reviewqueue.analytics.knowledge import CONTEXT_DAYS, Knowledge
from reviewqueue.analytics.labels import known_by, read_labels
from reviewqueue.analytics.payments import (
    MICROSECONDS_A_DAY,
    Payments,
    Span,
    to_microseconds,
)
from reviewqueue.analytics.reading import read_payments
from reviewqueue.analytics.reviews import reviewed_after
from reviewqueue.analytics.rollups import Totals, cells_of, is_labelled_day, settled_by_brand
from reviewqueue.analytics.selecting import sums_before
from reviewqueue.database.reading import Microseconds, read_frame
from reviewqueue.database.selects import among
from reviewqueue.transactions.models import Batch, Label, LabelSource, Transaction
from scoring.arrays import Ints

# Batches are stored side by side, so the last payment may be in any of the last few.
SIDE_BY_SIDE = 16


class PastKnowledge(Knowledge):
    """For figures on days from `since` up to `until`, which must be midnights.

    It leaves out what was recorded after `moment`, or `by_their_dates` outcomes dated later. Only
    the pages in which something has changed since then are opened.
    """

    def __init__(
        self, moment: datetime, since: datetime, until: datetime, *, by_their_dates: bool = False
    ) -> None:
        super().__init__()
        self.moment, self.by_their_dates, self.now = moment, by_their_dates, to_microseconds(moment)
        self._last_id = np.iinfo(np.int64).max if by_their_dates else last_received(moment)
        stored = self.decisions.days
        stored = stored.take((stored.first_ids <= self._last_id) & (stored.first_times <= self.now))
        is_needed = stored.meet(
            Span(to_microseconds(since) - CONTEXT_DAYS * MICROSECONDS_A_DAY, to_microseconds(until))
        )
        needed, self._cells = stored.take(is_needed), Payments.of()
        if len(needed):
            self._cells = self._turn_back(needed)
        days = Totals.joined([stored.take(~is_needed), needed.take(needed.payments > 0)])
        self.days = days.take(np.argsort(days.periods))

    @cached_property
    def chargebacks(self) -> Chargebacks:
        """Today's list, but for the payments of which something has been heard since."""
        heard = self._later_labels.exclude(source=LabelSource.VERDICT).values("external_id")
        labels, today = (
            read_labels(Label.objects.filter(external_id__in=heard)),
            super().chargebacks,
        )
        unchanged = today.take(~np.isin(today.label_ids, labels["label_id"].to_numpy(np.int64)))
        return unchanged.with_labels(known_by(self.moment, labels, self.by_their_dates), self.zone)

    @property
    def _later_labels(self) -> QuerySet[Label]:
        if not self.by_their_dates:
            return Label.objects.filter(recorded_at__gt=self.moment)
        return Label.objects.filter(ranked_at__gt=self.moment).exclude(source=LabelSource.VERDICT)

    def cells(self, span: Span) -> Payments:
        return self._cells.take(span.holds(self._cells.times))

    def _turn_back(self, days: Totals) -> Payments:
        """Gives their cells as they stood, and corrects their totals."""
        then, _ = read_payments(
            self._changed_in(days), self.zone, self.moment, by_their_dates=self.by_their_dates
        )
        has_grown = Q(period__in=days.periods[days.last_ids > self._last_id].tolist())
        cells, now, keys, ranks = self.decisions.opened(
            (int(days.periods[0]), int(days.periods[-1])),
            has_grown | Q(among("key", self.decisions.pages_of(then).tolist())),
        )
        payments, (rows, is_changed) = Payments.joined([now]), then.find(now.ids)
        (changed := then.take(rows)).write(slice(None), patterns=now.patterns[is_changed])
        payments.array[is_changed] = changed.array
        had_come = payments.ids <= self._last_id
        payments, ranks = payments.take(had_come), ranks - sums_before(~had_come, now.periods)
        cells = Payments.joined([cells, cells_of(payments, keys[had_come], ranks[had_come])])
        cells = cells.take(np.isin(cells.periods, days.periods))

        for sign, some in ((-1, now), (1, payments)):
            known = some.take(np.isin(some.periods, days.periods))
            days.settled[:] += sign * settled_by_brand(known, days.periods)
        for place, period in enumerate(days.periods):
            day = cells.take(cells.periods == period)
            days.write(
                slice(place, place + 1),
                payments=day.count(),
                frauds=day.count(day.is_fraud),
                is_labelled=is_labelled_day(day),
            )
        return cells

    def _changed_in(self, days: Totals) -> Ints:
        span = Span(int(days.first_times.min()), int(days.last_times.max()) + 1)
        # Narrowed here, or the database would go through every payment of those days.
        found = read_frame(
            self._later_labels, id="payment__pk", time=Microseconds("payment__occurred_at")
        )
        ids, times = found.dropna().to_numpy(np.int64).T
        labelled = np.unique(ids[span.holds(times) & (ids <= self._last_id)])
        if self.by_their_dates:
            return labelled
        among_ids = int(days.first_ids.min()), min(int(days.last_ids.max()), self._last_id)
        return np.union1d(labelled, reviewed_after(self.moment, span, among_ids))


def last_received(moment: datetime) -> int:
    """The id of the last payment that had come by then."""
    has_payments = Exists(Transaction.objects.filter(batch=OuterRef("pk")))
    batches = Batch.objects.filter(has_payments, received_at__lte=moment).order_by("-pk")
    latest = list(batches.values_list("pk", flat=True)[:SIDE_BY_SIDE])
    # By batch, or PostgreSQL would look for the highest id among every later payment.
    lasts = Transaction.objects.filter(batch__in=latest).values("batch").annotate(last=Max("pk"))
    return max((each["last"] for each in lasts), default=0)
