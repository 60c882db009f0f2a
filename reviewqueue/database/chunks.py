"""Cutting long work into pieces."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import connection

# Rows to a commit, a job and an `IN (...)`: few enough that no verdict waits long behind them.
CHUNK_ROWS = 5_000

T = TypeVar("T")


def chunked(items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk


def between_commits(chunks: Iterable[T]) -> Iterator[T]:
    """For chunks that take work to make, but no query, and are each committed.

    On PostgreSQL the next is made meanwhile. On SQLite, making it is the other writers' turn.
    """
    rest = iter(chunks)
    if connection.vendor == "sqlite":
        yield from rest
        return
    with ThreadPoolExecutor(1) as pool:
        chunk = next(rest, None)
        while chunk is not None:
            coming = pool.submit(next, rest, None)
            yield chunk
            chunk = coming.result()
