"""Reading what some rules need to know of stored payments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import orjson
from django.db.models import BigIntegerField, Case, Q, QuerySet, When
from django.db.models.functions import Coalesce

from reviewqueue.database.reading import Milliseconds
from reviewqueue.policy.rules import syntax as s
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.models import PaymentStatus, Transaction
from scoring.arrays import Ints, Mask
from scoring.decisions.velocity import NEVER

_CAME_DECLINED = Q(arrived_authorised=False, status=PaymentStatus.DECLINED)
_NUMBERS: dict[str, Any] = {
    "ids": "pk",
    "times": Milliseconds("occurred_at"),
    "batches": "batch",
    "amounts": Coalesce("reporting_amount", 0),
    # From when it was known to be declined.
    "declined": Coalesce(
        Milliseconds("declined_at"),
        Case(When(_CAME_DECLINED, then=0), default=NEVER, output_field=BigIntegerField()),
    ),
    "is_history": "batch__is_history",
    "is_single": "batch__is_single",
    "received": Milliseconds("batch__received_at"),
}
OF_BATCHES = ("is_history", "is_single", "received")


class Texts(NamedTuple):
    """A column (n,), as each row's place among its distinct values. A blank is no value."""

    codes: Ints
    values: list[str]

    @classmethod
    def of(cls, column: Sequence[Any]) -> "Texts":
        places = dict(zip(dict.fromkeys(column), count()))
        codes = np.fromiter(map(places.__getitem__, column), np.int64, len(column))
        return cls(codes, list(map(str, places)))

    def where(self, test: Callable[[str], object]) -> Mask:
        return np.fromiter(map(test, self.values), bool, len(self.values))[self.codes]

    def respelled(self, spelling: Callable[[str], str]) -> "Texts":
        merged = Texts.of(list(map(spelling, self.values)))
        return Texts(merged.codes[self.codes], merged.values)


@dataclass(frozen=True)
class Needs:
    """The columns to read. `texts` pairs each entity or field with its column."""

    numbers: tuple[str, ...]
    texts: tuple[tuple[s.Name, str], ...]
    attributes: tuple[str, ...]

    @classmethod
    def of(cls, nodes: Sequence[object], entity_columns: dict[str, str], *more: str) -> "Needs":
        if any(isinstance(each, s.History) and each.function == "declined" for each in nodes):
            more += ("declined",)
        names = dict.fromkeys(each for each in nodes if isinstance(each, s.Name))
        columns = {s.Field(each): each for each in s.TEXT_FIELDS} | {
            s.Entity(name): column for name, column in entity_columns.items()
        }
        return cls(
            ("ids", "times", "batches", "amounts", *more),
            tuple((each, columns[each]) for each in names if each in columns),
            tuple(each.name for each in names if isinstance(each, s.Attribute)),
        )

    def select(self, payments: QuerySet[Transaction]) -> QuerySet[Transaction, Any]:
        return payments.values_list(
            *(_NUMBERS[each] for each in self.numbers),
            *(column for _, column in self.texts),
            *["attributes_json"] * bool(self.attributes),
        )


class Table:
    """Payments (n,). `cells` has each entity, field and attribute, with a blank for no value."""

    def __init__(self, numbers: dict[str, Ints], cells: dict[s.Name, Sequence[Any]]) -> None:
        self.numbers, self.cells = numbers, cells
        self.ids, self.times = numbers["ids"], numbers["times"]

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, needs: Needs, columns: Sequence[Sequence[Any]]) -> "Table":
        """Given what `needs.select` found."""
        numbers = np.array(columns[: len(needs.numbers)], np.int64)
        texts = zip(needs.texts, columns[len(numbers) :], strict=False)
        cells = {name: column for (name, _), column in texts}
        if needs.attributes:
            cells |= _attributes(needs.attributes, columns[-1])
        return cls(dict(zip(needs.numbers, numbers, strict=True)), cells)

    @classmethod
    def joined(cls, parts: Sequence["Table"]) -> "Table":
        return cls(
            {name: np.concatenate([x.numbers[name] for x in parts]) for name in parts[0].numbers},
            {name: list(chain(*(x.cells[name] for x in parts))) for name in parts[0].cells},
        )

    def places_of(self, ids: Ints) -> tuple[Ints, Mask]:
        """Each id's row, and whether it has one."""
        if not len(self):
            return np.zeros(len(ids), np.int64), np.zeros(len(ids), bool)
        rows = self._by_id.take(self.ids.searchsorted(ids, sorter=self._by_id), mode="clip")
        return rows, self.ids[rows] == ids

    @cached_property
    def _by_id(self) -> Ints:
        return self.ids.argsort()


def as_number(value: object) -> float:
    """NaN if it is none."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)  # type: ignore[arg-type]
    except (ValueError, TypeError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def _attributes(names: Sequence[str], stored: Sequence[str]) -> dict[s.Name, Sequence[Any]]:
    rows = list(map(orjson.loads, stored))
    cells: dict[s.Name, Sequence[Any]] = {s.Attribute(name): [""] * len(rows) for name in names}
    for sent in sorted(set().union(*rows), reverse=True):
        if (others := cells.get(name := s.Attribute(normal_name(sent)))) is not None:
            values = map(dict.get, rows, [sent] * len(rows), others)
            # Or it would be taken for 1 or 0.
            cells[name] = [str(each).lower() if type(each) is bool else each for each in values]
    return cells
