"""Bulk reads and writes, and the lock that orders writers, on SQLite and PostgreSQL."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import pandas as pd
from django.core.exceptions import EmptyResultSet
from django.db import connection, models, transaction

# Rows to a commit, a job and an `IN (...)`: few enough that no verdict waits long behind them.
CHUNK_ROWS = 5_000
_PIPELINE_LOCK, _LABELS_LOCK, _FEED_LOCK = 0x7271_0001, 0x7271_0002, 0x7271_0003

T = TypeVar("T")


@contextmanager
def pipeline_transaction() -> Iterator[None]:
    """A transaction that runs alone among those that store, score, convert or set a policy.

    So each sees what the last one did, and payment ids rise in commit order. Claims and verdicts
    do not take the lock. On SQLite every write transaction is already alone.
    """
    with transaction.atomic():
        _lock_until_commit(_PIPELINE_LOCK)
        yield


def lock_labels() -> None:
    """Make label ids rise in commit order, so that a reader who follows them misses none.

    Take it before locking any alert, as every other holder does.
    """
    _lock_until_commit(_LABELS_LOCK)


def lock_feed() -> None:
    _lock_until_commit(_FEED_LOCK)


def give_way() -> None:
    """Pause between back-to-back commits, or a verdict on SQLite would wait for the last one."""
    if connection.vendor == "sqlite":
        time.sleep(0.025)


def chunked(items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk


def insert_columns(
    model: type[models.Model], columns: Mapping[str, Sequence[Any]], **shared: object
) -> None:
    """Insert rows given as one list a column, and `shared` values that are the same in each."""
    rows = len(next(iter(columns.values())))
    if not rows:
        return
    values = {name: _adapted(model, name, column) for name, column in columns.items()}
    values |= {name: [*_adapted(model, name, [value])] * rows for name, value in shared.items()}
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, values))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in zip(*values.values(), strict=True):
                    copy.write_row(row)
        else:
            slots = ", ".join(["%s"] * len(values))
            cursor.executemany(
                f"INSERT INTO {target} VALUES ({slots})", list(zip(*values.values(), strict=True))
            )


def update_column(
    model: type[models.Model], name: str, values_by_id: Iterable[tuple[int, str | float | None]]
) -> None:
    """Give each row its own value. `bulk_update` builds a CASE that takes far longer."""
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(model._meta.db_table)} SET {quote(name)} = %s WHERE id = %s",
            [(value, pk) for pk, value in values_by_id],
        )


def read_frame(rows: models.QuerySet[Any], **columns: str) -> pd.DataFrame:
    """A frame with a column for each `name="lookup"`. Names that end in `_at` are UTC times."""

    def frame(records: list[Any]) -> pd.DataFrame:
        part = pd.DataFrame(records, columns=list(columns))
        times = [name for name in columns if name.endswith("_at")]
        return part.assign(
            **{at: pd.to_datetime(part[at], utc=True).dt.as_unit("us") for at in times}
        )

    # Straight from the cursor, since converting each value in the ORM is the slow part.
    parts = []
    with suppress(EmptyResultSet), connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*columns.values()).query.sql_with_params())
        while records := cursor.fetchmany(100_000):
            parts.append(frame(records))
    return pd.concat(parts, ignore_index=True) if parts else frame([])


def _adapted(model: type[models.Model], name: str, column: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(model._meta.get_field(name), models.DateTimeField):
        return column
    stored = {value: connection.ops.adapt_datetimefield_value(value) for value in set(column)}
    return [stored[value] for value in column]


def _lock_until_commit(lock: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
