"""Changing any number of deliveries, a few to a commit. Call these outside a transaction."""

from collections.abc import Iterator

from django.db.models import QuerySet

from reviewqueue.database.chunks import chunked
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among
from reviewqueue.events.models import Delivery

# A payment on SQLite may have to wait for one commit.
DELIVERIES_A_COMMIT = 500


def in_parts(deliveries: QuerySet[Delivery]) -> Iterator[QuerySet[Delivery]]:
    """Those that match now, found with no lock held."""
    for ids in chunked(sorted(read_ids(deliveries).tolist()), DELIVERIES_A_COMMIT):
        yield Delivery.objects.filter(among("pk", ids))


def update_in_parts(deliveries: QuerySet[Delivery], **changes: object) -> int:
    return sum(part.update(**changes) for part in in_parts(deliveries))
