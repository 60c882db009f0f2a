"""What was known at a past moment."""

from datetime import datetime
from functools import cached_property

import numpy as np

from reviewqueue.analytics.chargebacks import Chargebacks, all_chargebacks
from reviewqueue.analytics.knowledge import CONTEXT_DAYS, Knowledge
from reviewqueue.analytics.payments import (
    MICROSECONDS_A_DAY,
    Payments,
    Review,
    Span,
    from_microseconds,
    to_microseconds,
)
from reviewqueue.analytics.reading import read_payments
from reviewqueue.analytics.rollups import Rollup, Totals, roll_up
from reviewqueue.database.reading import read_ids
from reviewqueue.transactions.models import Label, Transaction
from scoring.arrays import Ints

DAYS_AT_ONCE = 7


class PastKnowledge(Knowledge):
    """For figures on days from `since` up to `until`, which must be midnights.

    It leaves out what was recorded after `moment`, or `by_their_dates` outcomes dated later.
    """

    def __init__(
        self, moment: datetime, since: datetime, until: datetime, *, by_their_dates: bool = False
    ) -> None:
        super().__init__()
        self.moment, self.by_their_dates, self.now = moment, by_their_dates, to_microseconds(moment)
        stored = self.decisions.days
        span = Span(
            to_microseconds(since) - CONTEXT_DAYS * MICROSECONDS_A_DAY, to_microseconds(until)
        )
        rollups = self._rolled_up_again(np.flatnonzero(stored.meet(span)))
        self._cells = Payments.joined(each.cells for each in rollups)
        others = stored.take(~stored.meet(span) & (stored.first_times <= self.now))
        days = Totals.joined([others, *(each.totals for each in rollups)])
        self.days = days.take(np.argsort(days.periods))

    @cached_property
    def chargebacks(self) -> Chargebacks:
        return all_chargebacks(self.zone, self.moment, by_their_dates=self.by_their_dates)

    def cells(self, span: Span) -> Payments:
        return self._cells.take(span.holds(self._cells.times))

    def _rolled_up_again(self, places: Ints) -> list[Rollup]:
        """Only the payments with an alert or a later label need be read from their own tables."""
        stored, rollups = self.decisions.days, []
        if not len(places):
            return []
        ends = stored.first_times[places].min(), stored.last_times[places].max()
        labels = Label.objects.filter(
            **{f"{'ranked' if self.by_their_dates else 'recorded'}_at__gt": self.moment},
            payment__occurred_at__range=tuple(map(from_microseconds, ends)),
        )
        labelled_later = read_ids(labels, "payment__pk")
        last_id = np.inf if self.by_their_dates else last_received(self.moment)
        for first in range(0, len(places), DAYS_AT_ONCE):
            which = np.isin(np.arange(len(stored)), places[first : first + DAYS_AT_ONCE])
            payments = self.decisions.sample(which, most=int(stored.payments.sum()))
            payments = payments.take(payments.ids <= last_id)
            is_changed = (payments.reviews != Review.NONE.value) | np.isin(
                payments.ids, labelled_later
            )
            then, _ = read_payments(
                payments.ids[is_changed], self.zone, self.moment, by_their_dates=self.by_their_dates
            )
            then.write(slice(None), patterns=payments.patterns[payments.find(then.ids)[0]])
            payments = Payments.joined([payments.take(~is_changed), then])
            days = (payments.take(payments.periods == each) for each in np.unique(payments.periods))
            rollups += [roll_up(day)._replace(pages=[]) for day in days]
        return rollups


def last_received(moment: datetime) -> int:
    """The id of the last payment that had come by then."""
    received = Transaction.objects.filter(batch__received_at__lte=moment).order_by("-pk")
    return received.values_list("pk", flat=True).first() or 0
