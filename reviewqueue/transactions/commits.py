"""How much bulk work goes into one commit, for which a single payment may have to wait."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import TypeVar

from django.utils import timezone

from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.priority import IN_USE_SECONDS
from reviewqueue.transactions.models import Batch

# Small commits are slower in all, so they are made only while there is a checkout to spare.
ROWS_BESIDE_CHECKOUT = 200

T = TypeVar("T")


def rows_at_once(usual: int, *, with_indexes: bool = False) -> int:
    """Rows take twice as long to store `with_indexes` on their entities."""
    few = ROWS_BESIDE_CHECKOUT // 2 if with_indexes else ROWS_BESIDE_CHECKOUT
    recent = Batch.objects.filter(
        received_at__gt=timezone.now() - timedelta(seconds=IN_USE_SECONDS)
    )
    return min(usual, few) if recent.filter(is_single=True).exists() else usual


def in_commits(rows: Iterable[T], usual: int = CHUNK_ROWS) -> Iterator[list[T]]:
    """Each part is sized when it is asked for, since checkout may begin at any time."""
    rest = iter(rows)
    while some := list(islice(rest, rows_at_once(usual))):
        yield some
