"""Checking a table of payments and putting its good rows in the form that is stored."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import compress, islice
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.database.writing import iso_texts
from reviewqueue.transactions.cards import (
    CARD_COLUMN,
    Card,
    holds_card,
    reduce_card,
)
from reviewqueue.transactions.entities import entity_value
from reviewqueue.transactions.models import ENTITIES, MAX_ENTITY_LENGTH, PaymentStatus, Team
from reviewqueue.transactions.reading import values
from reviewqueue.transactions.reading.amounts import in_major_units, read_amount, unit_fits
from reviewqueue.transactions.reading.attributes import read_attributes
from reviewqueue.transactions.reading.checked import CheckedChunk, Columns, only
from reviewqueue.transactions.reading.conventions import Conventions
from reviewqueue.transactions.reading.layouts import Layout
from reviewqueue.transactions.reading.mappings import TIME_OF_DAY
from reviewqueue.transactions.reading.rejects import rejected_rows
from reviewqueue.transactions.reading.table import (
    BadValue,
    Chunk,
    normal_name,
    unmistakable,
)
from reviewqueue.transactions.reading.times import EPOCH, TimeReader, read_relative_time
from reviewqueue.transactions.reading.twins import TwinCounter

_NAMED_ENTITIES = tuple(entity for entity in ENTITIES if entity != "card")
_NO_CARD, _AUTHORISED = Card(), PaymentStatus.AUTHORISED.value


def check_payments(layout: Layout, team: Team, *, skip_rows: int = 0) -> Iterator[CheckedChunk]:
    """`skip_rows` leaves out the whole chunks that an earlier reading got through."""
    conventions, twins = Conventions(layout.table, layout.fields, layout.mapping), TwinCounter()
    for number, chunk in enumerate(layout.table.chunks()):
        is_skipped = number < skip_rows // INGEST_ROWS
        # Made-up ids count the identical rows before, so then even a skipped chunk is checked.
        if is_skipped and "id" in layout.fields:
            continue
        checked = check_chunk(chunk, layout, conventions, team, twins)
        if not is_skipped:
            yield checked


def check_chunk(
    chunk: Chunk, layout: Layout, conventions: Conventions, team: Team, twins: TwinCounter
) -> CheckedChunk:
    checker = values.ColumnChecker(
        _with_typed_amounts(_with_whole_times(chunk, layout), layout), layout.fields
    )
    columns = _read_fields(checker, layout, conventions, team)
    attributes = read_attributes(
        chunk, layout.attributes, decimal_comma=conventions.has_decimal_commas
    )
    digests = _digests(columns, attributes.content)
    columns |= {
        "row": chunk.rows,
        "attributes_json": attributes.stored,
        "content_digest": digests,
        "occurred_at": [at and at.astimezone(UTC) for at in columns["occurred_at"]],
    }
    good = only(columns, checker.are_good())
    if "id" not in layout.fields:
        good["external_id"] = twins.ids_for(good["content_digest"])
    return CheckedChunk(good, checker.problems, partial(rejected_rows, chunk, layout))


def _with_whole_times(chunk: Chunk, layout: Layout) -> Chunk:
    if TIME_OF_DAY not in layout.fields or "occurred_at" not in layout.fields:
        return chunk
    dates, clocks = layout.fields["occurred_at"], layout.fields[TIME_OF_DAY]
    # A spreadsheet's date is a time at midnight.
    joined = [
        f"{date.strip().removesuffix('T00:00:00')} {clock.strip()}" if date.strip() else ""
        for date, clock in zip(chunk.columns[dates], chunk.columns[clocks], strict=True)
    ]
    return replace(chunk, columns=chunk.columns | {dates: joined})


def _with_typed_amounts(chunk: Chunk, layout: Layout) -> Chunk:
    if layout.table.has_header or (column := layout.fields.get("amount")) is None:
        return chunk
    sent, quoted = chunk.columns[column], chunk.quoted.get(column, ())
    cells = [each if at in quoted else unmistakable(each) for at, each in enumerate(sent)]
    return replace(chunk, columns=chunk.columns | {column: cells})


def _read_fields(
    checker: values.ColumnChecker, layout: Layout, conventions: Conventions, team: Team
) -> Columns:
    read_time, read_label_time = (
        TimeReader(ZoneInfo(team.time_zone), partial(conventions.date_order, field))
        for field in ("occurred_at", "labelled_at")
    )
    step, words = layout.seconds_a_step, layout.mapping.words
    ids = checker.read("id", values.read_id, required="id" in layout.fields)
    times = checker.read(
        "occurred_at",
        partial(read_relative_time, seconds_a_step=step) if step else read_time,
        required=True,
    )
    amounts, currencies = _read_money(checker, layout, conventions, team)
    cards = checker.read("card", str)
    for position in compress(range(len(cards)), cards):
        if holds_card(ids[position] or "", cards[position]):
            checker.reject(position, "id", BadValue("An id cannot hold the card's number."))
    reduced = [card or _NO_CARD for card in checker.read("card", reduce_card)]
    statuses = checker.read(
        "status", values.in_own_words(values.read_status, words.get("status", {}))
    )
    return {
        "external_id": ids,
        "occurred_at": times,
        "amount": amounts,
        "currency": currencies,
        "status": [status or _AUTHORISED for status in statuses],
        "card": [card.hash for card in reduced],
        "card_first6": [card.first6 for card in reduced],
        "card_last4": [card.last4 for card in reduced],
        **{entity: _read_entity(checker, layout, entity, cards) for entity in _NAMED_ENTITIES},
        "label": checker.read(
            "label", values.in_own_words(conventions.read_label, words.get("label", {}))
        ),
        "labelled_at": checker.read("labelled_at", read_label_time),
        "score": checker.read("score", values.read_score),
    }


def _read_money(
    checker: values.ColumnChecker, layout: Layout, conventions: Conventions, team: Team
) -> tuple[list[int | None], list[str]]:
    mapping = layout.mapping
    read = partial(
        read_amount,
        mark=lambda: conventions.decimal_mark,
        stated="" if layout.table.has_types else mapping.decimal_mark,
        may_group_by_points=layout.table.may_group_by_points,
    )
    amounts = checker.read("amount", read, required=True)
    usual = mapping.currency or team.reporting_currency
    currencies = [named or usual for named in checker.read("currency", values.read_currency)]
    units = [amount and amount.units for amount in amounts]
    for position, (amount, currency) in enumerate(zip(amounts, currencies, strict=True)):
        try:
            if amount and amount.unit and not unit_fits(amount.unit, currency):
                raise BadValue(
                    f"The amount is marked {amount.unit}, not {currency}. Name its currency."
                )
            if amount and mapping.minor_units:
                units[position] = in_major_units(amount.units, currency)
        except BadValue as fault:
            checker.reject(position, "amount", fault)
    return units, currencies


def _read_entity(
    checker: values.ColumnChecker, layout: Layout, entity: str, cards: list[str | None]
) -> list[str]:
    if entity not in layout.fields:
        return [""] * len(cards)
    all_cards = CARD_COLUMN.fullmatch(normal_name(layout.fields[entity]))

    def read(text: str) -> str:
        if len(text) > MAX_ENTITY_LENGTH:
            raise BadValue(f"Longer than {MAX_ENTITY_LENGTH} characters.", "too_long")
        return entity_value("card" if all_cards else entity, text)

    return [
        reduce_card(value).hash if card and value and holds_card(value, card) else value or ""
        for value, card in zip(checker.read(entity, read), cards, strict=True)
    ]


def _digests(columns: Columns, attributes: Iterator[pa.Array]) -> list[str]:
    # Stored ids and duplicate checks rest on this, so it must never change. No part holds a NUL.
    parts = zip(
        iso_texts([_as_written(moment) if moment else EPOCH for moment in columns["occurred_at"]]),
        map(str, columns["amount"]),
        *(columns[name] for name in ("currency", "card", "card_first6", "card_last4")),
        *(columns[name] for name in _NAMED_ENTITIES),
        strict=True,
    )
    fields, digests = map("\x00".join, parts), []
    for some in attributes:
        heads = pa.array(list(islice(fields, len(some))), pa.string())
        contents = pc.binary_join_element_wise(heads, some, "\x00").view(pa.binary())
        digests += [hashlib.sha256(each).hexdigest()[:32] for each in contents.to_pylist()]
    return digests


def _as_written(moment: datetime) -> datetime:
    """A time with no zone is the same content whatever the team's zone has since become."""
    is_local = isinstance(moment.tzinfo, ZoneInfo)
    return moment.replace(tzinfo=UTC) if is_local else moment.astimezone(UTC)
