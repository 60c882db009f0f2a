"""An admin's say over where messages go."""

import base64
import secrets
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_event
from reviewqueue.events.messages import TEST, publish
from reviewqueue.events.models import MAX_URL_LENGTH, Delivery, DeliveryStatus, Endpoint, Message
from reviewqueue.events.ordering import last_place, place_of
from reviewqueue.webhooks.addresses import vetted
from reviewqueue.webhooks.parts import in_parts, update_in_parts


def add_endpoint(url: str, *, actor: str) -> Endpoint:
    """It is sent what happens from now on."""
    if len(url) > MAX_URL_LENGTH:
        raise Refusal(f"An address can have at most {MAX_URL_LENGTH:,} characters.")
    parts, _ = vetted(url)
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    cursor = last_place(Message)
    with transaction.atomic():
        endpoint = Endpoint.objects.create(url=parts.url, secret=secret, cursor=cursor)
        # The host alone, since a path or a query often holds a token.
        record_event("webhook.added", endpoint.subject, actor=actor, host=parts.host)
    return endpoint


def remove_endpoint(endpoint: Endpoint, *, actor: str) -> None:
    """If it is cut short, the endpoint is left paused, to be removed again."""
    set_paused(endpoint, True, actor=actor)
    for part in in_parts(endpoint.deliveries.all()):
        part.delete()
    with transaction.atomic():
        record_event("webhook.removed", endpoint.subject, actor=actor)
        endpoint.delete()


def set_paused(endpoint: Endpoint, is_paused: bool, *, actor: str) -> None:
    """What happens meanwhile is kept, and sent on resuming."""
    if not is_paused:
        # Or the time spent paused would count towards giving up.
        pending = endpoint.deliveries.filter(status=DeliveryStatus.PENDING)
        update_in_parts(pending, queued_at=timezone.now())
    with transaction.atomic():
        this = Endpoint.objects.filter(pk=endpoint.pk)
        this.update(is_paused=is_paused, next_turn=timezone.now())
        action = "webhook.paused" if is_paused else "webhook.resumed"
        record_event(action, endpoint.subject, actor=actor)


@transaction.atomic
def send_test(endpoint: Endpoint, *, actor: str) -> None:
    _wake(endpoint)
    Delivery.objects.create(endpoint=endpoint, message=publish(TEST, by=actor))
    record_event("webhook.tested", endpoint.subject, actor=actor)


def replay(
    endpoint: Endpoint, deliveries: QuerySet[Delivery], *, actor: str, cursor: int | None = None
) -> int:
    """Send these again, under the ids that they had, and read the feed again from any `cursor`.

    The event comes last, so that a form that was cut short can be sent again to finish the work.
    """
    now, theirs = timezone.now(), deliveries.filter(endpoint=endpoint)
    count = update_in_parts(theirs, status=DeliveryStatus.PENDING, queued_at=now, due_at=now)
    with transaction.atomic():
        _wake(endpoint)
        if cursor is not None:
            Endpoint.objects.filter(pk=endpoint.pk, cursor__gt=cursor).update(cursor=cursor)
        record_event("webhook.replayed", endpoint.subject, actor=actor, deliveries=count)
    return count


def replay_since(endpoint: Endpoint, since: datetime, *, actor: str) -> int:
    """Send every message from then on, even those from before the endpoint was added."""
    messages = Message.objects.filter(created_at__gte=since).exclude(type=TEST)
    first = messages.order_by("pk").values_list("pk", flat=True).first()
    last_place(Message)
    cursor = place_of(Message.objects.get(pk=first)) - 1 if first else None
    replay(endpoint, Delivery.objects.filter(message__in=messages), actor=actor, cursor=cursor)
    return messages.count()


def _wake(endpoint: Endpoint) -> None:
    Endpoint.objects.filter(pk=endpoint.pk, failures__gt=0).update(
        failures=0, next_turn=timezone.now()
    )
