"""What an endpoint has not been sent, whether or not it has become a delivery yet."""

from datetime import datetime

from django.db.models import Count, Q, QuerySet

from reviewqueue.events.messages import TEST
from reviewqueue.events.models import DeliveryStatus, Endpoint, Event, Message
from reviewqueue.events.ordering import written_after


def count_owed(endpoint: Endpoint) -> dict[str, int]:
    unsent = endpoint.deliveries.filter(status__in=[DeliveryStatus.PENDING, DeliveryStatus.FAILED])
    counts = unsent.exclude(message__type=TEST).aggregate(
        pending=Count("pk", filter=Q(status=DeliveryStatus.PENDING)),
        retrying=Count("pk", filter=Q(status=DeliveryStatus.PENDING, attempts__gt=0)),
        failed=Count("pk", filter=Q(status=DeliveryStatus.FAILED)),
    )
    counts["pending"] += _unread(endpoint).exclude(delivery__endpoint=endpoint).count()
    return counts


def waiting_since(endpoint: Endpoint) -> datetime | None:
    """When the oldest message that has not been tried was made, or was asked for again."""
    untried = endpoint.deliveries.filter(status=DeliveryStatus.PENDING, attempts=0).order_by("pk")
    made_at = untried.values_list("message__created_at", flat=True)
    # Each kind apart, as the index has them.
    firsts = [made_at.filter(is_change__in=[kind]).first() for kind in (False, True)]
    firsts.append(_unread(endpoint).values_list("created_at", flat=True).first())
    if not (oldest := min(filter(None, firsts), default=None)):
        return None
    replay = Event.objects.filter(subject=endpoint.subject, action="webhook.replayed").last()
    return max(oldest, replay.created_at) if replay else oldest


def _unread(endpoint: Endpoint) -> QuerySet[Message]:
    return written_after(Message, endpoint.cursor).exclude(type=TEST)
