"""Checking a table of payments and putting its good rows in the form that is stored."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from reviewqueue.transactions.cards import (
    CARD_COLUMN,
    Card,
    holds_card,
    is_card_number,
    reduce_card,
)
from reviewqueue.transactions.models import ENTITIES, MAX_ENTITY_LENGTH, PaymentStatus, Team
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

    @property
    def has_entities(self) -> bool:
        return any(getattr(self, entity) for entity in ENTITIES)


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
        columns |= {"row": chunk.rows, "attributes_json": attributes.stored}
        digests = _digests(columns, attributes.content)
        good = checker.good_positions()
        for position in good:
            if columns["external_id"][position] is None:
                digest = digests[position]
                twins[digest] += 1
                columns["external_id"][position] = f"{digest[:20]}-{twins[digest]}"
        columns["content_digest"] = digests
        columns["occurred_at"] = [at and at.astimezone(UTC) for at in columns["occurred_at"]]
        rows = list(zip(*(columns[name] for name in Payment._fields), strict=True))
        yield CheckedChunk([Payment._make(rows[position]) for position in good], checker.problems)


def _read_fields(
    checker: values.ColumnChecker, chunk: Chunk, table: Table, layout: Layout, team: Team
) -> dict[str, list[Any]]:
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
            message = f"The amount is marked {amount.unit}, not {currency}. Name its currency."
            checker.reject(position, "amount", BadValue(message))
    cards = checker.read("card", str)
    for position, (given_id, card) in enumerate(zip(ids, cards, strict=True)):
        if given_id and holds_card(given_id, card):
            checker.reject(position, "id", BadValue("An id cannot hold the card's number."))
    reduced = [card or Card() for card in checker.read("card", reduce_card)]
    statuses = checker.read("status", values.read_status)
    return {
        "external_id": ids,
        "occurred_at": times,
        "amount": [amount and amount.units for amount in amounts],
        "currency": currencies,
        "status": [status or PaymentStatus.AUTHORISED.value for status in statuses],
        "card": [card.hash for card in reduced],
        "card_first6": [card.first6 for card in reduced],
        "card_last4": [card.last4 for card in reduced],
        **{entity: _read_entity(checker, layout, entity, cards) for entity in _NAMED_ENTITIES},
        "label": checker.read("label", values.read_label),
        "labelled_at": checker.read("labelled_at", TimeReader(zone)),
        "score": checker.read("score", values.read_score),
    }


def _read_entity(
    checker: values.ColumnChecker, layout: Layout, entity: str, cards: list[str | None]
) -> list[str]:
    """Teams with no customer id often use the card number as one. Then it is hashed too."""
    all_cards = CARD_COLUMN.fullmatch(normal_name(layout.fields.get(entity, "")))

    def read(text: str) -> str:
        if len(text) > MAX_ENTITY_LENGTH:
            raise BadValue(f"Longer than {MAX_ENTITY_LENGTH} characters.", "too_long")
        if all_cards or is_card_number(text):
            return reduce_card(text).hash
        return unicodedata.normalize("NFC", text.lower() if entity == "email" else text)

    return [
        reduce_card(value).hash if value and holds_card(value, card) else value or ""
        for value, card in zip(checker.read(entity, read), cards, strict=True)
    ]


def _digests(columns: dict[str, list[Any]], attributes: list[str]) -> list[str]:
    # Stored ids and duplicate checks rest on this, so it must never change. No part holds a NUL.
    parts = zip(
        [_as_written(moment).isoformat() if moment else "" for moment in columns["occurred_at"]],
        map(str, columns["amount"]),
        *(columns[name] for name in ("currency", "card", "card_first6", "card_last4")),
        *(columns[name] for name in _NAMED_ENTITIES),
        attributes,
        strict=True,
    )
    return [hashlib.sha256("\x00".join(row).encode()).hexdigest()[:32] for row in parts]


def _as_written(moment: datetime) -> datetime:
    """A time with no zone is the same content whatever the team's zone has since become."""
    is_local = isinstance(moment.tzinfo, ZoneInfo)
    return moment.replace(tzinfo=UTC) if is_local else moment.astimezone(UTC)
