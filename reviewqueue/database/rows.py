"""Writing a few rows, very often. The ORM takes five times as long to build these statements."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

Row = TypeVar("Row", bound=models.Model)


def create_rows(new: Iterable[Row]) -> list[Row]:
    """`bulk_create`, for a model whose ids rise."""
    if not (rows := list(new)):
        return rows
    database, (fields, target, slots) = connections[DEFAULT_DB_ALIAS], _inserted(type(rows[0]))
    values = [x.get_db_prep_save(x.pre_save(row, True), database) for row in rows for x in fields]
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {target} VALUES {', '.join([slots] * len(rows))} RETURNING id", values
        )
        for row, (pk,) in zip(rows, sorted(cursor.fetchall()), strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS
    return rows


def update_rows(
    model: type[models.Model], ids: Sequence[int], changes: Mapping[str, object], **having: object
) -> int:
    """`filter(pk__in=ids, **having).update(**changes)`, for plain values."""
    database = connections[DEFAULT_DB_ALIAS]
    given: list[tuple[Any, object]] = [
        (model._meta.get_field(name), value) for name, value in (*changes.items(), *having.items())
    ]
    terms = [f'"{field.column}" = %s' for field, _ in given]
    tests = [*terms[len(changes) :], f"id IN ({', '.join(['%s'] * len(ids))})"]
    with database.cursor() as cursor:
        cursor.execute(
            f"UPDATE {model._meta.db_table} SET {', '.join(terms[: len(changes)])}"
            f" WHERE {' AND '.join(tests)}",
            [*(field.get_db_prep_save(value, database) for field, value in given), *ids],
        )
        return int(cursor.rowcount)


def save_fields(row: models.Model, *names: str) -> None:
    """`row.save(update_fields=names)`."""
    update_rows(type(row), [row.pk], {name: getattr(row, name) for name in names})


@cache
def _inserted(model: type[models.Model]) -> tuple[list[Any], str, str]:
    fields = [each for each in model._meta.concrete_fields if not each.primary_key]
    names = ", ".join(f'"{each.column}"' for each in fields)
    return fields, f"{model._meta.db_table} ({names})", f"({', '.join(['%s'] * len(fields))})"
