"""Checking a table of payments and putting its good rows in the form that is stored."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from reviewqueue.transactions.cards import CARD_COLUMN, Card, reduce_card
from reviewqueue.transactions.models import ENTITIES, PaymentStatus, Team
from reviewqueue.transactions.reading import values
from reviewqueue.transactions.reading.amounts import read_amount, unit_fits
from reviewqueue.transactions.reading.attributes import read_attributes
from reviewqueue.transactions.reading.layouts import Layout
from reviewqueue.transactions.reading.table import BadValue, Chunk, Problem, Table, normal_name
from reviewqueue.transactions.reading.times import TimeReader, read_relative_time

_NAMED_ENTITIES = tuple(entity for entity in ENTITIES if entity != "card")


class Payment(NamedTuple):
    """A checked row."""

    row: int
    external_id: str
    content_digest: str
    occurred_at: datetime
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


@dataclass(frozen=True)
class CheckedChunk:
    payments: list[Payment]
    problems: list[Problem]


def check_payments(table: Table, layout: Layout, team: Team) -> Iterator[CheckedChunk]:
    twins: Counter[str] = Counter()
    for chunk in table.chunks():
        checker = values.ColumnChecker(chunk, layout.fields)
        columns = _read_fields(checker, chunk, table, layout, team)
        attributes = read_attributes(chunk, layout.attributes, decimal_comma=table.decimal_comma)
        rows = list(zip(*columns.values(), strict=True))
        payments = []
        for position in checker.good_positions():
            given_id, status, label, labelled_at, score, *content = rows[position]
            occurred_at, amount, currency, card, *entities = content
            digest = _digest(
                occurred_at.isoformat(), str(amount), currency, *card, *entities,
                attributes.content[position],
            )  # fmt: skip
            if given_id is None:
                twins[digest] += 1
            payments.append(
                Payment._make((
                    chunk.rows[position], given_id or f"{digest[:20]}-{twins[digest]}", digest,
                    occurred_at, amount, currency, status or PaymentStatus.AUTHORISED.value,
                    *card, *entities, attributes.stored[position], label, labelled_at, score,
                ))
            )  # fmt: skip
        yield CheckedChunk(payments, checker.problems)


def _read_fields(
    checker: values.ColumnChecker, chunk: Chunk, table: Table, layout: Layout, team: Team
) -> Mapping[str, list[Any]]:
    zone = ZoneInfo(team.time_zone)
    read_time = read_relative_time if layout.relative_time else TimeReader(zone)
    ids = checker.read("id", values.read_id, required="id" in layout.fields)
    times = checker.read("occurred_at", read_time, required=True)
    amounts = checker.read(
        "amount", partial(read_amount, decimal_comma=table.decimal_comma), required=True
    )
    currencies = [
        named or team.reporting_currency for named in checker.read("currency", values.read_currency)
    ]
    for position, (amount, currency) in enumerate(zip(amounts, currencies, strict=True)):
        if amount and amount.unit and not unit_fits(amount.unit, currency):
            message = f"The amount is marked {amount.unit}, but the row's currency is {currency}."
            checker.reject(position, "amount", BadValue(message))
    cards = checker.read("card", str)
    return {
        "id": ids,
        "status": checker.read("status", values.read_status),
        "label": checker.read("label", values.read_label),
        "labelled_at": checker.read("labelled_at", TimeReader(zone)),
        "score": checker.read("score", values.read_score),
        "occurred_at": times,
        "amount": [amount and amount.units for amount in amounts],
        "currency": currencies,
        "card": [card or Card() for card in checker.read("card", reduce_card)],
        **{entity: _read_entity(checker, layout, entity, cards) for entity in _NAMED_ENTITIES},
    }


def _read_entity(
    checker: values.ColumnChecker, layout: Layout, entity: str, cards: list[str | None]
) -> list[str]:
    """Teams with no customer id often use the card number as one. Then it is hashed too."""
    holds_cards = CARD_COLUMN.fullmatch(normal_name(layout.fields.get(entity, "")))
    return [
        reduce_card(value).hash if value and (holds_cards or value == card) else value or ""
        for value, card in zip(checker.read(entity, str), cards, strict=True)
    ]


def _digest(*parts: str) -> str:
    # Stored ids and duplicate checks rest on this, so it must never change. No part holds a NUL.
    return hashlib.sha256("\x00".join(parts).encode()).hexdigest()[:32]
