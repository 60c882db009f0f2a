"""Payments in memory, as lines of integers that can grow without being copied."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from reviewqueue.features.arrays import CODED_COLUMNS, Rows, as_milliseconds
from reviewqueue.ingest.fields.times import END_OF_TIME
from scoring.arrays import Ints
from scoring.features.history import CARD, NO_ENTITY, PROBABLE_CARD, Payments

_IDS, _TIMES, _AMOUNTS = range(3)
_LINES = {key: line for line, key in enumerate(CODED_COLUMNS, 3)}
# No feature looks ahead, so a row with this time counts for nothing.
_NEVER = as_milliseconds(END_OF_TIME) + 1


@dataclass(frozen=True)
class PaymentTable:
    """Ids, times, amounts and entity codes."""

    lines: Ints = field(default_factory=lambda: _blank_lines(0))
    size: int = 0
    # The lines that have been written to. The rest are zeros, which take no memory.
    used: set[int] = field(default_factory=set)
    # By entity, the places of the first rows in order of their codes. Later rows are scanned.
    indexes: Mapping[str, Ints] = field(default_factory=dict)

    def extended(self, rows: Rows) -> "PaymentTable":
        """This one keeps its rows, since only its spare room is written to."""
        lines, size, new = self.lines, self.size + len(rows.ids), rows.payments
        if size > lines.shape[1]:
            lines = self._copied(slice(self.size), size)
        added = rows.ids, new.times, new.amounts, *new.entities.values()
        self.used.update(line for line, values in enumerate(added) if values.any())
        for line in self.used:
            lines[line, self.size : size] = added[line]
        return replace(self, lines=lines, size=size)

    def during(self, milliseconds: range) -> "PaymentTable":
        times = self.payments.times
        rows = np.flatnonzero((milliseconds.start <= times) & (times < milliseconds.stop))
        return PaymentTable(self._copied(rows, len(rows)), len(rows), set(self.used))

    def ids_above(self, last_id: int) -> set[int]:
        ids = self.lines[_IDS, : self.size]
        return set(ids[ids > last_id].tolist())

    def remove(self, ids: Ints) -> None:
        """Their rows stay where they are, so that the indexes hold."""
        self.lines[_TIMES, np.flatnonzero(np.isin(self.lines[_IDS, : self.size], ids))] = _NEVER

    def new_indexes(self, keys: Iterable[str]) -> dict[str, Ints]:
        return {key: self.lines[_LINES[key], : self.size].argsort() for key in keys}

    def unindexed(self, key: str) -> int:
        return self.size - len(self.indexes.get(key, ()))

    def sharing(self, key: str, codes: Ints) -> Payments:
        """At least the payments that have one of these codes."""
        if (order := self.indexes.get(key)) is None:
            # `remove` may change the table's own.
            return replace(self.payments, times=self.payments.times.copy())
        line, codes = self.lines[_LINES[key], : self.size], np.unique(codes[codes != NO_ENTITY])
        indexed, later = line[: len(order)], line[len(order) :]
        starts = indexed.searchsorted(codes, "left", order)
        ends = indexed.searchsorted(codes, "right", order)
        found = [order[start:end] for start, end in zip(starts, ends, strict=True)]
        rows = np.concatenate([*found, len(order) + np.flatnonzero(np.isin(later, codes))])
        rows.sort()
        entities = {
            each: self.lines[_LINES[each]].take(rows) for each in (key, CARD, PROBABLE_CARD)
        }
        return Payments(self.lines[_TIMES].take(rows), self.lines[_AMOUNTS].take(rows), entities)

    @property
    def payments(self) -> Payments:
        _, times, amounts, *codes = self.lines[:, : self.size]
        return Payments(times, amounts, dict(zip(CODED_COLUMNS, codes, strict=True)))

    def _copied(self, rows: slice | Ints, room_for: int) -> Ints:
        lines = _blank_lines(2 * room_for)
        for line in self.used:
            values = self.lines[line][rows]
            lines[line, : len(values)] = values
        return lines


def _blank_lines(rows: int) -> Ints:
    return np.zeros((3 + len(CODED_COLUMNS), rows), np.int64)
