"""The payments and labels behind one stretch of time, held in memory and topped up by id."""

import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from reviewqueue.database.horizons import horizon_sql, last_id_sql
from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.features.arrays import COLUMNS, Rows, as_time, purchases
from reviewqueue.features.fraud_labels import KnownFrauds, frauds_reported, read_frauds
from reviewqueue.features.table import PaymentTable
from reviewqueue.transactions.models import (
    Label,
    OrganisationSettings,
    Rewrite,
    Transaction,
    Truth,
)
from scoring.arrays import Ints
from scoring.features.history import PAYMENT_HORIZON, Frauds, Payments
from scoring.features.timeline import DAY

# After a bulk import, most of what is new may lie outside the window, and loading anew is quicker.
MOST_TO_TOP_UP = 200_000
MOST_UNINDEXED = 20_000


class _Position(NamedTuple):
    """The last id of each, and how many rewrites there have been."""

    # Payments above it may still commit, though their ids are below the last.
    horizon: int
    payment: int
    label: int
    rewrite: int
    rewrites: int


class Window:
    """All that features need for payments from `start` to `end`, in Unix milliseconds."""

    table: PaymentTable
    _frauds: KnownFrauds
    _position: _Position
    # Those above the horizon that it has.
    _ahead: set[int]

    def __init__(
        self, start: int, end: int, organisation: OrganisationSettings, others: Iterable["Window"]
    ) -> None:
        """Payments are taken from whichever of `others` holds most of them, and not read again."""
        self.start, self.end = start, end
        self.reaches_back_to = start - PAYMENT_HORIZON
        self._span = as_time(self.reaches_back_to), as_time(end + 1)
        self._delay_days, self._lock = organisation.label_delay_days, threading.Lock()
        overlapping = sorted(
            filter(self._shared_with, others), key=lambda each: -len(self._shared_with(each))
        )
        self._load(next((each for each in overlapping if each.top_up()), None))

    def serves(self, start: int, end: int, organisation: OrganisationSettings) -> bool:
        is_alike = self._delay_days == organisation.label_delay_days
        return is_alike and self.start <= start and end <= self.end

    def of(self, key: str, codes: Ints) -> tuple[Payments, Frauds]:
        with self._lock:
            return self.table.sharing(key, codes), self._frauds.frauds

    def index(self, keys: Collection[str]) -> None:
        """So that one payment's features cost what its entities' pasts do, and not the window."""
        if stale := [key for key in keys if self.table.unindexed(key) > MOST_UNINDEXED]:
            indexes = self.table.new_indexes(stale)
            with self._lock:
                self.table = replace(self.table, indexes={**self.table.indexes, **indexes})

    def top_up(self) -> bool:
        """False if so much has changed that only a new window will do."""
        with self._lock:
            seen, now = self._position, _position()
            if now == seen and now.horizon == now.payment:
                return True
            rewritten = _rewritten(seen, now)
            behind = now.payment - seen.payment + now.label - seen.label
            if rewritten is None or behind + len(rewritten) > MOST_TO_TOP_UP:
                return False
            # A writer who was slow to take its lock can name a horizon that is long past.
            now = now._replace(horizon=max(now.horizon, seen.horizon))
            self._take_in(seen, now, rewritten[rewritten <= max(now.payment, seen.payment)])
            self._position = now
            return True

    def _take_in(self, seen: _Position, now: _Position, rewritten: Ints) -> None:
        """All is read before anything is changed, so a failure leaves the window as it was."""
        known = self._ahead.union(rewritten[rewritten > seen.horizon].tolist())
        arrived = [Rows.of(_arrived(seen.horizon, now.payment, known, *self._span).columns())]
        # A label may have come before its payment.
        relabelled = {pk for (pk,) in _frauds_among(seen.horizon, now.payment).rows()}
        if now.label > seen.label:
            relabelled.update(pk for (pk,) in _frauds_labelled(seen.label, now.payment).rows())
        if len(rewritten):
            again = Transaction.objects.filter(among("pk", rewritten))
            arrived.append(Rows.of(Select.of(_within(again, *self._span)).columns()))
        if changed := relabelled.union(rewritten.tolist()):
            ids = Transaction.objects.filter(among("pk", changed)).values("external_id")
            fresh = self._read_frauds(Label.objects.filter(external_id__in=ids))
            self._frauds = self._frauds.replacing(changed, fresh)
        if len(rewritten):
            self.table.remove(rewritten)
        for rows in arrived:
            self.table = self.table.extended(rows)
        self._ahead = {pk for pk in known if pk > now.horizon}
        self._ahead.update(arrived[0].ids[arrived[0].ids > now.horizon].tolist())

    def _load(self, other: "Window | None") -> None:
        table, lacking = PaymentTable(), [range(self.reaches_back_to, self.end + 1)]
        if other:
            shared = self._shared_with(other)
            with other._lock:
                self._position = other._position
                table = other.table.during(shared)
            lacking = [range(self.reaches_back_to, shared.start), range(shared.stop, self.end + 1)]
        else:
            self._position = _position()
        for times in lacking:
            for rows in _read_during(times, self._position.payment):
                table = table.extended(rows)
        reported = frauds_reported(self.start, self.end, self._delay_days)
        self.table, self._ahead = table, table.ids_above(self._position.horizon)
        self._frauds = self._read_frauds(reported.filter(payment__pk__lte=self._position.payment))

    def _read_frauds(self, labels: QuerySet[Label]) -> KnownFrauds:
        return read_frauds(labels, self.start, self.end, self._delay_days)

    def _shared_with(self, other: "Window") -> range:
        return range(max(self.reaches_back_to, other.reaches_back_to), min(self.end, other.end) + 1)


