"""Payments that have been checked, in the form that is stored."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.rejects import Rejected
from reviewqueue.ingest.table import Columns, Problem
from reviewqueue.transactions.models import ENTITIES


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
    card: str
    card_first6: str
    card_last4: str
    customer: str
    merchant: str
    device: str
    ip: str
    email: str
    address: str
    attributes_json: str
    label: str | None
    labelled_at: datetime | None
    score: float | None


def as_columns(payments: Sequence[Payment]) -> Columns:
    return {name: [each[place] for each in payments] for place, name in enumerate(Payment._fields)}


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
    rejected: Callable[[Collection[int]], dict[int, Rejected]] = lambda rows: {}
    # How it was read.
    mapping: Callable[[], Mapping] = Mapping

    @property
    def payments(self) -> list[Payment]:
        columns = (self.columns[name] for name in Payment._fields)
        return list(map(Payment._make, zip(*columns, strict=True)))

    @property
    def has_entities(self) -> bool:
        return any(any(self.columns[entity]) for entity in ENTITIES)

    @cached_property
    def has_scores(self) -> bool:
        return self.columns["score"].count(None) < len(self.columns["score"])

    @cached_property
    def rows(self) -> int:
        return len(self.columns["row"]) + len({problem.row for problem in self.problems})

    def part(self, skipped: int, most: int) -> "CheckedChunk":
        """Some of its rows, good or bad, in the order that they were sent."""
        if not skipped and most >= self.rows:
            return self
        numbers = {*self.columns["row"], *(each.row for each in self.problems)}
        kept = set(sorted(numbers)[skipped : skipped + most])
        return CheckedChunk(
            only(self.columns, [row in kept for row in self.columns["row"]]),
            [each for each in self.problems if each.row in kept],
            self.rejected,
            self.mapping,
        )
