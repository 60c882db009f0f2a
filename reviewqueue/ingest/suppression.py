"""Keeping erased people from coming back with a file that is sent again."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database.selects import among, built_once
from reviewqueue.ingest.digests import unversioned
from reviewqueue.ingest.formats.json_values import parse_json
from reviewqueue.ingest.rejects import RejectedCells, person_key
from reviewqueue.ingest.table import Columns, normal_name
from reviewqueue.transactions.attributes import as_sent
from reviewqueue.transactions.cards import keyed_hash
from reviewqueue.transactions.entities import entity_value, value_in
from reviewqueue.transactions.entity_types import CARD, PERSONAL_COLUMNS, EntityType
from reviewqueue.transactions.models import OrganisationSettings, Suppression, TransactionQuerySet

BLANKED_FIELDS = (*PERSONAL_COLUMNS, "card_first6", "card_last4")
# Such as c-17 or an email address. A word, a number or a street may mean something else.
DISTINCTIVE = re.compile(r"(?![^\W\d_]+$|[-\d]*[.,]?\d*$)\S{4,}")
_PAYMENT = "payment"


def suppress_person(
    entity: EntityType,
    value: str,
    details: Mapping[EntityType, Collection[str]],
    last_paid_at: datetime,
) -> None:
    """`details` are by entity, and are theirs alone."""
    own = person_key(entity, value)
    _suppress(person_keys(details) | {own}, last_paid_at, named_by=entity.name)
    Suppression.objects.filter(key=own).update(named_by="")


def person_keys(details: Mapping[EntityType, Collection[str]]) -> set[str]:
    return {person_key(entity, value) for entity, values in details.items() for value in values}


def suppress_payments(erased: TransactionQuerySet) -> None:
    """Before they are removed, and perhaps loaded again by another mapping."""
    if rows := list(erased.values_list("external_id", "occurred_at", "content_digest")):
        keys = {key for row in rows for key in (*_sure_keys(*row), *_likely_keys(*row[:2]))}
        _suppress(keys, max(at for _, at, _ in rows), named_by=_PAYMENT)


def without_erased_people(new: Columns, organisation: OrganisationSettings) -> Columns:
    """With their personal data blanked, and then with a column `erased_at`."""
    ids, times = new["external_id"], new["occurred_at"]
    if not ids or not (listed := {each.key: each for each in _since(min(times)).objects()}):
        return new
    theirs = set()
    naming = [each for each in organisation.all_entity_types if each.names_person]
    people = {each.name: new[each.column] for each in naming}
    for entity, values in zip(naming, people.values(), strict=True):
        found = {value: listed.get(person_key(entity, value)) for value in set(values)}
        theirs |= {
            place
            for place, each in enumerate(map(found.get, values))
            if each
            and not (each.named_by in people and people[each.named_by][place])
            and times[place] <= each.until
            and (
                times[place] <= each.last_paid_at
                or listed.keys() & _likely_keys(ids[place], times[place])
            )
        }
    # An earlier release listed nobody whom it erased.
    if any(each.named_by == _PAYMENT for each in listed.values()):
        keys = map(_sure_keys, ids, times, new["content_digest"])
        theirs.update(place for place, some in enumerate(keys) if listed.keys() & some)
    if not theirs:
        return new
    names = new.keys() & BLANKED_FIELDS
    blanked: dict[str, list[Any]] = {name: list(new[name]) for name in (*names, "attributes_json")}
    now, blanked["erased_at"] = timezone.now(), [None] * len(new["row"])
    for place in theirs:
        for name in names:
            blanked[name][place] = ""
        blanked["attributes_json"][place] = impersonal_part(
            new["attributes_json"][place], organisation
        )
        blanked["erased_at"][place] = now
    return {**new, **blanked}


def rows_of_erased_people(
    rejected: Mapping[int, RejectedCells], also: set[str], types: Sequence[EntityType]
) -> set[int]:
    """`also` has the keys of more who are known to be erased."""
    if not (also or Suppression.objects.exists()):
        return set()
    keys = {row: {*each.people, *_keys_in(each.cells, types)} for row, each in rejected.items()}
    listed = Suppression.objects.filter(among("key", set().union(*keys.values())))
    until = dict.fromkeys(also, timezone.now()) | dict(listed.values_list("key", "until"))
    return {
        row
        for row, some in keys.items()
        for key in some & until.keys()
        if (rejected[row].occurred_at or until[key]) <= until[key]
    }


def impersonal_part(attributes_json: str, organisation: OrganisationSettings) -> str:
    sent, names = parse_json(attributes_json, orjson.Fragment), organisation.impersonal_attributes
    kept = {name: value for name, value in sent.items() if normal_name(name) in names}
    # Such a name as `mobile` may be a flag on one payment, and someone's number on the next.
    for name, text in as_sent(orjson.dumps(kept).decode()).items():
        personal = (each for each in organisation.all_entity_types if each.is_personal)
        if any(value_in(each, {name: text}) for each in personal):
            del kept[name]
    return orjson.dumps(kept).decode()


def _keys_in(cells: Iterable[str], types: Sequence[EntityType]) -> set[str]:
    """A rejected row's values may have slipped a column."""
    return {
        person_key(entity, entity_value(entity, cell))
        for cell in filter(DISTINCTIVE.fullmatch, map(str.strip, cells))
        for entity in types
        if entity.names_person and entity is not CARD
    }


def _sure_keys(external_id: str, at: datetime, digest: str) -> set[str]:
    # An id alone may be a row's number, and another payment's in the next file.
    identifiers = filter(None, (f"{external_id} {at.timestamp()}", unversioned(digest)))
    return {keyed_hash(f"{_PAYMENT} {each}") for each in identifiers}


def _likely_keys(external_id: str, at: datetime) -> set[str]:
    """Enough to know an erased person's payment by, in either date order."""
    identifiers = (f"id {external_id}", f"day {at.year} {sorted((at.month, at.day))}")
    return {keyed_hash(f"{_PAYMENT} {each}") for each in identifiers}


def _suppress(keys: set[str], last_paid_at: datetime, *, named_by: str) -> None:
    listed = Suppression.objects.filter(among("key", keys))
    until = max(timezone.now(), last_paid_at)
    listed.filter(last_paid_at__lt=last_paid_at).update(last_paid_at=last_paid_at)
    listed.filter(until__lt=until).update(until=until)
    Suppression.objects.bulk_create(
        Suppression(key=key, last_paid_at=last_paid_at, until=until, named_by=named_by)
        for key in keys.difference(listed.values_list("key", flat=True))
    )


@built_once
def _since(earliest: datetime) -> QuerySet[Suppression]:
    return Suppression.objects.filter(until__gte=earliest)
