"""History features as columns, from payments and their entities' pasts."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from scoring.arrays import Ints, Mask
from scoring.features.frames import Arrays
from scoring.features.history import (
    BIN,
    CARD,
    MONTH,
    NO_ENTITY,
    PROBABLE_CARD,
    Entity,
    Frauds,
    Payments,
    column_name,
)
from scoring.features.history_formulas import Keyed, card_counts, conduct
from scoring.features.timeline import (
    DAY,
    MAX_ENTITIES,
    keys_of,
)

# For so few payments each call costs more than its work, so all their entities share one pass.
_FEW_PAYMENTS = 500

# Given some payments' positions by entity's key, whether each one's was seen before its past.
SeenEarlier = Callable[[Mapping[str, Ints]], Mapping[str, Mask]]


def history_columns(
    payments: Payments,
    past_of: Callable[[Entity], tuple[Payments, Frauds]],
    entities: Iterable[Entity],
    *,
    unit: int,
    seen_earlier: SeenEarlier | None = None,
) -> Arrays:
    """Columns (n,) named `Entity: feature`, NaN where a payment has no such entity.

    An entity's past must reach `PAYMENT_HORIZON` behind each payment, and with no `seen_earlier`
    to the very start, and hold no negative amount. Its frauds must hold those that became known
    within `LABEL_HORIZON`. Mean amounts come out divided by `unit`.
    """
    entities, columns = list(entities), Arrays()
    are_few = len(payments.times) <= _FEW_PAYMENTS
    for some in [entities] if are_few else ([each] for each in entities):
        columns |= _side_by_side(payments, past_of, some, unit)
    if seen_earlier:
        known_for = {
            x.key: columns[column_name(x.name, "days_known")] for x in entities if x.name != BIN
        }
        look_new = {
            key: np.flatnonzero(~(days >= MONTH / DAY) & (payments.entities[key] != NO_ENTITY))
            for key, days in known_for.items()
        }
        for key, were_seen in seen_earlier(look_new).items():
            known_for[key][look_new[key][were_seen]] = MONTH / DAY
    return columns


def _side_by_side(
    payments: Payments,
    past_of: Callable[[Entity], tuple[Payments, Frauds]],
    entities: list[Entity],
    unit: int,
) -> Arrays:
    keyed = {
        each: _keyed(payments, *past_of(each), each, number) for number, each in enumerate(entities)
    }
    # A whole bank's customers have no habits in common.
    kinds = (
        (card_counts, [each for each in entities if each.counts_cards]),
        (conduct, [each for each in entities if each.name != BIN]),
    )
    blank = np.full(len(entities) * len(payments.times), np.nan, np.float32)
    columns: list[Arrays] = [{} for _ in entities]
    for features, having in (kind for kind in kinds if kind[1]):
        joined, numbers = Keyed.joined([keyed[x] for x in having]), map(entities.index, having)
        owners = list(zip(numbers, having, strict=True))
        for name, values in features(joined):
            spread = blank.copy()
            spread[joined.places] = values / unit if name.startswith("mean_amount") else values
            by_entity = spread.reshape(len(entities), -1)
            for number, each in owners:
                columns[number][column_name(each.name, name)] = by_entity[number]
    return {name: column for some in columns for name, column in some.items()}


def _keyed(
    payments: Payments, past: Payments, frauds: Frauds, entity: Entity, number: int
) -> Keyed:
    """Keys of entity types with other numbers neither equal these nor come between them."""
    start, key = number * len(payments.times), entity.key
    rows = (payments.entities[key] != NO_ENTITY).nonzero()[0]
    codes, own = _distinct(payments.entities[key][rows])
    if start + len(codes) > MAX_ENTITIES:
        raise ValueError(f"Ask for at most {MAX_ENTITIES:,} payments at a time.")
    moments = keys_of(start + own, payments.times[rows])
    # Sorted searches walk memory in order, which is several times faster.
    order = moments.argsort()
    rows = rows[order]

    earlier, index = _having(past.entities[key], codes)
    cards = past.entities[CARD].take(earlier) if entity.counts_cards else earlier[:0]
    if entity.counts_cards and PROBABLE_CARD in past.entities:
        cards = np.where(cards == NO_ENTITY, past.entities[PROBABLE_CARD].take(earlier), cards)
    of_past = keys_of(start + index, past.times.take(earlier)), past.amounts.take(earlier), cards

    found, index = _having(frauds.payments.entities[key], codes)
    times = frauds.payments.times, frauds.known_from, frauds.known_until
    of_frauds = keys_of(start + index, np.array([each[found] for each in times]))
    return Keyed(start + rows, moments[order], payments.amounts[rows], *of_past, *of_frauds)


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values, and each value's place among them."""
    return (values, np.zeros(1, np.int64)) if len(values) == 1 else pd.factorize(values)[::-1]


def _having(column: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """The rows that hold one of the codes, and which."""
    if len(codes) == 1:
        # A single payment must not wait for the whole past to be hashed. One index serves all.
        return (column == codes[0]).nonzero()[0], np.zeros(1, np.int64)
    # Their last 16 bits rule most rows out, far sooner than a lookup would.
    is_wanted = np.zeros(2**16, bool)
    is_wanted[codes.astype(np.uint16)] = True
    rows = np.flatnonzero(is_wanted.take(column.astype(np.uint16)))
    index = pd.Index(codes).get_indexer(column[rows])
    return rows[index >= 0], index[index >= 0]
