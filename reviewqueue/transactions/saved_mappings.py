"""Mappings that are kept for the next file."""

from dataclasses import asdict
from itertools import chain, count

from django.db import transaction

from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_event
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.models import SavedMapping
from reviewqueue.transactions.reading.layouts import columns_of, header_names
from reviewqueue.transactions.reading.mappings import Mapping
from reviewqueue.transactions.reading.table import UNSTORABLE, Table, quote


@transaction.atomic
def save_mapping(name: str, mapping: Mapping, table: Table, *, actor: str) -> SavedMapping:
    """One of the same name is replaced."""
    name = mask_card_numbers(name)
    SavedMapping.objects.filter(name__iexact=name).delete()
    saved = SavedMapping.objects.create(
        name=name, columns=list(columns_of(table)), settings=asdict(mapping), saved_by=actor
    )
    record_event("mapping.saved", f"mapping:{saved.pk}", actor=actor, name=name)
    return saved


@transaction.atomic
def forget_mapping(saved: SavedMapping, *, actor: str) -> None:
    record_event("mapping.removed", f"mapping:{saved.pk}", actor=actor, name=saved.name)
    saved.delete()


def mapping_named(name: str) -> Mapping:
    saved = (
        None if UNSTORABLE.search(name) else SavedMapping.objects.filter(name__iexact=name).first()
    )
    if saved is None:
        names = ", ".join(map(quote, SavedMapping.objects.values_list("name", flat=True))) or "none"
        raise Refusal(
            f"No mapping is saved as {quote(name)}. Those saved on the upload page: {names}."
        )
    return Mapping(**saved.settings)


def unused_name(wanted: str) -> str:
    """So that a proposal replaces no mapping that something else relies on."""
    taken = {name.casefold() for name in SavedMapping.objects.values_list("name", flat=True)}
    names = chain([wanted], (f"{wanted} {number}" for number in count(2)))
    return next(name for name in names if name.casefold() not in taken)


def saved_for(table: Table) -> SavedMapping | None:
    """The latest one that was saved from a file with these columns, or failing that, with fewer."""
    present = set(columns_of(table))
    fitting = [
        each for each in SavedMapping.objects.order_by("-pk") if present.issuperset(each.columns)
    ]
    return max(fitting, key=lambda each: len(each.columns), default=None)


def known_header_names(mapping: Mapping) -> set[str]:
    saved = (Mapping(**each) for each in SavedMapping.objects.values_list("settings", flat=True))
    return header_names(mapping, *saved)
