"""The feed that other systems read, by webhook or by asking."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import orjson
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.models import Message
from reviewqueue.events.ordering import feed, last_place, place_of

DECIDED, WITHDRAWN = "transaction.decided", "transaction.withdrawn"
INPUTS_CHANGED, TEST = "batch.inputs_changed", "webhook.test"


class Page(NamedTuple):
    messages: list[Message]
    cursor: int
    has_more: bool


def last_sequences(ids: Collection[str]) -> dict[str, int]:
    """Of each payment that has had a message. They go on counting after a withdrawal."""
    return dict(zip(*_about(ids).columns(), strict=True))


@built_once
def _about(ids: Collection[str]) -> QuerySet[Message, Any]:
    said = Message.objects.filter(among("subject", ids)).order_by("sequence")
    return said.values_list("subject", "sequence")


def publish_about_payments(type: str, news: Sequence[dict[str, Any]]) -> None:
    """Each has the sender's `id`, and the `sequence` after its last.

    Hold a lock that keeps others from publishing about these payments.
    """
    columns: dict[str, list[Any]] = {
        "subject": [each["id"] for each in news],
        "sequence": [each["sequence"] for each in news],
        "data_json": list(map(bytes.decode, map(orjson.dumps, news))),
    }
    insert_columns(Message, columns, type=type, created_at=timezone.now())


def publish(type: str, **data: object) -> Message:
    return Message.objects.create(type=type, subject="", data_json=orjson.dumps(data).decode())


def read_feed(*, after: int, most: int) -> Page:
    last = last_place(Message)
    # A test is for its own endpoint alone.
    found = list(feed(Message, after=after, up_to=last).exclude(type=TEST)[: most + 1])
    if len(found) > most:
        return Page(found[:most], place_of(found[most - 1]), True)
    return Page(found, max(last, after), False)


def envelope(message: Message) -> dict[str, Any]:
    # With the installation's mark, so that a receiver never takes a new one's for a repeat.
    mark = salted_hmac("message ids", "", secret=settings.CARD_KEY).hexdigest()[:8]
    return {
        "id": f"msg_{mark}_{message.pk}",
        "type": message.type,
        "timestamp": message.created_at.isoformat().replace("+00:00", "Z"),
        "data": orjson.loads(message.data_json),
    }
