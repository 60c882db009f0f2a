"""Cells as they would have been at a past moment."""

from datetime import datetime

import numpy as np
from django.db.models import Max, Q

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import Payments, Review, Span, from_microseconds
from reviewqueue.analytics.reading import read_payments
from reviewqueue.analytics.rollups import roll_up
from reviewqueue.database.reading import read_ids
from reviewqueue.transactions.models import Batch, Label, Transaction

DAYS_AT_ONCE = 7


def last_received(moment: datetime) -> int:
    """The id of the last payment that had come by then."""
    batches = Batch.objects.filter(received_at__lte=moment, accepted__gt=0, withdrawn_at=None)
    latest = Transaction.objects.filter(batch=batches.order_by("-received_at", "-pk").first())
    last: int = latest.aggregate(last=Max("pk"))["last"] or 0
    return last


def cells_as_of(knowledge: Knowledge, span: Span) -> Payments:
    """Of live payments. Only those with an alert or a later label need be read again."""
    moment, rollups = from_microseconds(knowledge.now), knowledge.decisions
    is_later = Q(ranked_at__gt=moment) if knowledge.by_their_dates else Q(recorded_at__gt=moment)
    labelled_later = read_ids(
        Label.objects.filter(is_later, is_late=True, payment__isnull=False), "payment__pk"
    )
    last_id = np.inf if knowledge.by_their_dates else last_received(moment)
    days = np.flatnonzero(rollups.days.meet(span) & (rollups.days.periods % 2 == 0))
    cells = []
    for first in range(0, len(days), DAYS_AT_ONCE):
        which = np.isin(np.arange(len(rollups.days)), days[first : first + DAYS_AT_ONCE])
        payments = rollups.sample(which, most=int(rollups.days.payments.sum()))
        payments = payments.take(span.holds(payments.times) & (payments.ids <= last_id))
        is_changed = (payments.reviews != Review.NONE.value) | np.isin(payments.ids, labelled_later)
        then, _ = read_payments(
            payments.ids[is_changed],
            knowledge.zone,
            moment,
            by_their_dates=knowledge.by_their_dates,
        )
        payments = Payments.joined([payments.take(~is_changed), then])
        cells += [
            roll_up(payments.take(payments.periods == each)).cells
            for each in np.unique(payments.periods)
        ]
    return Payments.joined(cells)
