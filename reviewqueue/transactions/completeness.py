"""The period in which a payment with no outcome may be taken as legitimate."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, Min
from django.utils import timezone

from reviewqueue.transactions.models import Label, LabelSource, Transaction
from reviewqueue.transactions.team import current_team

_NEVER = datetime(1970, 1, 1, tzinfo=UTC)


class Period(NamedTuple):
    start: datetime
    end: datetime

    @property
    def is_empty(self) -> bool:
        return self.end <= self.start


def complete_period() -> Period | None:
    """None until an admin has said after how many days outcomes are complete."""
    days = current_team().outcomes_complete_after_days
    if days is None:
        return None
    wait = timedelta(days=days)
    outcomes = Label.objects.exclude(source=LabelSource.VERDICT).exclude(value="")
    dated = outcomes.aggregate(first=Min("labelled_at"), last=Max("labelled_at"))
    # An undated outcome shows only that the list reaches its own payment.
    undated = outcomes.filter(labelled_at=None).aggregate(
        first=Min("payment__occurred_at"), last=Max("payment__occurred_at")
    )
    firsts, lasts = (
        [each[end] for each in (dated, undated) if each[end]] for end in ("first", "last")
    )
    began = Transaction.objects.aggregate(first=Min("occurred_at"))["first"]
    if not firsts or began is None:
        return Period(_NEVER, _NEVER)
    # A list that begins long after the payments do has not got their earlier chargebacks.
    start = began if min(firsts) <= began + max(wait, timedelta(days=1)) else min(firsts)
    # Silence counts only up to the newest outcome: a list that stopped coming proves nothing.
    return Period(start, min(max(lasts), timezone.now()) - wait)
