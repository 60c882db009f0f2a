"""Writing many rows at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

import orjson
from django.db import connection, models

# A connection keeps its latest statements compiled, so they come in few sizes.
_STATEMENT_ROWS = (500, 50, 5, 1)

Columns = Mapping[str, Sequence[Any]]


def insert_columns(model: type[models.Model], columns: Columns, **shared: object) -> None:
    """Insert rows given as one list a column, and `shared` values that are the same in each.

    Call inside a transaction: if it fails, some rows may have gone in.
    """
    rows = len(next(iter(columns.values())))
    if not rows:
        return
    varying, same = {}, {}
    for name, column in {**columns, **{name: [each] for name, each in shared.items()}}.items():
        if column[0] == column[-1] and column.count(column[0]) == len(column):
            (same[name],) = _adapted(model, name, column[:1])
        else:
            varying[name] = _adapted(model, name, column)
    insert = _copy if connection.vendor == "postgresql" else _insert_many_at_once
    with connection.wrap_database_errors:
        insert(model, same, varying, rows)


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


def iso_texts(times: Sequence[datetime | None]) -> list[str]:
    """Each one's `isoformat`, in a tenth of the time. None stays."""
    texts: list[str] = orjson.loads(orjson.dumps(times))
    return texts


def _copy(model: type[models.Model], same: Mapping[str, Any], varying: Columns, rows: int) -> None:
    columns = {**{name: [value] * rows for name, value in same.items()}, **varying}
    statement = f"COPY {_target(model, columns)} FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types([_type_of(model, name) for name in columns])
        for line in zip(*columns.values(), strict=True):
            copy.write_row(line)


@cache
def _type_of(model: type[models.Model], name: str) -> str:
    return str(model._meta.get_field(name).db_type(connection)).partition("(")[0]


def _insert_many_at_once(
    model: type[models.Model], same: Mapping[str, Any], varying: Columns, rows: int
) -> None:
    """With `executemany`, each row would wait for Python's lock while holding SQLite's."""
    width, target = len(varying), _target(model, [*same, *varying])
    by_row: list[Any] = [None] * (rows * width)
    for place, column in enumerate(varying.values()):
        by_row[place::width] = column
    slots = f"({', '.join('?' * width) or 0})"
    chosen = ", ".join(["?"] * len(same) + [f"column{place + 1}" for place in range(width)])
    for start, end in _in_few_sizes(rows):
        values = ", ".join([slots] * (end - start))
        # Without OR FAIL, each page that a statement changes is first copied to a temporary file.
        connection.connection.execute(
            f"INSERT OR FAIL INTO {target} SELECT {chosen} FROM (VALUES {values})",
            [*same.values(), *by_row[start * width : end * width]],
        )


def _target(model: type[models.Model], names: Iterable[str]) -> str:
    quote = connection.ops.quote_name
    return f"{quote(model._meta.db_table)} ({', '.join(map(quote, names))})"


def _in_few_sizes(rows: int) -> Iterator[tuple[int, int]]:
    start = 0
    for size in _STATEMENT_ROWS:
        while start + size <= rows:
            yield start, (start := start + size)


def _adapted(model: type[models.Model], name: str, column: Sequence[Any]) -> Sequence[Any]:
    field = model._meta.get_field(name)
    if isinstance(field, models.JSONField):
        return [field.get_db_prep_save(each, connection) for each in column]
    if connection.vendor == "postgresql":
        return column
    if isinstance(field, models.BooleanField):
        # The driver takes far longer over a bool.
        return list(map(int, column))
    if isinstance(field, models.DateTimeField):
        # As Django spells a time for SQLite.
        texts = iso_texts([at and at.astimezone(UTC) for at in column])
        return [text and text[:-6].replace("T", " ") for text in texts]
    return column
