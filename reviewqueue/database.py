"""Bulk reads and writes, and the lock that orders writers, on SQLite and PostgreSQL."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC
from typing import Any, TypeVar

import orjson
import pandas as pd
from django.core.exceptions import EmptyResultSet
from django.db import connection, models, transaction
from django.db.models.expressions import RawSQL

# Rows to a commit, a job and an `IN (...)`: few enough that no verdict waits long behind them.
CHUNK_ROWS = 5_000
# Each connection keeps its latest statements, so they must stay small.
_MOST_PARAMETERS = 2_000
MIGRATION_LOCK, _PIPELINE_LOCK, _LABELS_LOCK, _FEED_LOCK = range(0x7271_0000, 0x7271_0004)

T = TypeVar("T")
Row = TypeVar("Row", bound=models.Model)
Line = tuple[Any, ...]


@contextmanager
def pipeline_transaction() -> Iterator[None]:
    """A transaction that runs alone among those that store, score, convert or set a policy.

    So each sees what the last one did, and payment ids rise in commit order. Claims and verdicts
    do not take the lock. On SQLite every write transaction is already alone.
    """
    with transaction.atomic():
        _lock_until_commit(_PIPELINE_LOCK)
        yield


@contextmanager
def one_turn() -> Iterator[None]:
    """On SQLite, makes several transactions one, since each could wait behind a bulk commit."""
    with transaction.atomic() if connection.vendor == "sqlite" else nullcontext():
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


def empty_the_log() -> None:
    """After an erasure: SQLite's log still holds the pages as they were."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            # Writers wait while this waits for readers, and a backup may be reading for minutes.
            cursor.execute("PRAGMA busy_timeout=1000")
            try:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                cursor.execute(f"PRAGMA busy_timeout={usual:d}")


def chunked(items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk


def only_row(model: type[Row]) -> Row | None:
    """Of a table of settings. Building this query in the ORM takes longer than running it."""
    return next(iter(model._default_manager.raw(f"SELECT * FROM {model._meta.db_table}")), None)


def listed(values: Iterable[int] | Iterable[str]) -> RawSQL | list[int]:
    """For `__in`, as one parameter: the ORM takes longer over each value than the database does."""
    if not (items := list(values)):
        return []
    if connection.vendor == "postgresql":
        kind = "text" if isinstance(items[0], str) else "bigint"
        return RawSQL(f"SELECT unnest(%s::{kind}[])", [items])
    return RawSQL("SELECT value FROM json_each(%s)", [orjson.dumps(items).decode()])


def insert_columns(
    model: type[models.Model], columns: Mapping[str, Sequence[Any]], **shared: object
) -> None:
    """Insert rows given as one list a column, and `shared` values that are the same in each."""
    rows = len(next(iter(columns.values())))
    if not rows:
        return
    varying, same = {}, {}
    for name, column in {**columns, **{name: [each] for name, each in shared.items()}}.items():
        if column[0] == column[-1] and column.count(column[0]) == len(column):
            (same[name],) = _adapted(model, name, column[:1])
        else:
            varying[name] = _adapted(model, name, column)
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, same | varying))})"
    lines = zip(*varying.values(), strict=True) if varying else itertools.repeat((), rows)
    insert = _copy if connection.vendor == "postgresql" else _insert_many_at_once
    insert(target, tuple(same.values()), lines, len(varying))


def _copy(target: str, same: Line, lines: Iterable[Line], width: int) -> None:
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(f"COPY {target} FROM STDIN") as copy,
    ):
        for line in lines:
            copy.write_row(same + line)


def _insert_many_at_once(target: str, same: Line, lines: Iterable[Line], width: int) -> None:
    """With `executemany`, each row would wait for Python's lock while holding SQLite's."""
    slots = f"({', '.join(['%s'] * width) or 0})"
    chosen = ", ".join(["%s"] * len(same) + [f"column{place + 1}" for place in range(width)])
    with connection.cursor() as cursor:
        for some in chunked(lines, _MOST_PARAMETERS // (width + 1)):
            values = ", ".join([slots] * len(some))
            cursor.execute(
                f"INSERT INTO {target} SELECT {chosen} FROM (VALUES {values})",
                [*same, *itertools.chain.from_iterable(some)],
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


def read_rows(rows: models.QuerySet[Any], *columns: Any) -> Iterator[list[Any]]:
    """Lists of tuples, straight from the cursor: converting each value in the ORM is slow."""
    with suppress(EmptyResultSet), connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*columns).query.sql_with_params())
        while records := cursor.fetchmany(100_000):
            yield records


def read_frame(rows: models.QuerySet[Any], **columns: str) -> pd.DataFrame:
    """A frame with a column for each `name="lookup"`. Names that end in `_at` are UTC times."""

    def frame(records: list[Any]) -> pd.DataFrame:
        part = pd.DataFrame(records, columns=list(columns))
        times = [name for name in columns if name.endswith("_at")]
        return part.assign(
            **{at: pd.to_datetime(part[at], utc=True).dt.as_unit("us") for at in times}
        )

    parts = list(map(frame, read_rows(rows, *columns.values())))
    return pd.concat(parts, ignore_index=True) if parts else frame([])


def _adapted(model: type[models.Model], name: str, column: Sequence[Any]) -> Sequence[Any]:
    is_time = isinstance(model._meta.get_field(name), models.DateTimeField)
    if not is_time or connection.vendor == "postgresql":
        return column
    # As Django spells a time for SQLite, in a fifth of its time.
    stored = {at: at and at.astimezone(UTC).isoformat(" ")[:-6] for at in set(column)}
    return list(map(stored.get, column))


def _lock_until_commit(lock: int) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
