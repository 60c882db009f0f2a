"""The payments and labels behind one stretch of time, held in memory and topped up by id."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from django.db import connection
from django.db.models import Q, QuerySet

from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.features.arrays import CODED_COLUMNS, COLUMNS, Rows, as_time, read_payments
from reviewqueue.features.fraud_labels import read_fraud_intervals
from reviewqueue.transactions.models import (
    Label,
    OrganisationSettings,
    Transaction,
    TransactionQuerySet,
    Truth,
)
from scoring.arrays import Ints
from scoring.features.history import LABEL_HORIZON, PAYMENT_HORIZON, Frauds, Payments
from scoring.features.timeline import DAY

# After a bulk import, most of what is new may lie outside the window, and loading anew is quicker.
MOST_TO_TOP_UP = 200_000


@dataclass(frozen=True)
class _Table:
    """Ids, times, amounts and entity codes, with room to spare so that a new row copies nothing."""

    lines: Ints = field(default_factory=lambda: _blank_lines(0))
    size: int = 0
    # The lines that have been written to. The rest are zeros, which take no memory.
    used: set[int] = field(default_factory=set)

    def extended(self, rows: Rows) -> "_Table":
        """This one keeps its rows, since only its spare room is written to."""
        lines, size, new = self.lines, self.size + len(rows.ids), rows.payments
        if size > lines.shape[1]:
            lines = self._copied(slice(self.size), size)
        added = rows.ids, new.times, new.amounts, *new.entities.values()
        self.used.update(line for line, values in enumerate(added) if values.any())
        for line in self.used:
            lines[line, self.size : size] = added[line]
        return _Table(lines, size, self.used)

    def during(self, milliseconds: range) -> "_Table":
        times = self.payments.times
        rows = np.flatnonzero((milliseconds.start <= times) & (times < milliseconds.stop))
        return _Table(self._copied(rows, len(rows)), len(rows), set(self.used))

    def _copied(self, rows: slice | Ints, room_for: int) -> Ints:
        lines = _blank_lines(2 * room_for)
        for line in self.used:
            values = self.lines[line][rows]
            lines[line, : len(values)] = values
        return lines

    @property
    def ids(self) -> Ints:
        return self.lines[0, : self.size]

    @property
    def payments(self) -> Payments:
        _, times, amounts, *codes = self.lines[:, : self.size]
        return Payments(times, amounts, dict(zip(CODED_COLUMNS, codes, strict=True)))


def _blank_lines(rows: int) -> Ints:
    return np.zeros((3 + len(CODED_COLUMNS), rows), np.int64)


class Window:
    """All that features need for payments from `start` to `end`, in Unix milliseconds.

    Until `OrganisationSettings.rewrites` rises, payments and labels are only appended, with ids
    that rise in commit order, so what is new is exactly what has a higher id.
    """

    def __init__(
        self, start: int, end: int, organisation: OrganisationSettings, others: Iterable["Window"]
    ) -> None:
        """Payments are taken from whichever of `others` holds most of them, and not read again."""
        self.start, self.end = start, end
        self.reaches_back_to = start - PAYMENT_HORIZON
        self._span = as_time(self.reaches_back_to), as_time(end + 1)
        self._delay_days, self._rewrites = organisation.label_delay_days, organisation.rewrites
        self._last_payment = self._last_label = 0
        useful = [
            each
            for each in others
            if each._is_current(organisation)
            and self._shared_with(each)
            and each._is_near(*_last_ids())
        ]
        self._load(max(useful, key=lambda each: len(self._shared_with(each)), default=None))

    def serves(self, start: int, end: int, organisation: OrganisationSettings) -> bool:
        return self._is_current(organisation) and self.start <= start and end <= self.end

    def _is_current(self, organisation: OrganisationSettings) -> bool:
        present = organisation.label_delay_days, organisation.rewrites
        return (self._delay_days, self._rewrites) == present

    def _is_near(self, last_payment: int, last_label: int) -> bool:
        behind = last_payment - self._last_payment + last_label - self._last_label
        return behind <= MOST_TO_TOP_UP

    def _shared_with(self, other: "Window") -> range:
        return range(max(self.reaches_back_to, other.reaches_back_to), min(self.end, other.end) + 1)

    def top_up(self) -> None:
        seen_payment, seen_label = self._last_payment, self._last_label
        last_payment, last_label = _last_ids()
        if (last_payment, last_label) == (seen_payment, seen_label):
            return
        if not self._is_near(last_payment, last_label):
            self._load()
            return
        # A label may have come before its payment.
        ids = {id for (id,) in _frauds_among(seen_payment, last_payment).rows()}
        if last_label > seen_label:
            frauds = Label.objects.filter(value=Truth.FRAUD)
            relabelled = Label.objects.filter(pk__gt=seen_label).values("external_id")
            ids |= set(
                frauds.filter(external_id__in=relabelled).values_list("external_id", flat=True)
            )
        labels = None
        if ids:
            labels = Label.objects.filter(among("external_id", ids), payment__pk__lte=last_payment)
        arrived = _arrived(seen_payment, last_payment, *self._span).columns()
        self._take(self._table, [Rows.of(arrived)], labels, self._intervals)
        self._last_payment, self._last_label = last_payment, last_label

    def _load(self, other: "Window | None" = None) -> None:
        held, lacking = _Table(), [range(self.reaches_back_to, self.end + 1)]
        if other:
            other.top_up()
            last_payment, last_label = other._last_payment, other._last_label
            shared = self._shared_with(other)
            held = other._table.during(shared)
            lacking = [range(self.reaches_back_to, shared.start), range(shared.stop, self.end + 1)]
        else:
            last_payment, last_label = _last_ids()
        start, end = as_time(self.start - LABEL_HORIZON), as_time(self.end + 1)
        frauds = Label.objects.filter(value=Truth.FRAUD).values("external_id")
        ways = [Q(labelled_at__range=(start, end)), Q(recorded_at__range=(start, end))]
        if self._delay_days is not None:
            first = start - timedelta(days=self._delay_days)
            ways.append(Q(payment__occurred_at__range=(first, end)))
        # A union, since an OR would use none of the three indexes.
        touched = frauds.none().union(*(frauds.filter(way) for way in ways), all=True)
        self._take(
            held,
            chain.from_iterable(_read_during(times, last_payment) for times in lacking),
            Label.objects.filter(external_id__in=touched, payment__pk__lte=last_payment),
            None,
        )
        self._last_payment, self._last_label = last_payment, last_label

    def _take(
        self,
        table: _Table,
        new_payments: Iterable[Rows],
        new_labels: QuerySet[Label] | None,
        intervals: pd.DataFrame | None,
    ) -> None:
        """Nothing is replaced until the end, so a failure half-way leaves the window as it was."""
        for rows in new_payments:
            table = table.extended(rows)
        if new_labels is not None:
            fresh = read_fraud_intervals(new_labels, self._delay_days)
            fresh = fresh[fresh["known_from"].between(self.start - LABEL_HORIZON, self.end)]
            if intervals is not None:
                replaced = [*new_labels.values_list("payment__pk", flat=True), *fresh["payment"]]
                fresh = pd.concat([intervals[~intervals["payment"].isin(replaced)], fresh])
            # A chargeback can be for a payment long before the window.
            older = fresh["payment"][~np.isin(fresh["payment"], table.ids)].unique().tolist()
            for rows in read_payments(purchases(Transaction.objects.filter(among("pk", older)))):
                table = table.extended(rows)
            (held,) = np.isin(table.ids, fresh["payment"]).nonzero()
            places = pd.Index(table.ids[held]).get_indexer(fresh["payment"])
            intervals = fresh[places >= 0]
            columns = (intervals[name].to_numpy() for name in ("known_from", "known_until"))
            self.frauds = Frauds(table.payments.at(held[places[places >= 0]]), *columns)
        self._table, self._intervals = table, intervals

    @property
    def payments(self) -> Payments:
        return self._table.payments


def purchases(payments: TransactionQuerySet) -> TransactionQuerySet:
    """The payments that make history. Declines count, since card testing is mostly declines."""
    return payments.converted().filter(amount__gte=0)


def _read_during(milliseconds: range, last_id: int) -> Iterator[Rows]:
    """A day at a time, so that the text of many payments is never held at once."""
    for since in milliseconds[::DAY]:
        until = min(since + DAY, milliseconds.stop)
        paid = Transaction.objects.filter(
            occurred_at__gte=as_time(since), occurred_at__lt=as_time(until), pk__lte=last_id
        )
        # In order of time, which makes each later sort quick.
        in_order = purchases(paid).order_by("occurred_at").values_list(*COLUMNS)
        yield Rows.of(Select.of(in_order).columns())


@built_once
def _arrived(after: int, last: int, since: datetime, until: datetime) -> QuerySet[Transaction, Any]:
    arrived = Transaction.objects.filter(pk__gt=after, pk__lte=last)
    within = purchases(arrived).filter(occurred_at__gte=since, occurred_at__lt=until)
    return within.values_list(*COLUMNS)


@built_once
def _frauds_among(after: int, last: int) -> QuerySet[Label, Any]:
    arrived = Transaction.objects.filter(pk__gt=after, pk__lte=last).values("external_id")
    return Label.objects.filter(value=Truth.FRAUD, external_id__in=arrived).values("external_id")


def _last_ids() -> tuple[int, int]:
    lasts = (f"(SELECT max(id) FROM {model._meta.db_table})" for model in (Transaction, Label))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(lasts)}")
        payment, label = cursor.fetchone()
    return payment or 0, label or 0
