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


@transaction.atomic
def remove_endpoint(endpoint: Endpoint, *, actor: str) -> None:
    record_event("webhook.removed", endpoint.subject, actor=actor)
    endpoint.delete()


@transaction.atomic
def set_paused(endpoint: Endpoint, is_paused: bool, *, actor: str) -> None:
    """What happens meanwhile is kept, and sent on resuming."""
    Endpoint.objects.filter(pk=endpoint.pk).update(is_paused=is_paused, next_turn=timezone.now())
    if not is_paused:
        # Or the time spent paused would count towards giving up.
        endpoint.deliveries.filter(status=DeliveryStatus.PENDING).update(queued_at=timezone.now())
    record_event(
        "webhook.paused" if is_paused else "webhook.resumed", endpoint.subject, actor=actor
    )


@transaction.atomic
def send_test(endpoint: Endpoint, *, actor: str) -> None:
    _wake(endpoint)
    Delivery.objects.create(endpoint=endpoint, message=publish(TEST, by=actor))
    record_event("webhook.tested", endpoint.subject, actor=actor)


@transaction.atomic
def replay(endpoint: Endpoint, deliveries: QuerySet[Delivery], *, actor: str) -> int:
    """Send these again, under the ids that they had."""
    _wake(endpoint)
    now = timezone.now()
    count = deliveries.filter(endpoint=endpoint).update(
        status=DeliveryStatus.PENDING, queued_at=now, due_at=now
    )
    record_event("webhook.replayed", endpoint.subject, actor=actor, deliveries=count)
    return count


def replay_since(endpoint: Endpoint, since: datetime, *, actor: str) -> int:
    """Send every message from then on, even those from before the endpoint was added."""
    messages = Message.objects.filter(created_at__gte=since).exclude(type=TEST)
    first = messages.order_by("pk").values_list("pk", flat=True).first()
    last_place(Message)
    with transaction.atomic():
        if first:
            cursor = place_of(Message.objects.get(pk=first)) - 1
            Endpoint.objects.filter(pk=endpoint.pk, cursor__gt=cursor).update(cursor=cursor)
        replay(endpoint, Delivery.objects.filter(message__in=messages), actor=actor)
    return messages.count()


def _wake(endpoint: Endpoint) -> None:
    Endpoint.objects.filter(pk=endpoint.pk, failures__gt=0).update(
        failures=0, next_turn=timezone.now()
    )
