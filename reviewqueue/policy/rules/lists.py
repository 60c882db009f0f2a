"""Named lists of values. An entry is ended and not deleted, so a backtest sees it as it stood."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.reading import Milliseconds, read_ids
from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event
from reviewqueue.ingest.table import quote
from reviewqueue.policy.models import MAX_ENTRY_REASON, ListEntry, NamedList, in_force
from reviewqueue.policy.rules.literals import read_literal
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.entity_types import EntityType, in_words
from reviewqueue.transactions.organisation import current_organisation

MOST_AT_ONCE = 200_000
# With more values than this to look up, it is quicker to read the lists whole.
_MOST_LOOKED_UP = 50_000

# When an entry began and ends, in milliseconds since 1970.
Term = tuple[int, float]


class NewEntry(NamedTuple):
    text: str
    reason: str = ""
    expires_at: datetime | None = None


class Added(NamedTuple):
    added: int
    already_listed: int
    # By each refused entry's number, from 1, why.
    errors: dict[int, str]


def add_list(name: str, entity: str, *, actor: str) -> NamedList:
    """With no `entity` it holds plain text, such as countries."""
    name, types = mask_card_numbers(name.strip()), _entity_types()
    if entity and entity not in types:
        raise Refusal(f"A list holds plain text, or one of {in_words(types, 'or')}.")
    with pipeline_transaction():
        if list_called(name):
            raise Conflict(f"There is a list called {quote(name)} already.")
        added = NamedList.objects.create(name=name, entity=entity)
        record_event("list.added", added.subject, actor=actor, holds=entity or "text")
    return added


def list_called(name: str) -> NamedList | None:
    return next((x for x in NamedList.objects.all() if x.name.casefold() == name.casefold()), None)


def lists_with_sizes() -> list[NamedList]:
    """Each gets the `size` of its entries in force."""
    entries = ListEntry.objects.filter(in_force(timezone.now()))
    sizes = dict(entries.values_list("named_list").annotate(Count("pk")))
    found = list(NamedList.objects.order_by("name"))
    for each in found:
        vars(each)["size"] = sizes.get(each.pk, 0)
    return found


def add_entries(to: NamedList, entries: Collection[NewEntry], *, actor: str) -> Added:
    """One that is on the list already is left as it is, so that this is safe to repeat."""
    if len(entries) > MOST_AT_ONCE:
        raise Refusal(f"At most {MOST_AT_ONCE:,} entries can be added at once. Send them in parts.")
    entity, now, errors, added = _entity_types().get(to.entity), timezone.now(), {}, 0
    rows: dict[str, tuple[object, ...]] = {}
    for number, (text, reason, expires_at) in enumerate(entries, 1):
        try:
            value, shown = read_literal(entity, text)
            if len(reason) > MAX_ENTRY_REASON:
                raise Refusal(f"A reason has at most {MAX_ENTRY_REASON} characters.")
            if expires_at and expires_at <= now:
                raise Refusal("Its expiry has passed.")
            rows.setdefault(value, (value, shown, mask_card_numbers(reason), expires_at))
        except Refusal as refusal:
            errors[number] = str(refusal)
    for some in in_commits(rows):
        with transaction.atomic():
            if not NamedList.objects.filter(pk=to.pk).select_for_update():
                raise Conflict("The list has been deleted.")
            listed = to.entries.filter(in_force(timezone.now()), among("value", some))
            if new := set(some).difference(listed.values_list("value", flat=True)):
                names, values = (
                    ("value", "shown", "reason", "expires_at"),
                    (rows[x] for x in some if x in new),
                )
                columns = dict(zip(names, zip(*values, strict=True), strict=True))
                insert_columns(
                    ListEntry, columns, named_list_id=to.pk, added_by=actor, added_at=now
                )
                # The values stay out of it, so that the audit log holds no personal data.
                record_event("list.entries_added", to.subject, actor=actor, entries=len(new))
            added += len(new)
    return Added(added, len(entries) - len(errors) - added, errors)


def entries_for(named: NamedList, texts: Iterable[str]) -> QuerySet[ListEntry]:
    entity = _entity_types().get(named.entity)
    values = [read_literal(entity, each)[0] for each in texts]
    return named.entries.filter(in_force(timezone.now()), among("value", values))


def remove_entries(named: NamedList, texts: Iterable[str], *, actor: str) -> int:
    """`end_entries` for any number, in several commits."""
    parts = in_commits(read_ids(entries_for(named, texts)).tolist())
    return sum(end_entries(ListEntry.objects.filter(among("pk", x)), actor=actor) for x in parts)


@transaction.atomic
def end_entries(entries: QuerySet[ListEntry], *, actor: str, at: datetime | None = None) -> int:
    at, ended = at or timezone.now(), 0
    for named in NamedList.objects.filter(pk__in=entries.values("named_list")):
        if count := entries.filter(in_force(at), named_list=named).update(expires_at=at):
            record_event("list.entries_removed", named.subject, actor=actor, entries=count)
            ended += count
    return ended


def terms_on(
    list_ids: Collection[int], values: Collection[str]
) -> dict[int, dict[str, list[Term]]]:
    """By list and value, at least for these values."""
    if len(values) > _MOST_LOOKED_UP:
        query = Select.of(_with_terms(ListEntry.objects.filter(named_list__in=list_ids)))
    else:
        query = _entries_with(values)
    found: dict[int, dict[str, list[Term]]] = defaultdict(dict)
    for list_id, value, start, end in query.rows():
        found[list_id].setdefault(value, []).append((start, end or math.inf))
    return found


def _entity_types() -> dict[str, EntityType]:
    return {each.name: each for each in current_organisation().certain_entity_types}


def _with_terms(entries: QuerySet[ListEntry]) -> QuerySet[ListEntry, Any]:
    return entries.values_list(
        "named_list", "value", *map(Milliseconds, ("added_at", "expires_at"))
    )


@built_once
def _entries_with(values: Collection[str]) -> QuerySet[ListEntry, Any]:
    return _with_terms(ListEntry.objects.filter(among("value", values)))
