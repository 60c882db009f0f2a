"""Reading many rows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from django.core.exceptions import EmptyResultSet
from django.db import connection, models
from numpy.typing import NDArray

# Its date functions would round the fraction.
_SQLITE_SECONDS = (
    "CAST(round((julianday(substr(%(expressions)s, 1, 19)) - 2440587.5) * 86400) AS INT)"
)


class Milliseconds(models.Func):
    """A stored time, in whole milliseconds since 1970."""

    output_field = models.BigIntegerField()
    template = "floor(extract(epoch FROM %(expressions)s) * 1000)::bigint"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = _SQLITE_SECONDS + " * 1000 + CAST(substr(%(expressions)s, 21, 3) AS INT)"
        return self.as_sql(compiler, connection, template=template, **context)


class Microseconds(models.Func):
    """A stored time, in microseconds since 1970."""

    output_field = models.BigIntegerField()
    template = "(extract(epoch FROM %(expressions)s) * 1000000)::bigint"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = _SQLITE_SECONDS + " * 1000000 + CAST(substr(%(expressions)s, 21, 6) AS INT)"
        return self.as_sql(compiler, connection, template=template, **context)


def read_rows(rows: models.QuerySet[Any], *columns: Any) -> Iterator[list[Any]]:
    """Lists of tuples, straight from the cursor: converting each value in the ORM is slow."""
    with suppress(EmptyResultSet), connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*columns).query.sql_with_params())
        while records := cursor.fetchmany(100_000):
            yield records


def read_ids(rows: models.QuerySet[Any], column: str = "pk") -> NDArray[np.int64]:
    return np.array([pk for some in read_rows(rows, column) for (pk,) in some], np.int64)


def read_frame(rows: models.QuerySet[Any], **columns: Any) -> pd.DataFrame:
    """A frame with a column for each `name="lookup"`. Names that end in `_at` are UTC times."""

    def frame(records: list[Any]) -> pd.DataFrame:
        part = pd.DataFrame(records, columns=list(columns))
        times = [name for name in columns if name.endswith("_at")]
        for at in times:
            part[at] = pd.to_datetime(part[at], utc=True).dt.as_unit("us")
        return part

    parts = list(map(frame, read_rows(rows, *columns.values())))
    return pd.concat(parts, ignore_index=True) if parts[1:] else (parts or [frame([])])[0]
