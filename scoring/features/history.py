"""What each entity had done, and what was known of it, just before a payment.

A feature depends only on payments and labels strictly earlier than its own payment, and is
computed in integers. So it is the same in training and live, however the rows are batched.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from scoring.arrays import Ints
from scoring.features.timeline import (
    DAY,
    HOUR,
    MINUTE,
)

SPANS = {"10m": 10 * MINUTE, "1h": HOUR, "1d": DAY, "7d": 7 * DAY, "14d": 14 * DAY, "30d": 30 * DAY}
MONTH = SPANS["30d"]
# A payment two weeks back is judged large against the month before it.
PAYMENT_HORIZON = SPANS["14d"] + MONTH
LABEL_HORIZON = MONTH

CARD, PROBABLE_CARD, BIN = "card", "probable_card", "bin"
NO_ENTITY = 0


class Entity(NamedTuple):
    # In the names of its columns.
    name: str
    # In `Payments.entities`.
    key: str
    counts_cards: bool = False


@dataclass(frozen=True)
class Payments:
    """Arrays (n,): times in Unix milliseconds, whole amounts, and a code for each entity."""

    times: Ints
    amounts: Ints
    entities: dict[str, Ints]

    @classmethod
    def joined(cls, parts: Sequence["Payments"]) -> "Payments":
        return cls(
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.amounts for part in parts]),
            {
                name: np.concatenate([part.entities[name] for part in parts])
                for name in parts[0].entities
            },
        )

    def at(self, rows: Ints) -> "Payments":
        entities = {name: codes[rows] for name, codes in self.entities.items()}
        return Payments(self.times[rows], self.amounts[rows], entities)


@dataclass(frozen=True)
class Frauds:
    """Intervals (n,) in which a payment was known as fraud: known_from < moment <= known_until.

    Legitimate labels feed no feature. History often has them and live payments seldom do, so a
    model that leant on them would meet different values from those it was trained on.
    """

    payments: Payments
    known_from: Ints
    known_until: Ints


@cache
def column_name(entity: str, feature: str) -> str:
    # The capital keeps it apart from attributes, whose names are folded to lower case.
    return f"{entity.capitalize()}: {feature}"


def reach(column: str) -> int:
    """How much earlier data a column needs before it has settled: 0 unless it is of history."""
    parts = split_name(column)
    return SPANS.get(parts[1].rpartition("_")[2], MONTH) if parts else 0


@lru_cache(maxsize=4_096)
def split_name(column: str) -> tuple[str, str] | None:
    """The entity and feature of a history column, or None for any other column."""
    entity, colon, feature = column.partition(": ")
    return (entity.lower(), feature) if colon and entity != entity.casefold() else None
