"""The snapshot, kept in this process and brought up to date before each use.

Reading millions of rows takes seconds, so only what has changed is read again: payments, labels and
scores by their ids, and everything else by its events.
"""

import threading
from collections import defaultdict
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Max, QuerySet

from reviewqueue.analytics.evidence import reading
from reviewqueue.analytics.evidence.columns import Columns
from reviewqueue.analytics.evidence.completeness import Chargebacks, Coverage, Period
from reviewqueue.analytics.evidence.extras import Extras
from reviewqueue.analytics.evidence.snapshot import Cursors, Snapshot
from reviewqueue.database.chunks import chunked
from reviewqueue.events.models import Event
from reviewqueue.events.ordering import feed, last_place
from reviewqueue.registry.models import Score
from reviewqueue.transactions.models import Label, Transaction
from reviewqueue.transactions.organisation import current_organisation

ROWS_AT_ONCE = 100_000

_lock = threading.Lock()
# With the count of times that stored payments had been rewritten when they were read, and the
# zone in which their days were cut.
_held: tuple[Snapshot, int, str] | None = None


def current_snapshot() -> Snapshot:
    global _held
    with _lock:
        organisation, cursors = current_organisation(), _present_cursors()
        if _held and _held[1:] == (organisation.rewrites, organisation.time_zone):
            snapshot = _held[0]
        else:
            snapshot = Snapshot(Columns(), Cursors(), Chargebacks(), Coverage(), None, Extras())
        if cursors != snapshot.cursors:
            snapshot = _brought_up_to(cursors, snapshot, ZoneInfo(organisation.time_zone))
        days = organisation.outcomes_complete_after_days
        coverage = snapshot.chargebacks.coverage(days or 0, snapshot.columns)
        if (days, coverage) != (snapshot.complete_after, snapshot.coverage):
            snapshot = replace(snapshot, complete_after=days, coverage=coverage)
        _held = snapshot, organisation.rewrites, organisation.time_zone
        return snapshot


def present_complete_period() -> Period | None:
    """Reads nothing until an admin has said after how many days outcomes are complete."""
    is_set = current_organisation().outcomes_complete_after_days is not None
    return current_snapshot().complete_period if is_set else None


def forget_snapshot() -> None:
    global _held
    with _lock:
        _held = None


def _present_cursors() -> Cursors:
    # Payments last, so that whatever the other cursors reach has its payment within that one.
    event = last_place(Event)
    others = (
        model.objects.aggregate(last=Max("pk"))["last"] for model in (Score, Label, Transaction)
    )
    return Cursors(event, *(last or 0 for last in others))


def _brought_up_to(cursors: Cursors, snapshot: Snapshot, zone: ZoneInfo) -> Snapshot:
    seen, parts, outcomes = snapshot.cursors, [snapshot.columns], snapshot.chargebacks
    for first in range(seen.payment + 1, cursors.payment + 1, ROWS_AT_ONCE):
        span = first, min(first + ROWS_AT_ONCE - 1, cursors.payment)
        arrived = Transaction.objects.filter(pk__range=span)
        part = reading.with_decisions(reading.new_columns(arrived, zone), arrived, snapshot.extras)
        alerted = Transaction.objects.filter(
            alert__transaction__gte=span[0], alert__transaction__lte=span[1]
        )
        part, outcomes = _labelled(reading.with_alerts(part, alerted), outcomes, arrived)
        parts.append(part)
    columns = Columns.joined(parts) if len(parts) > 1 else snapshot.columns

    if cursors.label > seen.label:
        # Of a first reading's labels, only late ones may have had no payment to be read with.
        news = Label.objects.filter(pk__gt=seen.label)
        if not seen.payment:
            news = Label.objects.filter(is_late=True)
        columns, outcomes = _labelled(columns, outcomes, news)
    if seen.payment:
        columns = _with_changes(columns, snapshot, cursors.event)
    return replace(snapshot, columns=columns, cursors=cursors, chargebacks=outcomes)


def _labelled(
    columns: Columns, outcomes: Chargebacks, named_by: QuerySet[Any]
) -> tuple[Columns, Chargebacks]:
    """With every label of the payments that these rows name."""
    labels = reading.read_labels(
        Label.objects.filter(external_id__in=named_by.values("external_id"))
    )
    return reading.with_labels(columns, labels), outcomes.with_labels(labels, columns)


def _with_changes(columns: Columns, before: Snapshot, last_event: int) -> Columns:
    changed: dict[str, set[int]] = defaultdict(set)
    spans = []
    events = feed(Event, after=before.cursors.event, up_to=last_event)
    # Not by `snapshot__first_payment`: for such a lookup Django keeps an exception, and with it
    # every caller's arrays, until the garbage collector runs.
    for subject, snapshot in events.values_list("subject", "snapshot"):
        first, last = snapshot.get("first_payment"), snapshot.get("last_payment")
        kind, _, number = subject.partition(":")
        if kind in ("alert", "transaction"):
            changed[kind].add(int(number))
        # Later payments have just been read whole.
        if first is not None and first <= before.cursors.payment:
            spans.append((first, min(last, before.cursors.payment)))

    payments = Transaction.objects.all()
    if spans:
        firsts, lasts = zip(*spans, strict=True)
        decided = payments.filter(pk__range=(min(firsts), max(lasts)))
        columns = reading.with_decisions(columns, decided, before.extras)
    for ids in chunked(changed["alert"]):
        columns = reading.with_alerts(columns, payments.filter(alert__in=ids))
    for ids in chunked(changed["transaction"]):
        columns = reading.with_statuses(columns, payments.filter(pk__in=ids))
    return columns
