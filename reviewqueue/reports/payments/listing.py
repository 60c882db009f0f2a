"""The list of payments, latest first.

A filter has no index, so each step looks at a fixed number of payments and says how far it got.
A page of a rare kind then takes several quick requests, and never one slow one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import Exact, IsNull

from reviewqueue.alerts.shared_links import has_label
from reviewqueue.analytics.categories import Category, category_text
from reviewqueue.analytics.payments import from_microseconds, to_microseconds
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.related import attach
from reviewqueue.database.selects import among
from reviewqueue.errors import Unreadable
from reviewqueue.reports.payments.search import Found
from reviewqueue.reports.results import PENDING, Result, results_for
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.models import Batch, Decision, Outcome, Transaction, Truth

LOOKED_AT, STEPS_A_PAGE = 8_000, 2
HISTORY, UNLABELLED = "history", "none"
DECISIONS = {
    Outcome.APPROVE.value: "Approved",
    Outcome.HOLD.value: "On hold",
    Outcome.REJECT.value: "Rejected",
    PENDING: "Not scored yet",
    HISTORY: "History",
}
FIELDS = ("currency", "merchant", "status")


class Place(NamedTuple):
    """In the list. What comes after it is earlier, or as early with a lower id."""

    at: datetime
    pk: int

    def __str__(self) -> str:
        return f"{to_microseconds(self.at)}_{self.pk}"

    @classmethod
    def read(cls, cursor: str) -> "Place":
        if not (found := re.fullmatch(r"(-?[0-9]{1,16})_([0-9]{1,18})", cursor)):
            raise Unreadable("That is not a cursor from this list. Start from the top.")
        return cls(from_microseconds(int(found[1])), int(found[2]))


class Page(NamedTuple):
    results: list[Result]
    # None at the end of the list.
    reached: Place | None

    @property
    def next_cursor(self) -> str | None:
        return str(self.reached) if self.reached else None


@dataclass(frozen=True)
class PaymentList:
    """Amounts are in the reporting currency, and `end` is not included."""

    found: Found | None = None
    decision: str = ""
    label: str = ""
    start: datetime | None = None
    end: datetime | None = None
    min_amount: int | None = None
    max_amount: int | None = None
    attribute: Category | None = None

    def page(self, cursor: str | None, size: int) -> Page:
        """It may have fewer than `size` and still not be the last."""
        results, place = list[Result](), Place.read(cursor) if cursor else None
        for _ in range(STEPS_A_PAGE):
            some, place = self._step(place, size + 1)
            results += some
            if len(results) > size:
                last = results[size - 1].payment
                return Page(results[:size], Place(last.occurred_at, last.pk))
            if not place:
                break
        return Page(results, place)

    def whole(self) -> Iterator[list[Result]]:
        some, place = self._step(None, CHUNK_ROWS)
        yield some
        while place:
            some, place = self._step(place, CHUNK_ROWS)
            yield some

    def _step(self, after: Place | None, most: int) -> tuple[list[Result], Place | None]:
        places, ends = set[Place](), []
        for source in self.found.sources if self.found else [Transaction.objects.all()]:
            rest = self._in_period(source, after).order_by("-occurred_at", "-pk")
            times = rest.order_by("-occurred_at").values_list("occurred_at", flat=True)
            if self._tests and (edge := [*times[LOOKED_AT : LOOKED_AT + 1]]):
                rest = rest.filter(occurred_at__gte=edge[0])
                ends.append(Place(edge[0], 0))
            rows = rest.filter(*self._tests).values_list("occurred_at", "pk")[:most]
            places.update(some := list(map(Place._make, rows)))
            ends += some[most - 1 :]
        # Beyond this, one source has not been read.
        end = max(ends, default=None)
        ids = [each.pk for each in places if not end or each >= end]
        payments = list(Transaction.objects.filter(among("pk", ids)))
        payments.sort(key=lambda each: (each.occurred_at, each.pk), reverse=True)
        attach(payments, "batch", Batch.objects.only("is_history", "received_at"))
        return list(filter(self._passes, results_for(payments))) if payments else [], end

    def _in_period(
        self, payments: QuerySet[Transaction], after: Place | None
    ) -> QuerySet[Transaction]:
        if self.start:
            payments = payments.filter(occurred_at__gte=self.start)
        # One bound only, since SQLite would walk its index from whichever it met first.
        if after and not (self.end and self.end <= after.at):
            passed = Q(occurred_at=after.at, pk__gte=after.pk)
            return payments.filter(occurred_at__lte=after.at).exclude(passed)
        return payments.filter(occurred_at__lt=self.end) if self.end else payments

    @cached_property
    def _tests(self) -> list[Q]:
        """What the database can tell. `_passes` has the last word."""
        bounds = {
            "reporting_amount__gte": self.min_amount,
            "reporting_amount__lte": self.max_amount,
        }
        tests = [Q(**{name: value}) for name, value in bounds.items() if value is not None]
        outcome = Subquery(Decision.objects.filter(pk=OuterRef("pk")).values("outcome"))
        if self.decision in Outcome.values:
            tests.append(Q(Exact(outcome, self.decision)))
        elif self.decision:
            batches = Batch.objects.filter(
                pk=OuterRef("batch"), is_history=self.decision == HISTORY
            )
            tests += [Q(IsNull(outcome, True)), Q(Exists(batches))]
        if self.label in Truth.values:
            tests.append(has_label(Q(value=self.label)))
        if self.attribute:
            # A run of plain characters is spelled in stored JSON as it is typed.
            part = max(re.findall(r"[A-Za-z0-9 @_-]*", self.attribute.value), key=len)
            name = normal_name(self.attribute.name)
            tests.append(Q(**{f"{name if name in FIELDS else 'attributes_json'}__icontains": part}))
        return tests

    def _passes(self, result: Result) -> bool:
        if self.label and self.label != (result.label.value if result.label else UNLABELLED):
            return False
        if not self.attribute:
            return True
        value = attribute_of(result.payment, self.attribute.name)
        return value.strip().casefold() == self.attribute.value.casefold()


def attribute_of(payment: Transaction, name: str) -> str:
    """By its name in any spelling, or a blank."""
    if (name := normal_name(name)) in FIELDS:
        return str(getattr(payment, name))
    sent = payment.attributes_as_sent.items()
    return next((category_text(value) for each, value in sent if normal_name(each) == name), "")
