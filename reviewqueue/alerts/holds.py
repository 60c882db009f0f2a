"""Which payments a confirmed fraud holds, and how an alert says so."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import compress
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Now

from reviewqueue.alerts.confirmed_frauds import (
    HAS_A_LINK,
    HOLD_ENTITIES,
    Fraud,
    Link,
    by_entity,
    frauds_linked_to,
    is_on_a_link,
    links_in,
)
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.database.selects import Select, among, as_utc, built_once
from reviewqueue.transactions.days import day_of, team_zone
from reviewqueue.transactions.entity_types import in_words
from reviewqueue.transactions.models import Label, Transaction, Truth
from reviewqueue.transactions.organisation import current_organisation

# From so many payments on, it is quicker to start from the recent frauds than from their links.
MANY_PAYMENTS = 200
# A payment dated this long before a fraud became known, and decided after, is being replayed.
REPLAYED = timedelta(days=30)


class Hold(NamedTuple):
    # The fraud's payment.
    fraud_id: int
    # It names no value, so it needs no erasing.
    text: str


class HoldsAhead:
    """Holds that are found before the deciding transaction, and used if nothing has changed."""

    def __init__(self, payment_ids: Collection[int]) -> None:
        self._ids, self._holds = payment_ids, dict[int, Hold]()
        self._basis: object = None

    def refresh(self) -> None:
        if (basis := _basis()) != self._basis:
            self._basis, self._holds = basis, find_holds(self._ids)

    def among(self, payment_ids: Collection[int]) -> dict[int, Hold]:
        if self._basis is None or self._basis != _basis():
            return find_holds(payment_ids)
        return {pk: hold for pk, hold in self._holds.items() if pk in payment_ids}


def _basis() -> object:
    last_label = Label.objects.order_by("-pk").values_list("pk").first()
    days = current_review_settings().hold_after_fraud_days
    return last_label, days, current_organisation().rewrites


def find_holds(payment_ids: Collection[int]) -> dict[int, Hold]:
    """For those of the payments that share a card, device or email with a confirmed fraud."""
    if not (payment_ids and (days := current_review_settings().hold_after_fraud_days)):
        return {}
    period = timedelta(days)
    starts = payment_ids
    if len(payment_ids) >= MANY_PAYMENTS:
        sharing = _sharing_with_recent_frauds(payment_ids, period)
        starts = {ids[0] for ids in sharing.values()}
        payment_ids = set().union(*sharing.values())
    if not (starts and (frauds := frauds_linked_to(starts))):
        return {}
    holds, zone = {}, team_zone()
    for pk, at, *values in _on_links(payment_ids, *by_entity(frauds)).rows():
        paid_at, shared = as_utc(at), defaultdict(list)
        for link in links_in(values):
            covering = (each for each in frauds.get(link, ()) if _covers(each, pk, paid_at, period))
            # The earliest, so that further verdicts do not reword the alert.
            if fraud := next(covering, None):
                shared[fraud].append(link[0])
        if shared:
            fraud = max(shared, key=lambda each: len(shared[each]))
            holds[pk] = Hold(fraud.payment_id, _wording(fraud, shared[fraud], zone))
    return holds


def _covers(fraud: Fraud, payment_id: int, paid_at: datetime, period: timedelta) -> bool:
    """By the payment's date and not the clock, so that a replay holds what a live run would."""
    is_replayed = fraud.known_at - paid_at > REPLAYED
    start = fraud.paid_at if is_replayed else fraud.known_at
    return payment_id != fraud.payment_id and paid_at - start < period


def _wording(fraud: Fraud, entities: list[str], zone: ZoneInfo) -> str:
    day = day_of(fraud.known_at if fraud.is_dated else fraud.paid_at, zone)
    date = f"{day.day} {day:%b %Y}"
    same = f"Same {in_words(entities)}"
    if fraud.is_dated:
        return f"{same} as a payment confirmed as fraud on {date}"
    return f"{same} as a payment of {date} that was confirmed as fraud"


def _sharing_with_recent_frauds(
    payment_ids: Collection[int], period: timedelta
) -> dict[Link, list[int]]:
    """The payments on each link that has lately been called fraud, rightly or not."""
    first, last = min(payment_ids), max(payment_ids)
    # A batch's ids are usually a run, and a range is far quicker to read than a list.
    is_a_run = last - first + 1 == len(payment_ids)
    chosen = Q(pk__range=(first, last)) if is_a_run else among("pk", payment_ids)
    linked = Transaction.objects.filter(chosen, HAS_A_LINK)
    # By a copy of the time, or a planner may walk its index from the oldest payment stored.
    by_time = linked.order_by(Coalesce("occurred_at", Now())).values_list("occurred_at", flat=True)
    if not (earliest := by_time.first()):
        return {}
    # No fraud became known later than either of these, and the first has an index.
    since = earliest - period
    labels = Label.objects.filter(value=Truth.FRAUD, recorded_at__gt=since, ranked_at__gt=since)
    frauds = Transaction.objects.filter(external_id__in=labels.values("external_id"))
    reported = [
        set(each) - {""} for each in Select.of(frauds.values_list(*HOLD_ENTITIES)).columns()
    ]
    if not any(reported):
        return {}
    ids, *columns = Select.of(linked.values_list("pk", *HOLD_ENTITIES)).columns()
    sharing = defaultdict(list)
    for entity, values, wanted in zip(HOLD_ENTITIES, columns, reported, strict=True):
        for pk, value in compress(zip(ids, values, strict=True), map(wanted.__contains__, values)):
            sharing[entity, value].append(pk)
    return sharing


@built_once
def _on_links(payment_ids: Collection[int], *values: Collection[str]) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.filter(among("pk", payment_ids), is_on_a_link(*values))
    return payments.values_list("pk", "occurred_at", *HOLD_ENTITIES)
