"""Deciding which column is which."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.transactions.cards import CARD_COLUMN
from reviewqueue.transactions.models import ENTITIES
from reviewqueue.transactions.reading.json_reader import NESTED
from reviewqueue.transactions.reading.table import Table, normal_name, quote

PAYMENT_FIELDS = (
    *("id", "occurred_at", "amount", "currency"),
    *ENTITIES,
    *("status", "label", "labelled_at", "score"),
)
LABEL_FIELDS = ("id", "label", "source", "labelled_at", "reason")

LABEL_SYNONYMS = {
    "id": ("transaction_id", "payment_id"),
    "labelled_at": ("labeled_at", "chargeback_date", "dispute_date", "reported_at", "date"),
    "reason": ("reason_code", "chargeback_reason", "dispute_reason"),
}
# The public card data from Worldline and the ULB Machine Learning Group.
CARD_FILE_COLUMNS = frozenset({"time", "amount", *(f"v{number}" for number in range(1, 29))})
CARD_FILE_FIELDS = {"occurred_at": "time", "label": "class"}
# Taken for attributes, these would lose the link between payments, or a whole file's labels.
USUAL_NAMES = {"card": CARD_COLUMN, "label": re.compile(r"(is_?|tx_)?fraud(ulent)?\??")}


@dataclass(frozen=True)
class Layout:
    # Field name to column name.
    fields: dict[str, str]
    # Column name to attribute name.
    attributes: dict[str, str]
    relative_time: bool


def header_names(mapping: Mapping[str, str]) -> set[str]:
    """The names by which a header of payments is recognised."""
    return {*PAYMENT_FIELDS, *CARD_FILE_COLUMNS, *map(normal_name, mapping.values())}


def payment_layout(table: Table, mapping: Mapping[str, str]) -> Layout:
    """Match columns to fields: by `mapping`, then by the field's own name, then a known layout."""
    columns = _by_normal_name(table)
    is_card_file = columns.keys() >= CARD_FILE_COLUMNS
    mapped = {field: _mapped_column(field, column, columns) for field, column in mapping.items()}
    known = _present(CARD_FILE_FIELDS if is_card_file else {}, columns)
    known = _by_usual_names(columns) | known
    named = _present({field: field for field in PAYMENT_FIELDS}, columns)
    fields = {
        field: column for field, column in (known | named).items() if column not in mapped.values()
    } | mapped
    if table.has_header:
        _require(("occurred_at", "amount"), fields, table, "Rename one, or use --map FIELD=COLUMN.")
    attributes = {
        name: name.removeprefix(NESTED).strip() or "unnamed"
        for name in table.names
        if name not in fields.values()
    }
    return Layout(fields, attributes, is_card_file and fields.get("occurred_at") == columns["time"])


def label_header_names() -> set[str]:
    return {*LABEL_FIELDS, *(name for names in LABEL_SYNONYMS.values() for name in names)}


def label_fields(table: Table) -> dict[str, str]:
    columns, fields = _by_normal_name(table), {}
    for field in LABEL_FIELDS:
        names = (field, *LABEL_SYNONYMS.get(field, ()))
        if found := next((columns[name] for name in names if name in columns), None):
            fields[field] = found
    if table.length:
        needed = ("id",) if "reason" in fields else ("id", "label")
        _require(needed, fields, table, "Outcomes need the payment's id, and a label or a reason.")
    return fields


def _by_normal_name(table: Table) -> dict[str, str]:
    columns: dict[str, str] = {}
    for name in table.names:
        first = columns.setdefault(normal_name(name), name)
        if first != name and normal_name(name) in (*PAYMENT_FIELDS, *LABEL_FIELDS):
            raise Unreadable(f"{quote(first)} and {quote(name)} are one field. Spell it one way.")
    return columns


def _by_usual_names(columns: Mapping[str, str]) -> dict[str, str]:
    return {
        field: column
        for name, column in reversed(list(columns.items()))
        for field, pattern in USUAL_NAMES.items()
        if pattern.fullmatch(name)
    }


def _present(names_by_field: Mapping[str, str], columns: Mapping[str, str]) -> dict[str, str]:
    return {field: columns[name] for field, name in names_by_field.items() if name in columns}


def _mapped_column(field: str, column: str, columns: Mapping[str, str]) -> str:
    if field not in PAYMENT_FIELDS:
        raise Refusal(f"{quote(field)} is not a field. The fields are {', '.join(PAYMENT_FIELDS)}.")
    if normal_name(column) not in columns:
        raise Refusal(f"There is no column {quote(column)}. {_listing(columns.values())}")
    return columns[normal_name(column)]


def _require(needed: Collection[str], fields: Mapping[str, str], table: Table, fix: str) -> None:
    if missing := [field for field in needed if field not in fields]:
        raise Unreadable(
            f"No column is named {' or '.join(missing)}. {_listing(table.names)} {fix}"
        )


def _listing(names: Collection[str]) -> str:
    shown = ", ".join(quote(name) for name in list(names)[:30])
    return f"The columns are {shown}{', …' if len(names) > 30 else ''}."
