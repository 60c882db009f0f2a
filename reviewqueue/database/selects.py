"""Queries that the ORM builds once. Building one takes ten times as long as running it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, wraps
from typing import Any, Generic, ParamSpec, TypeVar, get_origin, get_type_hints

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, connections, models

Row = TypeVar("Row", bound=models.Model)
Arguments = ParamSpec("Arguments")
_POSTGRESQL_TYPES = {"TextField": "text", "CharField": "text", "DateTimeField": "timestamptz"}


@dataclass(frozen=True)
class Select(Generic[Row]):
    """A query as SQL, with its values."""

    model: type[Row]
    sql: str
    values: Sequence[Any]
    names: Sequence[str]

    @classmethod
    def of(cls, rows: models.QuerySet[Row, Any]) -> "Select[Row]":
        compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS, elide_empty=False)
        sql, values = compiler.as_sql()
        return cls(rows.model, sql, values, [name or "" for *_, name in compiler.select])

    def rows(self) -> list[Any]:
        """Tuples, as the driver gives them."""
        with connection.cursor() as cursor:
            cursor.execute(self.sql, self.values)
            return list(cursor.fetchall())

    def columns(self) -> Sequence[Sequence[Any]]:
        """For many rows of integers and texts. On SQLite, a float would keep only 15 digits."""
        if connection.vendor == "postgresql":
            return list(zip(*self.rows(), strict=True)) or [()] * len(self.names)
        # As one row, since the driver gives up Python's lock for every value that it fetches.
        are_json = {f"c{at}": name.endswith("_json") for at, name in enumerate(self.names)}
        # Stored JSON has no line breaks, and is slow to quote.
        packed = ", ".join(
            f"group_concat({name}, char(10))" if is_json else f"json_group_array({name})"
            for name, is_json in are_json.items()
        )
        sql = f"WITH found({', '.join(are_json)}) AS ({self.sql}) SELECT {packed} FROM found"
        (texts,) = replace(self, sql=sql).rows()
        return [
            (text.split("\n") if text else []) if is_json else orjson.loads(text)
            for text, is_json in zip(texts, are_json.values(), strict=True)
        ]

    def objects(self) -> list[Row]:
        """Of a query for whole rows, with nothing deferred and no `select_related`."""
        # Each use of the `connection` proxy looks this up again.
        database, found = connections[DEFAULT_DB_ALIAS], []
        fields, converters = _fields(self.model), _converters(self.model, database.vendor)
        for values in map(list, self.rows()):
            for place, convert, column in converters:
                values[place] = convert(values[place], column, database)
            found.append(self.model.from_db(DEFAULT_DB_ALIAS, fields, values))
        return found

    def first(self) -> Row | None:
        return next(iter(self.objects()), None)


class _Argument(models.Expression):
    """Stands for a function's argument while its query is built."""

    def __init__(self, place: int, kind: Any) -> None:
        super().__init__()
        self.place, self.kind = place, kind

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]

    def value_in(self, arguments: Sequence[Any]) -> object:
        value = arguments[self.place]
        if self.kind is datetime:
            return connection.ops.adapt_datetimefield_value(value)
        return _as_json(value) if get_origin(self.kind) is Collection else value


def built_once(
    build: Callable[Arguments, models.QuerySet[Row, Any]],
) -> Callable[Arguments, Select[Row]]:
    """Only for queries that `POST /score` runs. Its arguments are positional, and filters' values.

    It runs once, on stand-ins. So it must not read the clock or the database, or branch at all,
    which a test enforces.
    """

    @cache
    def built(vendor: str, count: int) -> Select[Row]:
        kinds = [kind for name, kind in get_type_hints(build).items() if name != "return"]
        # The last may be starred.
        kinds += kinds[-1:] * (count - len(kinds))
        stand_ins: Any = [_Argument(place, kind) for place, kind in enumerate(kinds)]
        return Select.of(build(*stand_ins))  # type: ignore[call-arg]

    @wraps(build)
    def select(*arguments: Any) -> Select[Row]:
        query = built(connection.vendor, len(arguments))
        values = [
            each.value_in(arguments) if isinstance(each, _Argument) else each
            for each in query.values
        ]
        return Select(query.model, query.sql, values, query.names)

    return select  # type: ignore[return-value]


def among(field: str, values: Iterable[int | str | datetime]) -> models.Func:
    """A filter like `field__in`, over whose every value the ORM takes longer than the database."""
    if isinstance(values, _Argument):
        return _Among(field, values)
    return _Among(field, models.Value(_as_json(values)))


class _Among(models.Func):
    """A column, and a JSON list."""

    output_field = models.BooleanField()

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> tuple[str, Any]:
        field, values = self.get_source_expressions()
        column, (listed, parameters) = compiler.compile(field)[0], compiler.compile(values)
        if connection.vendor == "sqlite":
            return f"{column} IN (SELECT value FROM json_each({listed}))", parameters
        kind = _POSTGRESQL_TYPES.get(field.output_field.get_internal_type(), "bigint")
        # Given IN, it may choose to read the whole table.
        items = f"SELECT json_array_elements_text({listed})::{kind}"
        return f"{column} = ANY(ARRAY({items}))", parameters


def as_utc(moment: datetime) -> datetime:
    """For a time from `Select.rows`, which SQLite gives with no zone."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def only_row(model: type[Row]) -> Row | None:
    """Of a table of settings."""
    found: Row | None = _whole_table(model)().first()
    return found


@cache
def _whole_table(model: type[models.Model]) -> Callable[[], Select[Any]]:
    return built_once(lambda: model._default_manager.all())


@cache
def _fields(model: type[models.Model]) -> list[str]:
    return [each.attname for each in model._meta.concrete_fields]


@cache
def _converters(model: type[models.Model], vendor: str) -> list[tuple[int, Any, Any]]:
    columns = [each.cached_col for each in model._meta.concrete_fields]
    return [
        (place, convert, column)
        for place, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column)
        + column.get_db_converters(connection)
    ]


def _as_json(values: Iterable[object]) -> str:
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATETIME
    return orjson.dumps(list(values), _as_stored, options).decode()


def _as_stored(moment: datetime) -> str:
    return str(connection.ops.adapt_datetimefield_value(moment))
