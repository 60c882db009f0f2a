"""Mappings that are kept for the next file."""

from dataclasses import asdict, replace
from itertools import chain, count

from django.db import transaction

from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_event
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.models import SavedMapping
from reviewqueue.transactions.reading.conventions import Conventions
from reviewqueue.transactions.reading.layouts import (
    REJECTION_COLUMNS,
    Layout,
    columns_of,
    header_names,
    partial_layout,
)
from reviewqueue.transactions.reading.mappings import Mapping
from reviewqueue.transactions.reading.table import UNSTORABLE, Table, normal_name, quote

# A file of history has these, and the live files that follow it need not.
OF_HISTORY = ("label", "labelled_at", "score")


@transaction.atomic
def save_mapping(name: str, layout: Layout, table: Table, *, actor: str) -> SavedMapping:
    """With what the file proved about its dates, decimals and labels, which the next one may not.

    One of the same name is replaced, but its words and its columns of history carry over.
    """
    name, mapping = (
        mask_card_numbers(name),
        Conventions(layout.table, layout.fields, layout.mapping).settled(),
    )
    columns = [each for each in columns_of(table) if each not in REJECTION_COLUMNS]
    if earlier := SavedMapping.objects.filter(name__iexact=name).first():
        old = Mapping(**earlier.settings)
        kept = {
            field: column
            for field in OF_HISTORY
            if (column := old.fields.get(field))
            and not mapping.fields.get(field)
            and normal_name(column) not in columns
        }
        words = {
            field: old.words.get(field, {}) | mapping.words.get(field, {})
            for field in old.words | mapping.words
        }
        mapping = replace(mapping, fields=mapping.fields | kept, words=words)
        columns += map(normal_name, kept.values())
        earlier.delete()
    saved = SavedMapping.objects.create(
        name=name, columns=columns, settings=asdict(mapping), saved_by=actor
    )
    record_event("mapping.saved", f"mapping:{saved.pk}", actor=actor, name=name)
    return saved


@transaction.atomic
def forget_mapping(saved: SavedMapping, *, actor: str) -> None:
    record_event("mapping.removed", f"mapping:{saved.pk}", actor=actor, name=saved.name)
    saved.delete()


def mapping_named(name: str) -> SavedMapping:
    saved = (
        None if UNSTORABLE.search(name) else SavedMapping.objects.filter(name__iexact=name).first()
    )
    if saved is None:
        names = ", ".join(map(quote, SavedMapping.objects.values_list("name", flat=True))) or "none"
        raise Refusal(
            f"No mapping is saved as {quote(name)}. Those saved on the upload page: {names}."
        )
    return saved


def fitted(saved: SavedMapping, table: Table) -> Mapping:
    """It speaks only for the columns that it was saved with. A new one is read by its name."""
    mapping, present = Mapping(**saved.settings), set(columns_of(table))
    new, gone = present.difference(saved.columns), set(saved.columns) - present
    found = partial_layout(table, Mapping()).fields
    fields = dict(mapping.fields)
    for field, column in mapping.fields.items():
        if not column or (field in OF_HISTORY and normal_name(column) in gone):
            fields[field] = found[field] if normal_name(found.get(field, "")) in new else ""
    return replace(mapping, fields=fields)


def unused_name(wanted: str) -> str:
    """So that a proposal replaces no mapping that something else relies on."""
    taken = {name.casefold() for name in SavedMapping.objects.values_list("name", flat=True)}
    names = chain([wanted], (f"{wanted} {number}" for number in count(2)))
    return next(name for name in names if name.casefold() not in taken)


def saved_for(table: Table) -> SavedMapping | None:
    """Of those whose columns the table has, the latest that knows most of them."""
    present = set(columns_of(table))
    fitting = [each for each in SavedMapping.objects.order_by("-pk") if present >= _needed(each)]
    return max(fitting, key=lambda each: len(present.intersection(each.columns)), default=None)


def _needed(saved: SavedMapping) -> set[str]:
    mapping = Mapping(**saved.settings)
    spare = (*mapping.dropped, *(mapping.fields.get(field, "") for field in OF_HISTORY))
    return set(saved.columns).difference(map(normal_name, spare))


def known_header_names(mapping: Mapping) -> set[str]:
    saved = (Mapping(**each) for each in SavedMapping.objects.values_list("settings", flat=True))
    return header_names(mapping, *saved)
