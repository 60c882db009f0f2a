"""The facts, kept in this process and brought up to date before each use.

Reading millions of rows takes seconds, so only what has changed is read again: payments, labels and
scores by their ids, and everything else by its events.
"""

import threading
from collections import defaultdict
from dataclasses import replace

from django.db.models import Max

from reviewqueue.database import chunked
from reviewqueue.events.feed import feed, last_place
from reviewqueue.evidence import reading
from reviewqueue.evidence.columns import Columns
from reviewqueue.evidence.completeness import Period, complete_period, outcomes_span
from reviewqueue.evidence.extras import Extras
from reviewqueue.evidence.facts import Facts, Marks
from reviewqueue.registry.models import Score
from reviewqueue.transactions.models import Label, Transaction
from reviewqueue.transactions.team import current_team

_lock = threading.Lock()
# With the count of times that stored payments had been rewritten when they were read.
_held: tuple[Facts, int] | None = None


def current_facts() -> Facts:
    global _held
    with _lock:
        team, marks = current_team(), _present_marks()
        if _held and _held[1] == team.rewrites:
            facts = _held[0]
        else:
            facts = Facts(Columns(), Marks(), None, None, Extras())
        if marks != facts.marks:
            facts = _brought_up_to(marks, facts)
        days = team.outcomes_complete_after_days
        period = None if days is None else complete_period(days, facts.outcomes, facts.columns)
        if period != facts.complete_period:
            facts = replace(facts, complete_period=period)
        _held = facts, team.rewrites
        return facts


def present_complete_period() -> Period | None:
    """Reads nothing until an admin has said after how many days outcomes are complete."""
    is_set = current_team().outcomes_complete_after_days is not None
    return current_facts().complete_period if is_set else None


def forget_facts() -> None:
    global _held
    with _lock:
        _held = None


def _present_marks() -> Marks:
    # Payments last, so that whatever the other marks reach has its payment within that one.
    event = last_place()
    others = (
        model.objects.aggregate(last=Max("pk"))["last"] for model in (Score, Label, Transaction)
    )
    return Marks(event, *(last or 0 for last in others))


def _brought_up_to(marks: Marks, facts: Facts) -> Facts:
    seen, columns, outcomes = facts.marks, facts.columns, facts.outcomes
    arrived = Transaction.objects.filter(pk__gt=seen.payment, pk__lte=marks.payment)
    if marks.payment > seen.payment:
        columns = reading.with_payments(columns, arrived)
        trained_on = facts.extras.live_rows_trained_on(columns)
        columns = reading.with_screenings(columns, arrived, trained_on)
        alerted = Transaction.objects.filter(alert__transaction__gt=seen.payment)
        columns = reading.with_alerts(columns, alerted)
    if (marks.label, marks.payment) != (seen.label, seen.payment):
        labels = Label.objects.all()
        if seen.label:
            news = labels.filter(pk__gt=seen.label).values("external_id")
            labels = labels.filter(
                external_id__in=news.union(arrived.values("external_id"), all=True)
            )
        frame = reading.read_labels(labels)
        columns = reading.with_labels(columns, frame)
        outcomes = outcomes_span(outcomes, frame, columns)
    if seen.payment:
        columns = _with_changes(columns, facts, marks.event)
    return replace(facts, columns=columns, marks=marks, outcomes=outcomes)


def _with_changes(columns: Columns, before: Facts, last_event: int) -> Columns:
    changed: dict[str, set[int]] = defaultdict(set)
    spans = []
    events = feed(after=before.marks.event, up_to=last_event)
    for subject, first, last in events.values_list(
        "subject", "snapshot__first_payment", "snapshot__last_payment"
    ):
        kind, _, number = subject.partition(":")
        if kind in ("alert", "transaction"):
            changed[kind].add(int(number))
        # Later payments have just been read whole.
        if first is not None and first <= before.marks.payment:
            spans.append((first, min(last, before.marks.payment)))

    payments, trained_on = Transaction.objects.all(), before.extras.live_rows_trained_on(columns)
    if spans:
        firsts, lasts = zip(*spans, strict=True)
        screened = payments.filter(pk__range=(min(firsts), max(lasts)))
        columns = reading.with_screenings(columns, screened, trained_on)
    for ids in chunked(changed["alert"]):
        columns = reading.with_alerts(columns, payments.filter(alert__in=ids))
    for ids in chunked(changed["transaction"]):
        columns = reading.with_statuses(columns, payments.filter(pk__in=ids))
    return columns
