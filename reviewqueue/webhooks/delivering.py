"""Working through what an endpoint is owed. All of it is rows, so any process may die."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from threading import Event

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.events.log import SYSTEM
from reviewqueue.events.messages import DECIDED, TEST, read_feed
from reviewqueue.events.models import Delivery, DeliveryStatus, Endpoint, Message
from reviewqueue.events.ordering import last_place
from reviewqueue.webhooks.endpoints import set_paused
from reviewqueue.webhooks.sending import Result, send

RETRY_SECONDS = (2, 5, 15, 60, 300, 1_800, 3_600)
GIVE_UP_AFTER = timedelta(days=3)
LEASE_TIME, LONGEST_PAUSE_SECONDS = timedelta(seconds=30), 30
AT_ONCE, A_ROUND, MADE_OUT_AT_ONCE = 8, 16, 1_000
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
    _make_out_deliveries(endpoint)
    deliveries, by_payment = _next_round(endpoint), defaultdict(list)
    for each in sorted(deliveries, key=lambda each: each.message_id):
        by_payment[each.message.subject or each.pk].append(each)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = pool.map(partial(_send_in_order, endpoint, Event()), by_payment.values())
        _record(endpoint, [attempt for run in runs for attempt in run])
    return bool(deliveries)


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=DeliveryStatus.PENDING, due_at__lte=timezone.now())


def _next_round(endpoint: Endpoint) -> set[Delivery]:
    due = _due().filter(endpoint=endpoint).select_related("message")
    # An admin is waiting for a test, so it goes ahead of any backlog.
    tests = due.filter(message__subject="", message__type=TEST)
    if endpoint.failures:
        # One is enough to learn whether a receiver that was down is back.
        return {*due.order_by("attempts", "-pk")[:1], *tests}
    # The least tried go first, so that those it refuses hold up no others.
    in_turn = due.order_by("attempts", "-is_change", "pk")
    # `IN`, or SQLite would not look it up in the index.
    changes = in_turn.filter(attempts__in=range(TRIES_AHEAD), is_change__in=[True])
    ahead = _with_earlier_messages(list(changes[:AT_ONCE]))
    rest = [
        each for each in in_turn[:A_ROUND] if not each.is_change or each.attempts >= TRIES_AHEAD
    ]
    return {*list(dict.fromkeys([*ahead, *rest]))[:A_ROUND], *tests}


def _with_earlier_messages(changes: list[Delivery]) -> list[Delivery]:
    """Oldest first, so that a change does not overtake an untried message about its payment."""
    if not changes:
        return []
    subjects = {each.message.subject for each in changes}
    messages = list(Message.objects.filter(subject__in=subjects).values_list("pk", flat=True))
    theirs = Delivery.objects.filter(endpoint=changes[0].endpoint_id, message__in=messages)
    untried = [each for each in theirs.select_related("message") if not each.attempts]
    return sorted({*changes, *untried}, key=lambda each: each.message_id)


def _make_out_deliveries(endpoint: Endpoint) -> None:
    page = read_feed(after=endpoint.cursor, most=MADE_OUT_AT_ONCE)
    if page.cursor == endpoint.cursor:
        return
    with transaction.atomic():
        # Unless a replay has moved the cursor meanwhile.
        if Endpoint.objects.filter(pk=endpoint.pk, cursor=endpoint.cursor).update(
            cursor=page.cursor
        ):
            owed = (
                Delivery(endpoint=endpoint, message=each, is_change=_is_change(each))
                for each in page.messages
            )
            Delivery.objects.bulk_create(owed, ignore_conflicts=True)


def _is_change(message: Message) -> bool:
    return message.type == DECIDED and (message.sequence or 0) > 1


def _send_in_order(
    endpoint: Endpoint, asked_to_wait: Event, deliveries: list[Delivery]
) -> list[tuple[Delivery, Result]]:
    attempts = []
    for each in deliveries:
        if asked_to_wait.is_set():
            break
        attempts.append((each, result := send(endpoint, each.message)))
        if result.holds_all_for:
            asked_to_wait.set()
        if not result.status or result.retry_after:
            break
    return attempts


@transaction.atomic
def _record(endpoint: Endpoint, attempts: list[tuple[Delivery, Result]]) -> None:
    now, failures = timezone.now(), endpoint.failures
    asked = max((result.holds_all_for for _, result in attempts), default=0)
    if attempts:
        is_down = asked or all(result.may_be_down for _, result in attempts)
        failures = failures + 1 if is_down else 0
    pause = min(2 ** min(failures - 1, 10), LONGEST_PAUSE_SECONDS) if failures else 0
    Endpoint.objects.filter(pk=endpoint.pk).update(
        failures=failures, next_turn=now + timedelta(seconds=max(pause, asked))
    )
    if endpoint.failures and not failures:
        # It is back, so nothing need wait out its back-off.
        endpoint.deliveries.filter(status=DeliveryStatus.PENDING, due_at__gt=now).update(due_at=now)

    for delivery, result in attempts:
        is_last = delivery.message.type == TEST or now - delivery.queued_at > GIVE_UP_AFTER
        status = DeliveryStatus.FAILED if is_last else DeliveryStatus.PENDING
        wait = RETRY_SECONDS[min(delivery.attempts, len(RETRY_SECONDS) - 1)]
        Delivery.objects.filter(pk=delivery.pk).update(
            status=DeliveryStatus.DELIVERED if result.is_delivered else status,
            attempts=F("attempts") + 1,
            attempted_at=now,
            due_at=now + timedelta(seconds=max(wait, result.retry_after)),
            result=result.text[:200],
        )
    if any(result.status == HTTPStatus.GONE for _, result in attempts):
        set_paused(endpoint, True, actor=SYSTEM)
