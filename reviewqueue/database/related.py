"""Loading the rows that other rows refer to."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Model, QuerySet

from reviewqueue.database.selects import among


def attach(rows: Sequence[Model], name: str, related: QuerySet[Any]) -> None:
    """Fill in a foreign key of each, with one query.

    `prefetch_related` writes an OR for each key, and SQLite refuses more than a thousand.
    """
    if keys := {getattr(row, f"{name}_id") for row in rows} - {None}:
        found = {each.pk: each for each in related.filter(among("pk", keys))}
        for row in rows:
            if each := found.get(getattr(row, f"{name}_id")):
                setattr(row, name, each)
