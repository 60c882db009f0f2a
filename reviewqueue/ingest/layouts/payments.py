"""Deciding which column is which."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.ingest.formats.json_columns import NESTED
from reviewqueue.ingest.layouts.guesses import guess_fields
from reviewqueue.ingest.layouts.known import CARD_FILE, KNOWN_LAYOUTS, KnownLayout, known_layout
from reviewqueue.ingest.mappings import MAPPED_FIELDS, PAYMENT_FIELDS, Mapping
from reviewqueue.ingest.security_codes import without_security_codes
from reviewqueue.ingest.table import Chunk, Table, normal_name, quote
from reviewqueue.transactions.cards import CARD_COLUMN
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Batch

REQUIRED = ("occurred_at", "amount")
# What a download of rejected rows adds, which is no part of them when they come back.
ROW_COLUMN, _, BATCH_COLUMN = REJECTION_COLUMNS = (
    "rejected_row",
    "rejected_because",
    "rejected_batch",
)
_GUARD = re.compile(r"^'(?=\s*[-=+@])")
# Taken for attributes, these would lose the link between payments, or a whole file's labels.
SURE_NAMES = {"card": CARD_COLUMN, "label": re.compile(r"(is_?|tx_)?fraud(ulent)?\??")}


@dataclass(frozen=True)
class Layout:
    """A table, with any columns that its known layout makes, and what each column is."""

    table: Table
    mapping: Mapping
    known: KnownLayout | None
    # Field name to column name.
    fields: dict[str, str]
    # Column name to attribute name.
    attributes: dict[str, str]
    seconds_a_step: int | None
    # Set if these are its rejected rows.
    corrects: Batch | None = None

    @property
    def missing(self) -> list[str]:
        return [field for field in REQUIRED if field not in self.fields]

    def columns_for(self, entity: EntityType) -> list[str]:
        """Those that may hold it, the likeliest first."""
        if entity.name in self.fields:
            return [self.fields[entity.name]]
        names = entity.holders(self.attributes.values())
        return [column for name in names for column, its in self.attributes.items() if its == name]

    def spelled_out(self, mapping: Mapping) -> Mapping:
        """With every field named or blank, and every other column kept or dropped."""
        used = {*self.fields.values(), *self.attributes, *REJECTION_COLUMNS}
        return replace(
            mapping,
            fields=dict.fromkeys(MAPPED_FIELDS, "") | self.fields,
            dropped=[name for name in self.table.names if name not in used],
        )


def header_names(*mappings: Mapping) -> set[str]:
    """The names by which a header of payments is recognised."""
    mapped = (normal_name(column) for each in mappings for column in each.fields.values() if column)
    return {*PAYMENT_FIELDS, *mapped}.union(*(each.signature for each in KNOWN_LAYOUTS))


def payment_layout(table: Table, mapping: Mapping) -> Layout:
    """As `partial_layout`, but refusing a file that lacks a field which every row needs."""
    layout = partial_layout(table, mapping)
    if table.has_header and layout.missing:
        guesses = guess_fields(columns_of(table), layout.fields)
        pairs = " ".join(
            f"{field}={quote(guesses[field]) if field in guesses else 'COLUMN'}"
            for field in layout.missing
        )
        refuse_without(
            layout.missing,
            table,
            f"Save a mapping on the upload page, rename one, or give the command --map {pairs}.",
        )
    return layout


def partial_layout(table: Table, mapping: Mapping) -> Layout:
    """Match columns to fields: by the mapping, the field's own name, then a known layout."""
    if ROW_COLUMN in columns_of(table):
        table = _as_first_sent(table)
    table = without_security_codes(table)
    known = known_layout(columns_of(table))
    if known and known.made:
        table = _with_made_columns(table, known.made)
    columns = columns_of(table)
    mapped = {field: _mapped_column(field, name, columns) for field, name in mapping.fields.items()}
    dropped = {_column(name, columns) for name in (*mapping.dropped, *REJECTION_COLUMNS)}
    found = _by_sure_names(columns)
    named = {field: columns[field] for field in PAYMENT_FIELDS if field in columns}
    # Whoever names the time and the amount has a reading of their own, which must not change.
    if known and (known is CARD_FILE or not all(field in named | mapped for field in REQUIRED)):
        dropped |= {columns.get(name) for name in known.dropped}
        named = {field: column for field, column in named.items() if column not in dropped}
        for field, names in known.fields.items():
            if present := [columns[name] for name in names.split() if name in columns]:
                found[field] = present[0]
    taken = dropped | set(mapped.values())
    fields = {field: each for field, each in (found | named).items() if each not in taken} | mapped
    fields = {field: column for field, column in fields.items() if column}

    left_out = {*fields.values(), *dropped, *(known.made if known else ())}
    attributes = {name: attribute_name(name) for name in table.names if name not in left_out}
    is_its_time = (
        known and normal_name(fields.get("occurred_at", "")) == known.fields["occurred_at"]
    )
    return Layout(
        table,
        mapping,
        known,
        fields,
        attributes,
        known.seconds_a_step if known and is_its_time else None,
    )


