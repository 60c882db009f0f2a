"""A payment's other ids, such as its order's, and matching outcomes to payments by them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from reviewqueue.database.locks import lock_decisions, lock_labels
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.ingest.fields.values import read_id
from reviewqueue.ingest.table import BadValue, Chunk, normal_name
from reviewqueue.transactions.attributes import as_sent
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.entities import is_link
from reviewqueue.transactions.entity_types import ID_WORD
from reviewqueue.transactions.models import Label, PaymentStatus, Reference, Transaction

ORDER_NAMES = f"(order|invoice)_?{ID_WORD}|merchant_?reference"
# From the nearest to the payment outwards: an order may have several intents, and each of those
# several charges.
REFERENCE_NAMES = (
    f"(disputed_?)?(transaction|txn|payment|charge)_?{ID_WORD}|charge|psp_?reference",
    "payment_?intent(_?id)?",
    ORDER_NAMES,
)
_REFERENCE = re.compile("|".join(("id", *REFERENCE_NAMES)))
# An outcome's ids, the one that it is kept under first.
Names = tuple[str, ...]


def references_in(chunk: Chunk, attributes: Mapping[str, str]) -> list[Names]:
    """`attributes` are by column. These columns stay attributes too."""
    return names_in(chunk, [x for x, name in attributes.items() if _is_reference(name)])


def names_in(chunk: Chunk, columns: Sequence[str]) -> list[Names]:
    if not columns:
        return [()] * len(chunk.rows)
    rows = zip(*(map(_name_in, chunk.columns[each]) for each in columns), strict=True)
    return [tuple(dict.fromkeys(filter(None, row))) for row in rows]


@lru_cache(maxsize=4096)
def _is_reference(name: str) -> bool:
    return bool(_REFERENCE.fullmatch(normal_name(name).removesuffix("_(metadata)")))


def _name_in(cell: str) -> str:
    try:
        name = read_id(cell.strip()).removesuffix(".0")
    except BadValue:
        return ""
    return name if is_link(name) and mask_card_numbers(name) == name else ""


def store_references(names: Mapping[str, Iterable[str]], *, of_outcomes: bool = False) -> None:
    """By the id that they are other names for."""
    if not (pairs := {(each, id) for id, some in names.items() for each in some if each != id}):
        return
    stored = Reference.objects.filter(among("external_id", names), is_from_outcome=of_outcomes)
    if new := sorted(pairs.difference(stored.values_list("value", "external_id"))):
        values, ids = zip(*new, strict=True)
        insert_columns(
            Reference, {"value": values, "external_id": ids}, is_from_outcome=of_outcomes
        )


def payment_ids(outcomes: Collection[Names], *, by_order: bool = False) -> dict[Names, str]:
    """For each that names a stored payment, that one's id. `by_order` is of their first names."""
    every = {name for names in outcomes for name in names}
    owners = defaultdict[str, set[str]](set)
    listed = Reference.objects.filter(among("value", every))
    for value, id in listed.values_list("value", "external_id"):
        owners[value].add(id)
    stored = Transaction.objects.filter(among("external_id", every.union(*owners.values())))
    statuses = dict(stored.values_list("external_id", "status"))

    # One order's number may be another's id.
    shared = [name for name in every if by_order and name in statuses and owners[name] - {name}]
    both = stored.filter(among("external_id", shared)).values_list("external_id", "attributes_json")
    not_orders = {id for id, text in (both if shared else ()) if _has_other_order(id, text)}

    def match(names: Names) -> str | None:
        for name in names:
            is_id = name in statuses and name not in not_orders
            if is_id and name == names[0]:
                return name
            # An order's failed attempts share its number, and none of them can be disputed.
            ids = [name] if is_id else owners[name] & statuses.keys()
            found = [id for id in ids if statuses[id] != PaymentStatus.DECLINED]
            # If it names a charge that has not come, the order's other charge is not that one.
            if len(found) == 1 and (name == names[0] or form_of(found[0]) != form_of(names[0])):
                return found[0]
        return None

    return {names: found for names in outcomes if (found := match(names))}


def _has_other_order(id: str, attributes_json: str) -> bool:
    sent = as_sent(attributes_json).items()
    return any(re.fullmatch(ORDER_NAMES, normal_name(name)) and each != id for name, each in sent)


def form_of(id: str) -> str:
    """What one system's ids have in common."""
    if prefixed := re.match(r"[a-z]+_", id):
        return prefixed[0]
    return str(len(id)) if len(id) >= 16 and id.isalnum() else re.sub(r"[0-9]+", "0", id)


def adopt_outcomes(payments: Mapping[str, Names]) -> list[str]:
    """Give these the outcomes that came first under another id, and list those that got any.

    Call in the transaction that has stored them and their references.
    """
    names = {name for some in payments.values() for name in some}
    if not (names or _any_from_outcomes().rows()):
        return []
    others = Reference.objects.filter(among("value", {*names, *payments}), is_from_outcome=True)
    has_payment = Exists(Transaction.objects.filter(external_id=OuterRef("external_id")))
    named = names.union(others.values_list("external_id", flat=True))
    waiting = Label.objects.filter(among("external_id", named), ~has_payment, is_late=True)
    if not (known := {id: [id] for id in waiting.values_list("external_id", flat=True)}):
        return []
    theirs = Reference.objects.filter(among("external_id", known), is_from_outcome=True)
    for value, id in theirs.order_by("pk").values_list("value", "external_id"):
        known[id].append(value)
    lock_decisions()
    lock_labels()
    found = payment_ids(list(map(tuple, known.values())))
    for (kept_under, *_), id in found.items():
        Label.objects.filter(external_id=kept_under).update(external_id=id)
        theirs.filter(external_id=kept_under).update(external_id=id)
        store_references({id: [kept_under]}, of_outcomes=True)
    return list(found.values())


@built_once
def _any_from_outcomes() -> QuerySet[Reference, Any]:
    return Reference.objects.filter(is_from_outcome=True).values_list("pk")[:1]