def _rewritten(seen: _Position, now: _Position) -> Ints | None:
    """The payments that have changed in place, or None if any may have."""
    listed: list[Any] = []
    if now.rewrite > seen.rewrite:
        since = Rewrite.objects.filter(pk__gt=seen.rewrite, pk__lte=now.rewrite)
        listed = list(since.values_list("payments", flat=True))
    if len(listed) != now.rewrites - seen.rewrites:
        return None
    return np.unique(np.frombuffer(b"".join(listed), np.int64)[::2])


def _read_during(milliseconds: range, last_id: int) -> Iterator[Rows]:
    """A day at a time, so that the text of many payments is never held at once."""
    stored = Transaction.objects.filter(pk__lte=last_id)
    for since in milliseconds[::DAY]:
        day = _within(stored, as_time(since), as_time(min(since + DAY, milliseconds.stop)))
        # In order of time, which makes each later sort quick.
        yield Rows.of(Select.of(day.order_by("occurred_at")).columns())


def _within(payments: Any, since: datetime, until: datetime) -> QuerySet[Transaction, Any]:
    paid = purchases(payments).filter(occurred_at__gte=since, occurred_at__lt=until)
    return paid.values_list(*COLUMNS)


@built_once
def _arrived(
    after: int, last: int, known: Collection[int], since: datetime, until: datetime
) -> QuerySet[Transaction, Any]:
    arrived = Transaction.objects.filter(pk__gt=after, pk__lte=last)
    return _within(arrived.exclude(among("pk", known)), since, until)


@built_once
def _frauds_among(after: int, last: int) -> QuerySet[Label, Any]:
    arrived = Transaction.objects.filter(pk__gt=after, pk__lte=last).values("external_id")
    frauds = Label.objects.filter(value=Truth.FRAUD, external_id__in=arrived)
    return frauds.values_list("payment__pk")


@built_once
def _frauds_labelled(after: int, last_payment: int) -> QuerySet[Label, Any]:
    """Payments that have ever been called fraud, and have a new label."""
    labelled = Label.objects.filter(pk__gt=after).values("external_id")
    frauds = Label.objects.filter(value=Truth.FRAUD, external_id__in=labelled)
    return frauds.filter(payment__pk__lte=last_payment).values_list("payment__pk")


def _position() -> _Position:
    """In one statement, so that they are all of one moment."""
    lasts = ", ".join([horizon_sql(Transaction), *map(last_id_sql, (Transaction, Label, Rewrite))])
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {lasts}, rewrites FROM {OrganisationSettings._meta.db_table}")
        return _Position._make(cursor.fetchone())
