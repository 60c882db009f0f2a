"""How much bulk work goes into one commit, for which a single payment may have to wait."""

from datetime import timedelta

from django.utils import timezone

from reviewqueue.database.priority import IN_USE_SECONDS
from reviewqueue.transactions.models import Batch

# Small commits are slower in all, so they are made only while there is a checkout to spare.
ROWS_BESIDE_CHECKOUT = 200


def rows_at_once(usual: int, *, with_indexes: bool = False) -> int:
    """Rows take twice as long to store `with_indexes` on their entities."""
    few = ROWS_BESIDE_CHECKOUT // 2 if with_indexes else ROWS_BESIDE_CHECKOUT
    recent = Batch.objects.filter(
        received_at__gt=timezone.now() - timedelta(seconds=IN_USE_SECONDS)
    )
    return min(usual, few) if recent.filter(is_single=True).exists() else usual
