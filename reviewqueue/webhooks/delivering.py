"""Working through what an endpoint is owed. All of it is rows, so any process may die."""

import time
from collections import defaultdict
from datetime import datetime, timedelta
from http import HTTPStatus
from math import ceil

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.database.selects import among
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.log import SYSTEM
from reviewqueue.events.messages import DECIDED, TEST, read_feed
from reviewqueue.events.models import Delivery, DeliveryStatus, Endpoint, Message
from reviewqueue.events.ordering import last_place
from reviewqueue.webhooks.endpoints import set_paused
from reviewqueue.webhooks.parts import update_in_parts
from reviewqueue.webhooks.rounds import ROUND_SECONDS, Attempt, send_round

RETRY_SECONDS = (2, 5, 15, 60, 300, 1_800, 3_600)
GIVE_UP_AFTER = timedelta(days=3)
LEASE_TIME, LONGEST_PAUSE_SECONDS = timedelta(seconds=30), 30
# Each is written in one transaction, which a payment on SQLite may have to wait for.
A_ROUND, MADE_OUT_AT_ONCE = 256, 500
# After so many tries, a change takes its turn with the rest.
TRIES_AHEAD = 5


def endpoints_with_work() -> list[int]:
    free = Endpoint.objects.filter(is_paused=False, next_turn__lte=timezone.now())
    if not free.exists():
        return []
    has_work = Q(cursor__lt=last_place(Message)) | Exists(_due().filter(endpoint=OuterRef("pk")))
    return list(free.filter(has_work).values_list("pk", flat=True))


def deliver_some(endpoint_id: int) -> bool:
    """Take the endpoint for one round. False if there was nothing to send, or it is not free."""
    now, this = timezone.now(), Endpoint.objects.filter(pk=endpoint_id)
    if not this.filter(is_paused=False, next_turn__lte=now).update(next_turn=now + LEASE_TIME):
        return False
    endpoint = this.get()
    has_more = _make_out_deliveries(endpoint)
    deliveries = _next_round(endpoint)
    _record(endpoint, send_round(endpoint, deliveries))
    # A change can go ahead of a backlog only once the feed has been read as far as it.
    until = time.monotonic() + ROUND_SECONDS
    while has_more and time.monotonic() < until:
        has_more = _make_out_deliveries(endpoint)
    return bool(deliveries)


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.PENDING, due_at__lte=timezone.now())


def _next_round(endpoint: Endpoint) -> list[Delivery]:
    """The most urgent come first."""
    due = _due().filter(endpoint=endpoint).select_related("message")
    # An admin is waiting for a test, so it goes ahead of any backlog.
    tests = due.filter(message__subject="", message__type=TEST)
    if endpoint.failures:
        # One is enough to learn whether a receiver that was down is back.
        return list(dict.fromkeys([*tests, *due.order_by("attempts", "-pk")[:1]]))
    # The least tried go first, so that those it refuses hold up no others.
    in_turn = due.order_by("attempts", "-is_change", "pk")
    # `IN`, or SQLite would not look it up in the index.
    changes = in_turn.filter(attempts__in=range(TRIES_AHEAD), is_change__in=[True])
    ahead = _with_earlier_messages(list(changes[: A_ROUND // 2]))
    rest = [
        each for each in in_turn[:A_ROUND] if not each.is_change or each.attempts >= TRIES_AHEAD
    ]
    return list(dict.fromkeys([*tests, *ahead, *rest]))[:A_ROUND]


def _with_earlier_messages(changes: list[Delivery]) -> list[Delivery]:
    """Oldest first, so that a change does not overtake an untried message about its payment."""
    if not changes:
        return []
    subjects = {each.message.subject for each in changes}
    messages = list(Message.objects.filter(subject__in=subjects).values_list("pk", flat=True))
    theirs = Delivery.objects.filter(endpoint=changes[0].endpoint_id, message__in=messages)
    untried = [each for each in theirs.select_related("message") if not each.attempts]
    return sorted({*changes, *untried}, key=lambda each: each.message_id)


def _make_out_deliveries(endpoint: Endpoint) -> bool:
    """For one page of the feed. Returns whether there are more."""
    page = read_feed(after=endpoint.cursor, most=MADE_OUT_AT_ONCE)
    if page.cursor == endpoint.cursor:
        return False
    owed = {each.pk: _is_change(each) for each in page.messages}
    unmoved = Endpoint.objects.filter(pk=endpoint.pk, cursor=endpoint.cursor)
    # After a replay, some have one already. With no endpoint named, each is found by its message.
    made = Delivery.objects.filter(among("message", owed)).values_list("message", "endpoint")
    with transaction.atomic():
        # A replay or another worker may have moved the cursor meanwhile.
        if not unmoved.update(cursor=page.cursor):
            return False
        for message_id, endpoint_id in made:
            if endpoint_id == endpoint.pk:
                del owed[message_id]
        now = timezone.now()
        insert_columns(
            Delivery,
            {"message_id": list(owed), "is_change": list(owed.values())},
            endpoint_id=endpoint.pk,
            status=DeliveryStatus.PENDING.value,
            queued_at=now,
            due_at=now,
            attempts=0,
            result="",
        )
    endpoint.cursor = page.cursor
    return page.has_more


def _is_change(message: Message) -> bool:
    return message.type == DECIDED and (message.sequence or 0) > 1


def _record(endpoint: Endpoint, attempts: list[Attempt]) -> None:
    now, failures = timezone.now(), endpoint.failures
    asked = max((result.holds_all_for for _, result in attempts), default=0)
    if attempts:
        is_down = asked or all(result.may_be_down for _, result in attempts)
        failures = failures + 1 if is_down else 0
    pause = min(2 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS) if failures else 0
    alike = _by_outcome(attempts, now)
    if endpoint.failures and not failures:
        # It is back, so nothing need wait out its back-off.
        pending = endpoint.deliveries.filter(status=DeliveryStatus.PENDING)
        update_in_parts(pending.filter(due_at__gt=now), due_at=now)
    with transaction.atomic():
        Endpoint.objects.filter(pk=endpoint.pk).update(
            failures=failures, next_turn=now + timedelta(seconds=max(pause, asked))
        )
        for (status, wait, text), ids in alike.items():
            Delivery.objects.filter(among("pk", ids)).update(
                status=status,
                attempts=F("attempts") + 1,
                attempted_at=now,
                due_at=now + timedelta(seconds=wait),
                result=text,
            )
        if any(result.status == HTTPStatus.GONE for _, result in attempts):
            set_paused(endpoint, True, actor=SYSTEM)


def _by_outcome(attempts: list[Attempt], now: datetime) -> dict[tuple[str, int, str], list[int]]:
    """Ids by status, seconds to wait and result, so that a round needs few statements."""
    alike: dict[tuple[str, int, str], list[int]] = defaultdict(list)
    for delivery, result in attempts:
        if result.is_delivered:
            status = DeliveryStatus.DELIVERED
        elif delivery.message.type == TEST or now - delivery.queued_at > GIVE_UP_AFTER:
            status = DeliveryStatus.FAILED
        else:
            status = DeliveryStatus.PENDING
        wait = RETRY_SECONDS[min(delivery.attempts, len(RETRY_SECONDS) - 1)]
        alike[status, max(wait, ceil(result.retry_after)), result.text[:200]].append(delivery.pk)
    return alike
