"""Cutting long work into pieces."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections

from reviewqueue.database.sqlite.base import DatabaseWrapper
from reviewqueue.database.sqlite.log import checkpoint_if_due

# Stored rows that are read or changed together.
CHUNK_ROWS = 5_000
# Arriving ones that are checked and stored together. Each commit rewrites much of every index.
INGEST_ROWS = 10_000

T = TypeVar("T")


def chunked(items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk


def rows_to_a_commit() -> int:
    """Fewer on SQLite if a request has lately had to wait for its turn."""
    this = connections[DEFAULT_DB_ALIAS]
    is_shared = isinstance(this, DatabaseWrapper) and this.turns.was_anyone_held_up_lately()
    return INGEST_ROWS // 8 if is_shared else INGEST_ROWS


def between_commits(chunks: Iterable[T]) -> Iterator[T]:
    """For chunks that take work to make, but no query, and are each committed.

    On PostgreSQL the next is made meanwhile. On SQLite, making it is the other writers' turn.
    """
    rest = iter(chunks)
    if connection.vendor == "sqlite":
        for each in rest:
            yield each
            checkpoint_if_due()
        return
    with ThreadPoolExecutor(1) as pool:
        chunk = next(rest, None)
        while chunk is not None:
            coming = pool.submit(next, rest, None)
            yield chunk
            chunk = coming.result()
