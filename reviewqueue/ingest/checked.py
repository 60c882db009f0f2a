"""Payments that have been checked, in the form that is stored."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.rejects import RejectedCells
from reviewqueue.ingest.table import Columns, Problem
from reviewqueue.transactions.attributes import as_sent
from reviewqueue.transactions.entities import is_link, value_in
from reviewqueue.transactions.entity_types import ENTITY_COLUMNS, FIELD_TYPES, EntityType


class Payment(NamedTuple):
    """A checked row."""

    row: int
    external_id: str
    content_digest: str
    occurred_at: datetime
    # The same, in the zone that it was read in.
    local_time: datetime
    amount: int
    currency: str
    status: str
    card_first6: str
    card_last4: str
    probable_card: str
    arrived_authorised: bool
    references: tuple[str, ...]
    attributes_json: str
    label: str | None
    labelled_at: datetime | None
    score: float | None
    # By the name of each of `FIELD_TYPES`.
    entities: dict[str, str]


def as_columns(payments: Sequence[Payment]) -> Columns:
    own = {name: [getattr(each, name) for each in payments] for name in Payment._fields[:-1]}
    return {**own, **{name: [each.entities[name] for each in payments] for name in FIELD_TYPES}}


def only(columns: Columns, is_kept: Sequence[bool]) -> Columns:
    if all(is_kept):
        return columns
    if not any(is_kept):
        return dict.fromkeys(columns, ())
    return {name: list(compress(column, is_kept)) for name, column in columns.items()}


@dataclass(frozen=True)
class CheckedChunk:
    # Of the good rows.
    columns: Columns
    problems: list[Problem]
    # Given row numbers, what may be kept of them.
    rejected: Callable[[Collection[int]], dict[int, RejectedCells]] = lambda rows: {}
    # How it was read.
    mapping: Callable[[], Mapping] = Mapping
    # Those that its columns were read for.
    entity_types: Sequence[EntityType] = ()
    # As in its layout.
    fields: dict[str, str] = field(default_factory=dict)
    is_from_service: bool = False

    def columns_for(self, types: Sequence[EntityType]) -> Columns:
        """With a column for each, though it was declared after these rows were checked."""
        unread = (each for each in types if each.attribute and each not in self.entity_types)
        texts = self.columns["attributes_json"]
        return self.columns | {
            each.column: [value_in(each, as_sent(text)) for text in texts] for each in unread
        }

    @property
    def payments(self) -> list[Payment]:
        columns = [self.columns[name] for name in Payment._fields[:-1]]
        places = range(len(self.columns["row"]))
        entities = [{name: self.columns[name][at] for name in FIELD_TYPES} for at in places]
        return list(map(Payment._make, zip(*columns, entities, strict=True)))

    @cached_property
    def entities_given(self) -> int:
        return sum(any(self.columns.get(column, ())) for column in ENTITY_COLUMNS)

    @property
    def has_entities(self) -> bool:
        return self.entities_given > 0

    @cached_property
    def has_scores(self) -> bool:
        return self.columns["score"].count(None) < len(self.columns["score"])

    @cached_property
    def rows(self) -> int:
        return len(self.columns["row"]) + len({problem.row for problem in self.problems})

    def lock_keys(self) -> Iterator[str]:
        """Its ids and entities. Those who share one take turns, so the later sees the earlier."""
        for column in ("external_id", *ENTITY_COLUMNS):
            for value in set(self.columns.get(column, ())):
                if column == "external_id" or is_link(value):
                    yield f"{column} {value}"

    def part(self, skipped: int, most: int) -> "CheckedChunk":
        """Some of its rows, good or bad, in the order that they were sent."""
        if not skipped and most >= self.rows:
            return self
        numbers = {*self.columns["row"], *(each.row for each in self.problems)}
        kept = set(sorted(numbers)[skipped : skipped + most])
        return replace(
            self,
            columns=only(self.columns, [row in kept for row in self.columns["row"]]),
            problems=[each for each in self.problems if each.row in kept],
        )

    def alone(self, place: int) -> "CheckedChunk":
        """One of its good rows, as if no other had been sent."""
        row = self.columns["row"][place]
        return replace(
            self,
            columns={name: [each[place]] for name, each in self.columns.items()} | {"row": [1]},
            rejected=lambda rows: dict.fromkeys(rows, self.rejected([row])[row]),
        )