def attribute_name(column: str) -> str:
    return column.removeprefix(NESTED).strip() or "unnamed"


def columns_of(table: Table) -> dict[str, str]:
    """By their normal names."""
    columns: dict[str, str] = {}
    for name in table.names:
        first = columns.setdefault(normal_name(name), name)
        if first != name and normal_name(name) in (*PAYMENT_FIELDS, "source", "reason"):
            raise Unreadable(f"{quote(first)} and {quote(name)} are one field. Spell it one way.")
    return columns


def require_columns(table: Table, names: Collection[str]) -> None:
    for name in names:
        if not _column(name, columns_of(table)):
            raise Refusal(f"There is no column {quote(name)}. {_listing(table.names)}")


def _column(name: str, columns: dict[str, str]) -> str | None:
    return columns.get(normal_name(name)) or columns.get(normal_name(NESTED + name))


def _as_first_sent(table: Table) -> Table:
    """Rejected rows that have come back, without the apostrophes that their download added."""

    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks():
            columns = chunk.columns.items()
            chunk.columns = {
                name: [_GUARD.sub("", each) for each in cells] for name, cells in columns
            }
            yield chunk

    return replace(table, chunks=chunks, is_excerpt=True)


def _with_made_columns(table: Table, made: dict[str, str]) -> Table:
    columns = columns_of(table)

    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks():
            for name, template in made.items():
                parts = re.findall(r"\{(\w+)", template)
                rows = zip(
                    *(map(str.strip, chunk.columns[columns[part]]) for part in parts), strict=True
                )
                chunk.columns[name] = [
                    template.format_map(dict(zip(parts, row, strict=True))) if all(row) else ""
                    for row in rows
                ]
            yield chunk

    return replace(table, names=[*table.names, *made], chunks=chunks)


def _by_sure_names(columns: dict[str, str]) -> dict[str, str]:
    return {
        field: column
        for name, column in reversed(list(columns.items()))
        for field, pattern in SURE_NAMES.items()
        if pattern.fullmatch(name)
    }


def _mapped_column(field: str, column: str, columns: dict[str, str]) -> str:
    if field not in MAPPED_FIELDS:
        raise Refusal(f"{quote(field)} is not a field. The fields are {', '.join(MAPPED_FIELDS)}.")
    if column and normal_name(column) not in columns:
        raise Refusal(f"There is no column {quote(column)}. {_listing(columns.values())}")
    return column and columns[normal_name(column)]


def refuse_without(missing: list[str], table: Table, fix: str) -> None:
    raise Unreadable(f"No column is named {' or '.join(missing)}. {_listing(table.names)} {fix}")


def _listing(names: Collection[str]) -> str:
    shown = ", ".join(quote(name) for name in list(names)[:30])
    return f"The columns are {shown}{', …' if len(names) > 30 else ''}."
