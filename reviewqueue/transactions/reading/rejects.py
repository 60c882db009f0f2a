"""What is kept of a rejected row, so that it can be downloaded, corrected and sent again."""

from collections.abc import Collection
from typing import NamedTuple

from reviewqueue.transactions.cards import (
    CARD_COLUMN,
    holds_card,
    is_card_number,
    keyed_hash,
    mask_card_numbers,
    mask_long_numbers,
    round_exponent_form,
)
from reviewqueue.transactions.entities import entity_value
from reviewqueue.transactions.models import ENTITIES, PERSON_ENTITIES
from reviewqueue.transactions.reading.layouts import Layout
from reviewqueue.transactions.reading.table import MAX_VALUE_LENGTH, UNSTORABLE, Chunk, normal_name


def kept_columns(layout: Layout) -> list[str]:
    """The file's own, without those that are dropped."""
    made = layout.known.made if layout.known else {}
    used = {*layout.fields.values(), *layout.attributes}
    # A made column needs its parts, which count as dropped.
    return [name for name in layout.table.names if name not in made and (made or name in used)]


class Rejected(NamedTuple):
    cells: list[str]
    # A `person_key` for each that it names.
    people: list[str]


def person_key(entity: str, value: str) -> str:
    """`value` is as a payment would hold it."""
    return keyed_hash(f"{entity} {value}")


def rejected_rows(chunk: Chunk, layout: Layout, rows: Collection[int]) -> dict[int, Rejected]:
    """By row number."""
    sent = {
        row: dict(zip(layout.table.names, cells, strict=False))
        for row, cells in chunk.misshapen.items()
    }
    named = {entity: layout.fields[entity] for entity in PERSON_ENTITIES if entity in layout.fields}
    for position, row in enumerate(chunk.rows):
        if row in rows:
            sent[row] = {column: chunk.columns[column][position] for column in named.values()}

    def people(row: int) -> list[str]:
        cells = {
            entity: _storable(sent[row].get(name, "")).strip() for entity, name in named.items()
        }
        return [
            person_key(entity, entity_value(entity, cell)) for entity, cell in cells.items() if cell
        ]

    return {
        row: Rejected(cells, people(row))
        for row, cells in _masked_rows(chunk, layout, rows).items()
    }


def _masked_rows(chunk: Chunk, layout: Layout, rows: Collection[int]) -> dict[int, list[str]]:
    """By row number, with a cell for each kept column and no card number in any."""
    names, card_column = kept_columns(layout), layout.fields.get("card")
    masked, keys = {}, {layout.fields.get(field) for field in ("id", *ENTITIES)}
    for row, cells in chunk.misshapen.items():
        # Its values may have slipped a column, so any of them may be the card.
        by_name = dict(zip(layout.table.names, cells, strict=False))
        whole = [*(by_name.get(name, "") for name in names), *cells[len(layout.table.names) :]]
        masked[row] = [_storable(mask_long_numbers(cell)) for cell in whole[: 2 * len(names)]]
    for position, row in enumerate(chunk.rows):
        if row in rows:
            card = chunk.columns[card_column][position] if card_column else None
            masked[row] = [
                masked_cell(name, chunk.columns[name][position], card, is_key=name in keys)
                for name in names
            ]
    return masked


def masked_cell(name: str, cell: str, card: str | None, *, is_key: bool = False) -> str:
    """An id or an entity is kept as its payment would keep it, though its check digit passes."""
    if cell == card or holds_card(cell, card) or CARD_COLUMN.fullmatch(normal_name(name)):
        return mask_long_numbers(cell)
    is_kept = is_key and not is_card_number(cell.strip().removesuffix(".0"))
    return round_exponent_form(cell) if is_kept else mask_card_numbers(cell)


def _storable(cell: str) -> str:
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", cell[:MAX_VALUE_LENGTH])
