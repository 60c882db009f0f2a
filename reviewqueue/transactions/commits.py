"""How much bulk work goes into one commit, for which a single payment may have to wait."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import islice
from typing import TypeVar

from django.db import connection
from django.utils import timezone

from reviewqueue.database.chunks import CHUNK_ROWS, rows_to_a_commit
from reviewqueue.database.locks import MOST_KEYS
from reviewqueue.database.priority import IN_USE_SECONDS
from reviewqueue.transactions.models import Batch

# Small commits are slower in all, so they are made only while there is a checkout to spare.
ROWS_BESIDE_CHECKOUT = 200
# A small shop's payments may be minutes apart.
QUIET_AFTER_SECONDS = 3_600

T = TypeVar("T")


def rows_at_once(usual: int, *, with_indexes: bool = False, seconds: int = IN_USE_SECONDS) -> int:
    """Few for so many `seconds` after a single payment, and fewer `with_indexes` to write."""
    few = ROWS_BESIDE_CHECKOUT // 2 if with_indexes else ROWS_BESIDE_CHECKOUT
    recent = Batch.objects.filter(received_at__gt=timezone.now() - timedelta(seconds=seconds))
    return min(usual, few) if recent.filter(is_single=True).exists() else usual


def rows_to_store(*, entities: int) -> int:
    usual = rows_to_a_commit(has_entities=entities > 0)
    if connection.vendor == "sqlite":
        return rows_at_once(usual, with_indexes=entities > 0)
    # A commit with more keys than can be locked shuts checkout out.
    few = rows_at_once(usual, with_indexes=entities > 0, seconds=QUIET_AFTER_SECONDS)
    return usual if few == usual else min(few, MOST_KEYS // (entities + 1))


def in_commits(rows: Iterable[T], usual: int = CHUNK_ROWS) -> Iterator[list[T]]:
    """Each part is sized when it is asked for, since checkout may begin at any time."""
    rest = iter(rows)
    while some := list(islice(rest, rows_at_once(usual))):
        yield some
