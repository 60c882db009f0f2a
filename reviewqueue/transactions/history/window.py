"""The payments and labels behind one stretch of time, held in memory and topped up by id."""

from datetime import timedelta

import numpy as np
import pandas as pd
from django.db.models import Max, Q, QuerySet

from reviewqueue.database import chunked
from reviewqueue.transactions.history.arrays import (
    as_arrays,
    as_time,
    read_payments,
)
from reviewqueue.transactions.history.spells import read_spells
from reviewqueue.transactions.models import Label, Team, Transaction, TransactionQuerySet, Truth
from scoring.arrays import Ints
from scoring.history import LABEL_HORIZON, PAYMENT_HORIZON, Frauds, Payments

# After a bulk import, most of what is new may lie outside the window, and loading anew is quicker.
MOST_TO_TOP_UP = 200_000


class Window:
    """All that features need for payments from `start` to `end`, in Unix milliseconds.

    Payments and labels are only ever appended, with ids that rise in commit order, so what is new
    is exactly what has a higher id.
    """

    def __init__(self, start: int, end: int, team: Team) -> None:
        self.start, self.end = start, end
        self.reaches_back_to = start - PAYMENT_HORIZON
        self._delay_days, self._rewrites = team.label_delay_days, team.rewrites
        self._last_payment = self._last_label = 0
        self._load()

    def serves(self, start: int, end: int, team: Team) -> bool:
        is_current = (self._delay_days, self._rewrites) == (
            team.label_delay_days,
            team.rewrites,
        )
        return is_current and self.start <= start and end <= self.end

    def top_up(self) -> None:
        seen_payment, seen_label = self._last_payment, self._last_label
        last_payment, last_label = _last_ids()
        if (last_payment, last_label) == (seen_payment, seen_label):
            return
        if last_payment - seen_payment + last_label - seen_label > MOST_TO_TOP_UP:
            self._load()
            return
        arrived = Transaction.objects.filter(pk__gt=seen_payment, pk__lte=last_payment)
        relabelled = Label.objects.filter(pk__gt=seen_label).values("external_id")
        either = relabelled.union(arrived.values("external_id"), all=True)
        touched = Label.objects.filter(value=Truth.FRAUD, external_id__in=either).values(
            "external_id"
        )
        labels = Label.objects.filter(external_id__in=touched, payment__pk__lte=last_payment)
        replaced = list(labels.values_list("payment__pk", flat=True))
        kept = self._spells[~self._spells["payment"].isin(replaced)]
        self._take(self._ids, self.payments, kept, arrived, labels)
        self._last_payment, self._last_label = last_payment, last_label

    def _load(self) -> None:
        last_payment, last_label = _last_ids()
        start, end = as_time(self.start - LABEL_HORIZON), as_time(self.end + 1)
        frauds = Label.objects.filter(value=Truth.FRAUD).values("external_id")
        ways = [Q(labelled_at__range=(start, end)), Q(recorded_at__range=(start, end))]
        if self._delay_days is not None:
            since = start - timedelta(days=self._delay_days)
            ways.append(Q(payment__occurred_at__range=(since, end)))
        # A union, since an OR would use none of the three indexes.
        touched = frauds.none().union(*(frauds.filter(way) for way in ways), all=True)
        nothing = read_payments(Transaction.objects.none())
        self._take(
            nothing["id"].to_numpy(),
            as_arrays(nothing),
            None,
            Transaction.objects.filter(pk__lte=last_payment),
            Label.objects.filter(external_id__in=touched, payment__pk__lte=last_payment),
        )
        self._last_payment, self._last_label = last_payment, last_label

    def _take(
        self,
        ids: Ints,
        payments: Payments,
        spells: pd.DataFrame | None,
        new_payments: TransactionQuerySet,
        new_labels: QuerySet[Label],
    ) -> None:
        span = as_time(self.reaches_back_to), as_time(self.end + 1)
        frames = [read_payments(purchases(new_payments).filter(occurred_at__range=span))]
        fresh = read_spells(new_labels, self._delay_days)
        fresh = fresh[fresh["known_from"].between(self.start - LABEL_HORIZON, self.end)]
        # A chargeback can be for a payment long before the window.
        older = np.setdiff1d(fresh["payment"], np.concatenate([ids, frames[0]["id"]]))
        for chunk in chunked(older.tolist()):
            frames.append(read_payments(purchases(Transaction.objects.filter(pk__in=chunk))))
        ids = np.concatenate([ids, *(frame["id"] for frame in frames)])
        payments = Payments.joined([payments, *map(as_arrays, frames)])

        if spells is not None:
            fresh = pd.concat([spells[~spells["payment"].isin(fresh["payment"])], fresh])
        positions = pd.Index(ids).get_indexer(fresh["payment"])
        spells = fresh[positions >= 0]
        columns = (spells[name].to_numpy() for name in ("known_from", "known_until"))
        frauds = Frauds(payments.at(positions[positions >= 0]), *columns)
        # Replaced whole and last, so a failure half-way leaves the window as it was.
        self._ids, self.payments, self._spells, self.frauds = ids, payments, spells, frauds


def purchases(payments: TransactionQuerySet) -> TransactionQuerySet:
    """The payments that make history. Declines count, since card testing is mostly declines."""
    return payments.converted().filter(amount__gte=0)


def _last_ids() -> tuple[int, int]:
    payment, label = (
        model.objects.aggregate(last=Max("pk"))["last"] for model in (Transaction, Label)
    )
    return payment or 0, label or 0
